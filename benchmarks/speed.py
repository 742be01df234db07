# /// script
# requires-python = ">=3.11"
# dependencies = ["dynamax", "hmmlearn==0.3.3", "pandas", "predstate", "scikit-splearn", "stepmix"]
# ///
"""Times every command and method, through the command line, Python and Rust, on made-up data.

It prints Markdown. Times are seconds; the command line's include starting, reading and writing.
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
from workloads import LOGS, TABLES

import predstate

ROOT = Path(__file__).parents[1]
BUILT = ROOT / "target/release"
METHODS = ["ctw", "hmm", "suffix-history", "tpsr", "sharpen", "psr", "auto"]
TABLE_METHODS = ["nbe", "lidd", "spectral", "auto"]
INTERFACES = ["command line", "Python", "Rust"]
LINEAR_MODELS = ["hmm:2:2", "hmm:16", "hmm:16:5000", "hmm:16:16:4", "hmm:256", "dense:20"]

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
    frame, data, saved = (LOGS | TABLES)[name].draw(), folder / "data.csv", folder / "model.psr"
    frame.to_csv(data, index=False, float_format="%g")
    jobs = partial(log_jobs, methods=args.methods) if name in LOGS else table_jobs
    shown = INTERFACES[:1] if args.command_line_only else INTERFACES
    print(f"\n| {name} | {' | '.join(shown)} |\n{'|---' * (1 + len(shown))}|")
    for job, line, call in jobs(frame, data, saved):
        command = [BUILT / "predstate", *map(str, line)]
        run = partial(subprocess.run, command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        try:
            times = [timeit.timeit(partial(run, check=True), number=1)]
        except subprocess.CalledProcessError as failure:
            print(f"| {job} | {' '.join(failure.stderr.decode().split())} |", flush=True)
            continue
        if not args.command_line_only:
            in_rust = [BUILT / "examples/time_job", data, saved, *job.split()]
            times += [timeit.timeit(call, number=1), float(subprocess.check_output(in_rust))]
        print(f"| {job} | {' | '.join(f'{took:.3f}' for took in times)} |", flush=True)


def main() -> None:
    alone = {
        "peers": [sys.executable, Path(__file__).with_name("peers.py")],
        "peak": [BUILT / "examples/kernel_speed", *LINEAR_MODELS],
    }
    parts = [*LOGS, *TABLES, *alone]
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
