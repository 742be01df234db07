# /// script
# requires-python = ">=3.11"
# dependencies = ["dynamax", "hmmlearn==0.3.3", "pandas", "predstate", "scikit-splearn", "stepmix"]
# ///
"""Times every command and method, through the command line, Python and Rust, on made-up data.

It prints Markdown. Times are seconds; the command line's include starting, reading and writing, and
beside them is its peak memory.
Logs with times or rewards are timed through the first two.
`peers` sets each job that a peer does beside it, and `peak` sets the passes and the jobs of a
linear model beside their arithmetic at this machine's peak.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from workloads import LOGS, REWARDS, TABLES, TIMED

import predstate

ROOT = Path(__file__).parents[1]
BUILT = ROOT / "target/release"
METHODS = ["ctw", "hmm", "suffix-history", "tpsr", "sharpen", "psr", "auto"]
TABLE_METHODS = ["nbe", "lidd", "spectral", "auto"]
WORKLOADS = LOGS | TIMED | REWARDS | TABLES
INTERFACES = ["command line", "Python", "Rust"]
LINEAR_MODELS = ["hmm:2:2", "hmm:16", "hmm:16:5000", "hmm:16:16:4", "hmm:256", "dense:20"]

# A process counts its parent's size in its peak, so the command gets a small parent of its own.
WATCHER = """import os, sys, time
began, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status != 0)"""

# A job's name, its command line, and the same in Python.
Job = tuple[str, list[object], Callable[[], object]]


def log_jobs(frame: pd.DataFrame, data: Path, saved: Path, methods: list[str]) -> Iterator[Job]:
    """The jobs after `fit` use the last method's model."""
    for method in methods:
        line: list[object] = ["fit", data, "--method", method, "-o", saved]
        yield f"fit {method}", line, partial(predstate.fit, frame, method=method)
    model, page = predstate.load(saved), saved.with_suffix(".html")
    event, plan = model.events[0], model.actions[:1]
    asking = ["--reach", event, "--within", 5, *(["--plan", *plan] if plan else [])]
    yield "load, predict", ["predict", saved, "--after"], lambda: predstate.load(saved).predict([])
    for name in ("predict", "score", "decode", "anomalies"):
        yield name, [name, saved, data], partial(getattr(model, name), frame)
    yield "score --adapt", ["score", saved, data, "--adapt"], lambda: model.score(frame, adapt=True)
    yield "sample", ["sample", saved, "-n", 1000], lambda: model.sample(1000)
    yield "query", ["query", saved, *asking], lambda: model.query(reach=event, within=5, plan=plan)
    yield "report", ["report", saved, "-o", page], model.report
    yield "minimize", ["minimize", saved], model.minimize
    yield "check", ["check", saved], model.check
    yield "equal", ["equal", saved, saved], lambda: model.equal(model)
    yield "convert", ["convert", saved, "-o", saved.with_stem("linear")], model.convert
    line = ["compare", data, "--methods", "ctw,hmm", "--effort", "quick"]
    yield "compare", line, lambda: predstate.compare(frame, methods=["ctw", "hmm"], effort="quick")


def timed_jobs(frame: pd.DataFrame, data: Path, saved: Path) -> Iterator[Job]:
    """The questions are put to the first half of each of 1,000 cases, and so are live streams."""
    inputs, labelled = {"attributes": ["team", "amount"]}, saved.with_stem("labels")
    yield (
        "fit --time none",
        ["fit", data, "--time", "none"],
        lambda: predstate.fit(frame, time="none"),
    )
    yield "fit", ["fit", data], lambda: predstate.fit(frame)
    line: list[object] = ["fit", data, "--attributes", "team,amount", "-o", saved]
    yield "fit --attributes", line, lambda: predstate.fit(frame, **inputs)
    line = ["fit", data, "--label", "kind", "-o", labelled]
    yield "fit --label", line, lambda: predstate.fit(frame, label="kind")
    model, classifier = predstate.load(saved), predstate.load(labelled)
    running, cut = frame[frame["case"] < 1000].groupby("case").head(4), data.with_stem("running")
    running.to_csv(cut, index=False)
    questions: list[tuple[str, dict[str, object]]] = [
        ("predict", {}),
        ("predict", {"suffix": True}),
        ("query", {"time_to_next": True}),
        ("query", {"time_left": True, "within": "3d"}),
        ("query", {"steps_left": True}),
        ("query", {"reach": model.events[0]}),
        ("query", {"reach": model.events[0], "why": True}),
    ]
    for name, keywords in questions:
        flags = []
        for keyword, value in keywords.items():
            flags += [f"--{keyword.replace('_', '-')}", *([] if value is True else [str(value)])]
        call = partial(getattr(model, name), running, **keywords)
        yield " ".join([name, *flags]), [name, saved, cut, *flags], call
    yield "predict labels", ["predict", labelled, cut], lambda: classifier.predict(running)
    yield (
        "predict, live",
        ["predict", saved, "-"],
        lambda: follow(model.live_predictions(), running),
    )
    line = ["anomalies", saved, "--live"]
    yield "anomalies --live", line, lambda: follow(model.live_anomalies(), running)
    for name in ("score", "anomalies"):
        yield name, [name, saved, data], partial(getattr(model, name), frame)
    yield "sample", ["sample", saved, "-n", 1000], lambda: model.sample(1000)
    line = ["report", saved, data, "-o", saved.with_suffix(".html")]
    yield "report", line, lambda: model.report(frame)
    yield "anomalies, no model", ["anomalies", data], lambda: predstate.anomalies(frame)
    for name in ("backtest", "drift", "cluster"):
        yield name, [name, data], partial(getattr(predstate, name), frame)


