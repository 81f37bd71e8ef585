"""Proofs, each as a whole process: all the gaps and overlaps of a large table, and the comparison of two rules.

The table is a random tree of decisions over four numbers and three labels. Some rows are taken out, which leaves gaps,
and some are widened, which makes overlaps. No peer does this without a schema and an external solver.
"""

import functools
import random
from pathlib import Path

from harness import Bench, command
from peers import count_lines

ROWS = 1500
FAULTS = 15
NUMBERS = ["age", "income", "amount", "score"]
LABELS = ["region", "product", "channel"]
TOP = 100_000
NAMES = "abcdefgh"

Box = list[range]


def boxes(count: int, rng: random.Random) -> list[Box]:
    found = [[range(TOP)] * len(NUMBERS) + [range(len(NAMES))] * len(LABELS)]
    while len(found) < count:
        box = found[rng.randrange(len(found))]
        column = rng.randrange(len(box))
        whole = box[column]
        if len(whole) > 1:
            cut = rng.randrange(1, len(whole))
            box[column] = whole[:cut]
            found.append([*box[:column], whole[cut:], *box[column + 1 :]])
    return found


def number_cell(extent: range) -> str:
    if extent.start == 0:
        return "-" if extent.stop == TOP else f"< {extent.stop}"
    return f">= {extent.start}" if extent.stop == TOP else f"[{extent.start}..{extent.stop})"


def label_cell(extent: range) -> str:
    return "-" if len(extent) == len(NAMES) else ", ".join(NAMES[position] for position in extent)


def write_table(path: Path, faults: int) -> None:
    rng = random.Random(1)
    rows = rng.sample(boxes(ROWS + faults, rng), ROWS)
    for box in rng.sample(rows, faults):
        box[rng.randrange(len(NUMBERS))] = range(TOP)
    parameters = NUMBERS + [f"{label} in {list(NAMES)}" for label in LABELS]
    lines = [[*NUMBERS, *LABELS, "rate"], ["---"] * (len(NUMBERS) + len(LABELS) + 1)]
    for rate, box in enumerate(rows):
        lines.append([*map(number_cell, box[: len(NUMBERS)]), *map(label_cell, box[len(NUMBERS) :]), str(rate)])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    path.write_text(f"$table rate ({', '.join(parameters)}) : (rate)\n{table}")


def run(bench: Bench) -> None:
    for faults, what in [(FAULTS, "all gaps and overlaps"), (0, "the proof that it has none")]:
        if bench.wants(title := f"check of a table of 1,500 rows by 7 columns, {what}"):
            spec = bench.cached(f"decisions-{faults}.spec", functools.partial(write_table, faults=faults))
            argv: list[str | Path] = [bench.verdict, "check", "--strict", "--format", "json", spec]
            bench.compare(title, command("verdict", argv, count_lines), [], ROWS, "rows")
    pairs = {
        "the same": ["a > 1 && (b == 2 || b == 3)", "b in [3, 2] and 1 < a"],
        "different": ["debt + loan > income * 35%", "debt + loan >= income * 35%"],
    }
    for what, rules in pairs.items():
        if bench.wants(title := f"compare --rules, two expressions that are {what}"):
            argv = [bench.verdict, "compare", "--rules", *rules]
            bench.compare(title, command("verdict", argv), [], 1, "pairs")
