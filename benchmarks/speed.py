# /// script
# requires-python = ">=3.11"
# dependencies = ["hmmlearn==0.3.3", "pandas", "predstate"]
# ///
"""Times every command and method, through the command line and Python, on made-up data.

It prints seconds of wall time, as Markdown. The command line's include starting, reading and
loading. `kernel` sets the passes beside hmmlearn's, and `rust` times them with no interface.
"""

import argparse
import logging
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import predstate

ROOT = Path(__file__).parents[1]
METHODS = ["ctw", "hmm", "suffix-history", "tpsr", "sharpen", "psr", "auto"]
TABLE_METHODS = ["nbe", "lidd", "spectral", "auto"]

# A job's name, its command line, and the same in Python.
Job = tuple[str, list[object], Callable[[], object]]


@dataclass(frozen=True)
class Workload:
    cases: int
    length: int
    events: int
    actions: int = 0

    def draw(self) -> pd.DataFrame:
        """From a hidden chain of 10 states, in which each state favours a few events."""
        rng = np.random.default_rng(1)
        moves = rng.dirichlet(np.full(10, 0.3), (max(self.actions, 1), 10)).cumsum(2)
        actions = rng.integers(0, len(moves), (self.cases, self.length))
        states, draws = np.zeros_like(actions), rng.random((*actions.shape, 1))
        for step in range(self.length):
            rows = moves[actions[:, step], states[:, step - 1], :-1]
            states[:, step] = (draws[:, step] > rows).sum(1)
        events = np.zeros_like(states)
        for state, shows in enumerate(rng.dirichlet(np.full(self.events, 0.2), 10)):
            events[states == state] = rng.choice(self.events, (states == state).sum(), p=shows)
        frame = pd.DataFrame({"case": np.arange(self.cases).repeat(self.length)})
        if self.actions:
            frame["action"] = actions.ravel()
        return frame.assign(observation=events.ravel())


WORKLOADS = {
    "small": Workload(100, 10, 12),
    "stream": Workload(1, 200_000, 2),
    "actions": Workload(1, 50_000, 6, actions=4),
    "alphabet": Workload(20_000, 6, 5_000),
    "million": Workload(1_000_000, 5, 20),
}
TABLES = {"small-table": (200, 10), "large-table": (50_000, 40)}


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    best = np.inf
    for _ in range(runs):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def sequence_jobs(workload: Workload, folder: Path, methods: list[str]) -> Iterator[Job]:
    frame, data, saved = workload.draw(), folder / "log.csv", folder / "model.psr"
    frame.to_csv(data, index=False)
    for method in methods:
        line: list[object] = ["fit", data, "--method", method, "-o", saved]
        yield f"fit {method}", line, partial(predstate.fit, frame, method=method)
    model = predstate.load(saved)
    event, plan = model.events[0], model.actions[:1]
    asking = ["--reach", event, "--within", 5, *(["--plan", *plan] if plan else [])]
    yield "load, predict", ["predict", saved, "--after"], lambda: predstate.load(saved).predict([])
    for name in ("predict", "score", "decode", "anomalies"):
        yield name, [name, saved, data], partial(getattr(model, name), frame)
    yield "score --adapt", ["score", saved, data, "--adapt"], lambda: model.score(frame, adapt=True)
    yield "sample", ["sample", saved, "-n", 1000], lambda: model.sample(1000)
    yield "query", ["query", saved, *asking], lambda: model.query(reach=event, within=5, plan=plan)
    yield "report", ["report", saved, "-o", folder / "page.html"], model.report
    yield "minimize", ["minimize", saved], model.minimize
    yield "check", ["check", saved], model.check
    yield "equal", ["equal", saved, saved], lambda: model.equal(model)
    yield "convert", ["convert", saved, "-o", folder / "linear.psr"], model.convert