def follow(live: predstate.Live, frame: pd.DataFrame) -> None:
    for row in frame.to_dict("records"):
        live.push(row["case"], row["event"], time=row["time"], attributes=row)


def reward_jobs(frame: pd.DataFrame, data: Path, saved: Path) -> Iterator[Job]:
    yield "fit", ["fit", data, "-o", saved], lambda: predstate.fit(frame)
    model, planned = predstate.load(saved), saved.with_stem("policy")
    yield (
        "plan",
        ["plan", saved, "--discount", 0.9, "-o", planned],
        lambda: model.plan(discount=0.9),
    )
    policy = predstate.load(planned)
    yield "act", ["act", planned, data], lambda: policy.act(frame)
    yield (
        "query --policy",
        ["query", saved, "--policy", planned],
        lambda: model.query(policy=policy),
    )
    line: list[object] = ["sample", saved, "-n", 1000, "--policy", planned]
    yield "sample --policy", line, lambda: model.sample(1000, policy=policy)


def table_jobs(frame: pd.DataFrame, data: Path, saved: Path) -> Iterator[Job]:
    for method in TABLE_METHODS:
        line: list[object] = ["table", "fit", data, "--method", method, "-o", saved]
        yield f"table fit {method}", line, partial(predstate.table.fit, frame, method=method)
    model = predstate.load(saved)
    for name in ("score", "impute"):
        yield f"table {name}", ["table", name, saved, data], partial(getattr(model, name), frame)
    yield "table query", ["table", "query", saved, "--of", "c1"], lambda: model.query(of="c1")
    yield "table sample", ["table", "sample", saved, "-n", 1000], lambda: model.sample(1000)


def time_workload(name: str, folder: Path, args: argparse.Namespace) -> None:
    frame, data, saved = WORKLOADS[name].draw(), folder / "data.csv", folder / "model.psr"
    frame.to_csv(data, index=False, float_format="%g")
    kinds = [(LOGS, partial(log_jobs, methods=args.methods)), (TABLES, table_jobs)]
    kinds += [(TIMED, timed_jobs), (REWARDS, reward_jobs)]
    jobs = next(own for workloads, own in kinds if name in workloads)
    shown = INTERFACES[: 1 if args.command_line_only else 3 if name in LOGS | TABLES else 2]
    print(f"\n| {name} | {' | '.join(shown)} | MiB |\n{'|---' * (2 + len(shown))}|")
    for job, line, call in jobs(frame, data, saved):
        command = [sys.executable, "-Sc", WATCHER, BUILT / "predstate", *map(str, line)]
        stream = data.with_stem("running").read_bytes() if job.endswith("live") else b""
        done = subprocess.run(command, input=stream, capture_output=True)
        if done.returncode:
            print(f"| {job} | {' '.join(done.stderr.decode().split())} |", flush=True)
            continue
        *times, peak = map(float, done.stdout.split())
        if "Python" in shown:
            times.append(timeit.timeit(call, number=1))
        if "Rust" in shown:
            in_rust = [BUILT / "examples/time_job", data, saved, *job.split()]
            times.append(float(subprocess.check_output(in_rust)))
        print(f"| {job} | {' | '.join(f'{took:.3f}' for took in times)} | {peak:.0f} |", flush=True)


def main() -> None:
    alone = {
        "peers": [sys.executable, Path(__file__).with_name("peers.py")],
        "peak": [BUILT / "examples/kernel_speed", *LINEAR_MODELS],
    }
    parts = [*WORKLOADS, *alone]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--command-line-only", action="store_true")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    build = ["cargo", "build", "--quiet", "--release", "--workspace", "--bins", "--examples"]
    subprocess.run(build, cwd=ROOT, check=True)
    for name in args.only:
        if name in alone:
            subprocess.run(alone[name], env=os.environ | {"RAYON_NUM_THREADS": "1"}, check=True)
        else:
            with tempfile.TemporaryDirectory() as folder:
                time_workload(name, Path(folder), args)


if __name__ == "__main__":
    main()
