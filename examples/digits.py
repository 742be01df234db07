"""The digit experiment of Wiewiora's thesis (section 7.6), through the predstate command.

    python examples/digits.py digits.train.csv.gz digits.test.csv.gz --output pictures

Each file has a column `digit` and then 256 pixels, 0 or 1, row by row. Needs Pillow.
"""

import argparse
import csv
import gzip
import io
import json
import random
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw

SIDE = 16
ZOOM = 3
LABEL_WIDTH = 200
SHOWN = 14
SCORED = 300
PIXELS = [f"p{index}" for index in range(SIDE * SIDE)]
MODELS = {
    "NBE": ["--method", "nbe"],
    "spectral LiDD": ["--method", "spectral", "--states", "80"],
    "tree LiDD": ["--method", "lidd", "--effort", "quick"],
}
# Each digit that is restored, and a similar one whose models are the wrong ones for it.
LOOKALIKES = {"2": "3", "3": "8", "8": "3"}

Cells = list[str]  # "0", "1", or "" for an erased pixel
Picture = list[float | None]  # the probability of ink, or None for an erased pixel


def table(*arguments: object, rows: list[Cells]) -> str:
    """Runs `predstate table` with the rows on standard input."""
    text = "".join(",".join(row) + "\n" for row in [PIXELS, *rows])
    command = ["predstate", "table", *map(str, arguments), "-", "--format", "csv"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def read_digits(path: Path) -> dict[str, list[Cells]]:
    digits: dict[str, list[Cells]] = {}
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        for digit, *pixels in list(csv.reader(file))[1:]:
            digits.setdefault(digit, []).append(pixels)
    return digits


def restore(model: Path, rows: list[Cells]) -> list[Picture]:
    """The probability of ink at each pixel, given those that were not erased."""

    def ink(row: dict[str, str], pixel: str) -> float:
        probability = float(row.get(f"{pixel}_probability") or 1)
        return probability if row[pixel] == "1" else 1 - probability

    filled = csv.DictReader(io.StringIO(table("impute", "--probabilities", model, rows=rows)))
    return [[ink(row, pixel) for pixel in PIXELS] for row in filled]


def pictures(rows: list[Cells]) -> list[Picture]:
    return [[float(cell) if cell else None for cell in row] for row in rows]


def draw(lines: list[tuple[str, list[Picture]]], path: Path) -> None:
    """Lines of pictures, each with its label: ink is black, and an erased pixel is blue."""
    step, margin = SIDE * ZOOM + 4, LABEL_WIDTH if lines[0][0] else 4
    page = Image.new("RGB", (margin + step * len(lines[0][1]), step * len(lines) + 4), "#e8e8e8")
    for line, (label, shown) in enumerate(lines):
        ImageDraw.Draw(page).text((8, step * line + 20), label, fill="black")
        for place, picture in enumerate(shown):
            tile = Image.new("RGB", (SIDE, SIDE))
            tile.putdata(
                [(170, 205, 240) if p is None else (round(255 * (1 - p)),) * 3 for p in picture]
            )
            tile = tile.resize((SIDE * ZOOM, SIDE * ZOOM), Image.Resampling.NEAREST)
            page.paste(tile, (margin + step * place, step * line + 4))
    page.save(path)


def draw_core_queries(twos: list[Cells], model: Path, path: Path) -> None:
    """Figure 7.4: what each of 150 greedily found core queries says about every pixel."""
    flags = [
        "--method",
        "spectral",
        "--cores",
        "greedy",
        "--characterizer",
        "queries",
        "--states",
        150,
    ]
    queries = json.loads(table("fit", *flags, "-o", model, "--json", rows=twos))["core_queries"]
    shown = restore(model, [[dict(query).get(pixel, "") for pixel in PIXELS] for query in queries])
    draw([("", shown[first : first + 15]) for first in range(0, len(shown), 15)], path)


def erasures(rows: list[Cells]) -> dict[str, list[Cells]]:
    chance = random.Random(0)
    return {
        "80% erased": [[cell if chance.random() < 0.2 else "" for cell in row] for row in rows],
        "right 10 columns erased": [
            [cell if index % SIDE < SIDE - 10 else "" for index, cell in enumerate(row)]
            for row in rows
        ],
    }


def error_rate(truth: list[Cells], erased: list[Cells], restored: list[Picture]) -> float:
    wrong = [
        (ink > 0.5) != (true == "1")
        for rows in zip(truth, erased, restored, strict=True)
        for true, kept, ink in zip(*rows, strict=True)
        if not kept
    ]
    return sum(wrong) / len(wrong)


def draw_restorations(digit: str, truth: list[Cells], models: Path, path: Path) -> None:
    """Figures 7.5 and 7.6: digits restored by their own models, and by a similar digit's."""
    lines = [("original", pictures(truth[:SHOWN]))]
    for erasure, erased in erasures(truth).items():
        lines.append((erasure, pictures(erased[:SHOWN])))
        for learned_on in (digit, LOOKALIKES[digit]):
            for name in MODELS:
                restored = restore(models / f"{name} {learned_on}.psr", erased)
                label = f"{name} of {learned_on}s: {error_rate(truth, erased, restored):.1%} wrong"
                print(f"{digit}s, {erasure}, {label}")
                lines.append(
                    (f"  {label}", [[float(ink > 0.5) for ink in p] for p in restored[:SHOWN]])
                )
    draw(lines, path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--output", type=Path, default=Path("pictures"))
    args = parser.parse_args()
    train, test = read_digits(args.train), read_digits(args.test)
    args.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder)
        draw_core_queries(train["2"], models / "greedy.psr", args.output / "core-queries.png")
        for digit in LOOKALIKES:
            for name, flags in MODELS.items():
                table("fit", *flags, "-o", models / f"{name} {digit}.psr", rows=train[digit])
        for digit in LOOKALIKES:
            draw_restorations(
                digit, test[digit][:SCORED], models, args.output / f"restored-{digit}.png"
            )


if __name__ == "__main__":
    main()