def table_jobs(rows: int, columns: int, folder: Path) -> Iterator[Job]:
    rng = np.random.default_rng(1)
    cells = (rng.integers(0, 3, (rows, columns)) * (rng.random((rows, columns)) < 0.3)).cumsum(
        1
    ) % 4
    frame = pd.DataFrame(cells).add_prefix("c").mask(rng.random(cells.shape) < 0.05)
    data, saved = folder / "table.csv", folder / "table.psr"
    frame.to_csv(data, index=False, float_format="%g")
    for method in TABLE_METHODS:
        line: list[object] = ["table", "fit", data, "--method", method, "-o", saved]
        yield f"fit {method}", line, partial(predstate.table.fit, frame, method=method)
    model = predstate.load(saved)
    for name in ("score", "impute"):
        yield name, ["table", name, saved, data], partial(getattr(model, name), frame)
    yield "query", ["table", "query", saved, "--of", "c1"], lambda: model.query(of="c1")
    yield "sample", ["table", "sample", saved, "-n", 1000], lambda: model.sample(1000)


def time_jobs(name: str, jobs: Iterator[Job], args: argparse.Namespace) -> None:
    print(f"\n| {name} | command line | Python |\n|---|---|---|")
    for job, line, call in jobs:
        start = time.perf_counter()
        command = [args.predstate, *map(str, line)]
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        took = time.perf_counter() - start
        if "error:" in done.stderr:
            print(f"| {job} | {done.stderr.partition('error:')[2].splitlines()[0]} | |", flush=True)
            continue
        in_python = "" if args.no_python else f"{seconds(call):.3f}"
        print(f"| {job} | {took:.3f} | {in_python} |", flush=True)


def time_kernel() -> None:
    """hmmlearn has one thread, so set RAYON_NUM_THREADS=1 for a ratio of like with like."""
    from hmmlearn.hmm import CategoricalHMM as Peer

    from predstate.hmm import CategoricalHMM

    calls = ["fit", "score", "decode", "predict_proba"]
    threads = os.environ.get("RAYON_NUM_THREADS", "all")
    print(f"\nNanoseconds an event on {threads} threads, and times hmmlearn's speed.\n")
    print(f"| states | events | {' | '.join(calls)} |\n{'|---' * 6}|")
    for states, events in [(2, 2), (4, 16), (16, 16), (16, 5000), (64, 16), (256, 16)]:
        steps = min(200_000, 4_000_000 // states)
        symbols, cells = np.random.default_rng(1).integers(0, events, (steps, 1)), []
        settings = {"n_iter": 1, "n_features": events, "implementation": "scaling"}
        models = [kind(states, random_state=0, **settings) for kind in (CategoricalHMM, Peer)]
        for call in calls:
            ours, theirs = (partial(getattr(model, call), symbols) for model in models)
            took = seconds(ours, 5)
            cells.append(f"{1e9 * took / steps:.1f} ({seconds(theirs) / took:.0f}×)")
        print(f"| {states} | {events} | {' | '.join(cells)} |", flush=True)
    live = predstate.fit(WORKLOADS["small"].draw(), method="hmm", states=4).filter()
    took = seconds(lambda: [(live.push("1"), live.distribution())[0] for _ in range(100_000)], 3)
    print(f"\nA live filter of 4 states, push and read: {10 * took:.2f} µs")


def time_rust() -> None:
    cases = ["hmm:2:2", "hmm:16", "hmm:16:5000", "hmm:16:16:4", "hmm:256", "dense:20", "sparse:100"]
    command = ["cargo", "run", "--quiet", "--release", "--example", "kernel_speed", "--", *cases]
    subprocess.run(command, cwd=ROOT, check=True)


def main() -> None:
    parts = [*WORKLOADS, *TABLES, "kernel", "rust"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--no-python", action="store_true", help="time the command line alone")
    parser.add_argument("--predstate", default=ROOT / "target/release/predstate")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for name in args.only:
            if name in WORKLOADS:
                time_jobs(name, sequence_jobs(WORKLOADS[name], Path(folder), args.methods), args)
            elif name in TABLES:
                time_jobs(name, table_jobs(*TABLES[name], Path(folder)), args)
            else:
                {"kernel": time_kernel, "rust": time_rust}[name]()


if __name__ == "__main__":
    main()
