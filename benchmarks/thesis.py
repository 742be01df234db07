# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy"]
# ///
"""Tables 6.2 to 6.4 of Wiewiora's thesis (2008), by its protocol, as Markdown.

The data folder holds:

  pomdp/thesis/NAME.npz            T[action, state, next], O[action, next, observation], start
  pomdp/thesis/log-loss-STEPS.tsv  each domain's rank, and the thesis's log loss for each method
  calgary/FILE                     the Calgary corpus
  calgary.tsv                      the thesis's totals, as thesis_ctw and thesis_es
"""

import argparse
import csv
import json
import random
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

TRAINING_STEPS = {"6.2": 5_000, "6.3": 10_000}
TEST_STEPS = 5_000
METHODS = ["ctw", "sharpen", "suffix-history", "tpsr"]
CTW_DEPTH = "6"
CALGARY_DIMENSION = "20"

Row = dict[str, str]


@dataclass(frozen=True)
class Bench:
    """A predstate binary, and two scratch files for it to learn from and be scored on."""

    binary: str
    train: Path
    test: Path

    def score(self, method: str, dimension: str, data_format: str) -> dict[str, float]:
        model = self.train.with_name("model.psr")
        size = ["--depth", CTW_DEPTH] if method == "ctw" else ["--states", dimension]
        reading = ["--format", data_format]
        self.run("fit", self.train, "-o", model, "--method", method, *size, *reading)
        return json.loads(self.run("score", model, self.test, "--json", *reading))

    def run(self, *arguments: str | Path) -> str:
        command = [self.binary, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(done.stderr)
        return done.stdout


def simulate(path: Path, steps: int, rng: random.Random) -> Iterator[str]:
    """CSV rows of a run under uniformly random actions."""
    with np.load(path) as arrays:
        moves, shows, start = (arrays[name].tolist() for name in ("T", "O", "start"))

    def draw(weights: list[float]) -> int:
        return rng.choices(range(len(weights)), weights)[0]

    state = draw(start)
    for _ in range(steps):
        action = rng.randrange(len(moves))
        state = draw(moves[action][state])
        yield f"a{action},o{draw(shows[action][state])}\n"


def pomdp_table(bench: Bench, table: str, args: argparse.Namespace) -> None:
    steps, folder = TRAINING_STEPS[table], args.data / "pomdp" / "thesis"
    rows = read_rows(folder / f"log-loss-{steps}.tsv", "domain", args.only)
    if not rows:
        return
    print(f"\nTable {table}: {steps:,} steps, {args.trials} trials.", end=" ")
    print("Our squared loss / our log loss (the thesis's log loss).\n")
    print_header(["domain", *METHODS])
    for row in rows:
        scores: dict[str, list[dict[str, float]]] = {method: [] for method in METHODS}
        for trial in range(args.trials):
            rng = random.Random(f"{args.seed} {row['domain']} {trial}")
            run = list(simulate(folder / f"{row['domain']}.npz", steps + TEST_STEPS, rng))
            for path, lines in ((bench.train, run[:steps]), (bench.test, run[steps:])):
                path.write_text("".join(["action,observation\n", *lines]))
            for method in METHODS:
                scores[method].append(bench.score(method, row["rank"], "csv"))
        cells = [row["domain"]]
        for method, trials in scores.items():
            squared = fmean(trial["squared_loss"] for trial in trials)
            log = fmean(trial["log_loss"] for trial in trials)
            cells.append(f"{squared:.4f} / {log:.4f} ({row[method]})")
        print_row(cells)


def calgary_table(bench: Bench, args: argparse.Namespace) -> None:
    rows = read_rows(args.data / "calgary.tsv", "file", args.only)
    if not rows:
        return
    print("\nTable 6.4: total log loss on the second half of each file.\n")
    print_header(["file", "ctw", "the thesis's CTW", "sharpen", "the thesis's ES"])
    totals = np.zeros(4)
    for row in rows:
        content = (args.data / "calgary" / row["file"]).read_bytes()
        bench.train.write_bytes(content[: len(content) // 2])
        bench.test.write_bytes(content[len(content) // 2 :])
        losses = []
        for method, column in (("ctw", "thesis_ctw"), ("sharpen", "thesis_es")):
            ours = bench.score(method, CALGARY_DIMENSION, "bytes")["total_log_loss"]
            losses += [ours, float(row[column])]
        totals += losses
        print_row([row["file"], *(f"{loss:,.0f}" for loss in losses)])
    print_row(["total", *(f"{loss:,.0f}" for loss in totals)])


def read_rows(path: Path, key: str, only: list[str] | None) -> list[Row]:
    with path.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [row for row in rows if only is None or row[key] in only]


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(names: list[str]) -> None:
    print_row(names)
    print_row("---" for _ in names)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables = [*TRAINING_STEPS, "6.4"]
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument(
        "--only", type=lambda names: names.split(","), help="domains and files, between commas"
    )
    parser.add_argument("--trials", type=int, default=20, help="runs of each domain")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--predstate", default="predstate", help="the binary to measure")
    args = parser.parse_args()
    if args.trials < 1:
        parser.error("--trials must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.predstate, Path(scratch, "train"), Path(scratch, "test"))
        try:
            for table in args.tables:
                if table in TRAINING_STEPS:
                    pomdp_table(bench, table, args)
                else:
                    calgary_table(bench, args)
        except FileNotFoundError as error:
            parser.error(f"{error.filename} was not found")


if __name__ == "__main__":
    main()
