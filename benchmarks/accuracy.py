# /// script
# requires-python = ">=3.11"
# dependencies = ["pandas", "predstate"]
# ///
"""How well `fit` predicts public data. The data folder holds:

logs/NAME.cases.csv.gz                     the columns case and event
pomdp/thesis/NAME.npz                      as for thesis.py
calgary/FILE                               the Calgary corpus
pautomac/N.pautomac.{train,test}.gz        and N.pautomac_solution.txt.gz
hdfs/{train,normal-sample,abnormal}.txt    a block a line, in DeepLog's split
tables/twenty/NAME.{train,valid,test}.data.gz
"""

import argparse
import random
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from thesis import simulate

import predstate

# Each function yields a name and its figures.
Figures = Iterator[tuple[str, dict[str, float]]]
# The sample of normal blocks stands for the 553,366 of the published test set.
NORMAL_BLOCKS = 553_366


def logs(data: Path, settings: dict[str, object]) -> Figures:
    """Nats an event on a fifth of the cases, beside a plain n-gram."""
    for path in sorted(data.glob("logs/*.cases.csv.gz")):
        cases = [list(case) for _, case in pd.read_csv(path).groupby("case", sort=False)["event"]]
        random.Random(0).shuffle(cases)
        cut = len(cases) * 4 // 5
        others = {name: value for name, value in settings.items() if name != "method"}
        rows = predstate.compare(
            cases[:cut], test=cases[cut:], methods=[settings["method"]], **others
        )
        yield path.name.split(".")[0], dict(zip(rows["method"], rows["log_loss"], strict=True))


def pomdps(data: Path, settings: dict[str, object]) -> Figures:
    """Millinats a step above the true model, from 5,000 steps, over 5 runs."""
    for path in sorted(data.glob("pomdp/thesis/*.npz")):
        arrays, excess = np.load(path), []
        operators = np.einsum("ast,ato->aost", arrays["T"], arrays["O"])
        names = {
            "actions": [f"a{index}" for index in range(operators.shape[0])],
            "events": [f"o{index}" for index in range(operators.shape[1])],
        }
        anywhere = np.full(len(arrays["start"]), 1 / len(arrays["start"]))
        truth = predstate.Model.from_arrays(anywhere, operators, **names)
        for run in range(5):
            steps = [
                tuple(row.strip().split(",")) for row in simulate(path, 55_000, random.Random(run))
            ]
            models = predstate.fit([steps[:5000]], **settings), truth
            ours, true = (model.score([steps[5000:]])["log_loss"] for model in models)
            excess.append(1000 * (ours - true))
        yield path.stem, {"excess": float(np.mean(excess))}


def files(data: Path, settings: dict[str, object]) -> Figures:
    """Total nats on the second half of each file."""
    with tempfile.TemporaryDirectory() as folder:
        first, second = Path(folder, "first"), Path(folder, "second")
        for path in sorted(data.glob("calgary/*")):
            content = path.read_bytes()
            first.write_bytes(content[: len(content) // 2])
            second.write_bytes(content[len(content) // 2 :])
            model = predstate.fit(first, format="bytes", **settings)
            scores = {
                way: model.score(second, format="bytes", adapt=way == "adapting")
                for way in ("frozen", "adapting")
            }
            yield path.name, {way: score["total_log_loss"] for way, score in scores.items()}


def pautomac(data: Path, settings: dict[str, object]) -> Figures:
    """The competition's perplexity, in percent above that of the true model."""
    for path in sorted(data.glob("pautomac/*.pautomac.train.gz")):
        name = path.name.split(".")[0]
        model = predstate.fit(path, format="pautomac", **settings)
        rows = model.score(
            path.with_name(f"{name}.pautomac.test.gz"), format="pautomac", per="sequence"
        )
        ours = -rows["total_log_loss"].to_numpy()
        truth = np.loadtxt(path.with_name(f"{name}.pautomac_solution.txt.gz"), skiprows=1)
        ours, truth = ours - np.logaddexp.reduce(ours), truth / truth.sum()
        gap = truth @ (np.log(np.maximum(truth, 1e-300)) - ours)
        yield name, {"excess": 100 * np.expm1(gap)}


def anomalies(data: Path, settings: dict[str, object]) -> Figures:
    """F1 at the default threshold, from normal blocks alone."""
    model = predstate.fit(data / "hdfs/train.txt", **settings)
    abnormal, normal = (
        model.anomalies(data / f"hdfs/{name}.txt", all=True)["flagged"]
        for name in ("abnormal", "normal-sample")
    )
    found, false_alarms = abnormal.sum(), normal.mean() * NORMAL_BLOCKS
    yield "hdfs", {"f1": 200 * found / (found + false_alarms + len(abnormal))}


def tables(data: Path, settings: dict[str, object]) -> Figures:
    """The mean log-likelihood of a test row."""
    for path in sorted(data.glob("tables/twenty/*.train.data.gz")):
        name = path.name.split(".")[0]
        train, valid, test = (
            pd.read_csv(path.with_name(f"{name}.{part}.data.gz"), header=None)
            for part in ("train", "valid", "test")
        )
        model = predstate.table.fit(train, validation=valid, **settings)
        yield name, {"log_likelihood": model.score(test)["log_likelihood"]}


def main() -> None:
    suites = {job.__name__: job for job in (logs, pomdps, files, pautomac, anomalies, tables)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--only", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--states", type=int, help="1 leaves `auto` with its contexts alone")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    settings = {name: getattr(args, name) for name in ("method", "effort", "states", "seed")}
    for suite in args.only:
        print(f"\n{suite}: {suites[suite].__doc__}")
        for name, figures in suites[suite](args.data, settings):
            print(
                f"{name:12}", *(f"{key} {value:.4f}" for key, value in figures.items()), flush=True
            )


if __name__ == "__main__":
    main()
