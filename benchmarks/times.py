# /// script
# requires-python = ">=3.11"
# dependencies = ["pandas", "predstate", "rapidfuzz"]
# ///
"""How well a model with times and attributes answers for running cases, as a Markdown table.

The data folder holds monitoring/NAME.csv.gz: the columns fold, case, event and time, and then the
attributes, with each case's rows in order. A fold is tested at every prefix of its cases.
"""

import argparse
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from rapidfuzz.distance.DamerauLevenshtein import normalized_similarity

import predstate

DAY = 86_400


def prefixes(cases: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each prefix as a case of its own, numbered from 0, and what really followed it."""
    rows, truths = [], []
    for _, case in cases.groupby("case", sort=False):
        events = [*case["event"], "(end)"]
        instants = pd.to_datetime(case["time"], utc=True, format="ISO8601")
        times = [*(instants - instants.iloc[0]).dt.total_seconds(), np.nan]
        for seen in range(1, len(events)):
            wait, left = (times[at] - times[seen - 1] for at in (seen, -2))
            rows += [(len(truths), row) for row in case.index[:seen]]
            truths.append({"rest": events[seen:], "wait": wait, "left": left})
    numbers, taken = zip(*rows, strict=True)
    running = cases.loc[list(taken)].assign(case=numbers).reset_index(drop=True)
    return running, pd.DataFrame(truths)


def judge(model: predstate.Model, cases: pd.DataFrame, outcome: str) -> dict[str, float]:
    running, truth = prefixes(cases)

    def by_case(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.astype({"case": int}).set_index("case")

    came = truth["rest"].str[0]
    known = came.where(came.isin([*model.events, "(end)"]), "(unseen)")
    rows = by_case(model.predict(running, all=True))
    chances = rows.set_index("event", append=True)["probability"]
    likeliest = chances.groupby("case").idxmax().str[1]
    guesses = by_case(model.predict(running, suffix=True)).groupby("case")["event"].agg(list)
    likeness = [
        normalized_similarity([own for own in guesses[case] if own != "(end)"], rest[:-1])
        for case, rest in truth["rest"].items()
    ]
    reach = by_case(model.query(running, reach=outcome))["probability"]
    timed = truth.dropna()
    wait, left = (
        by_case(model.query(running, **{asked: True})).loc[timed.index]
        for asked in ("time_to_next", "time_left")
    )
    return {
        "Next event, % right": 100 * (likeliest == came).mean(),
        "Its log loss": -np.log(chances[list(known.items())]).mean(),
        "Suffix, likeness": float(np.mean(likeness)),
        "Outcome, Brier score": (reach - [outcome in rest for rest in truth["rest"]]).pow(2).mean(),
        "Days to next, mean error": (wait["median"] - timed["wait"]).abs().mean() / DAY,
        "Days left, mean error": (left["median"] - timed["left"]).abs().mean() / DAY,
        "% held by the 80% interval": 100
        * timed["left"].between(left["lower"], left["upper"]).mean(),
    }


def measure(log: pd.DataFrame, fold: int, seed: int) -> dict[str, float]:
    """The outcome asked about is the event that is in nearest to a third of the cases."""
    shares = log.drop_duplicates(["case", "event"])["event"].value_counts() / log["case"].nunique()
    is_tested, log = log["fold"] == fold, log.drop(columns="fold")
    began = timeit.default_timer()
    model = predstate.fit(log[~is_tested], attributes=list(log.columns[3:]), seed=seed)
    seconds = {"Seconds to fit": timeit.default_timer() - began}
    return judge(model, log[is_tested], (shares - 1 / 3).abs().idxmin()) | seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--folds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    table = pd.DataFrame()
    for path in sorted(args.data.glob("monitoring/*.csv.gz")):
        log = pd.read_csv(path, keep_default_na=False)
        folds = pd.DataFrame(measure(log, fold, args.seed) for fold in args.folds)
        table[path.name.split(".")[0]] = folds.mean()
    print(f"| | {' | '.join(table)} |\n|---{'|---' * table.shape[1]}|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.3g}' for value in row)} |")


if __name__ == "__main__":
    main()
