"""One call of a decision table with 10,000 distinct rows, on one thread, beside GoRules' ZEN.

Neither time has the loading of the table. Ours has reading each record and writing its result. It is measured on many
more calls than ZEN could answer, and is scaled to the first few, whose answers are compared.
"""

import functools
import hashlib
import importlib
import itertools
import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from harness import Bench, Contestant, Run, call, command

PRODUCTS = 25
BANDS = 20
ROWS = PRODUCTS * BANDS * BANDS
CALLS = 1_000_000
COMPARED_CALLS = 500
INPUTS = ["product", "age", "amount"]


def rows() -> list[list[str]]:
    """The cells, which both programs read alike. The rows are in no order."""
    boxes = list(itertools.product(range(PRODUCTS), range(BANDS), range(BANDS)))
    random.Random(1).shuffle(boxes)
    return [
        [f'"P{product}"', f"[{5 * age}..{5 * age + 5})", f"[{500 * amount}..{500 * amount + 500})", str(rate)]
        for rate, (product, age, amount) in enumerate(boxes)
    ]


def records() -> Iterator[str]:
    rng = random.Random(2)
    while True:
        values = [f"P{rng.randrange(PRODUCTS)}", rng.randrange(5 * BANDS), rng.randrange(50_000 * BANDS) / 100]
        yield json.dumps(dict(zip(INPUTS, values, strict=True)))


def write_spec(path: Path) -> None:
    table = "".join(f"| {' | '.join(row)} |\n" for row in [[*INPUTS, "rate"], ["---"] * 4, *rows()])
    path.write_text(f"$table rate ({', '.join(INPUTS)}) : (rate)\n{table}")


def digest(rates: Iterable[object]) -> str:
    compared = " ".join(map(str, itertools.islice(rates, COMPARED_CALLS)))
    return hashlib.sha256(compared.encode()).hexdigest()[:16]


def get(bench: Bench, calls: int) -> Contestant:
    def write_records(path: Path) -> None:
        path.write_text("".join(f"{record}\n" for record in itertools.islice(records(), calls)))

    spec = bench.cached("rates.spec", write_spec)
    data = bench.cached(f"rates-{calls}.ndjson", write_records)
    argv: list[str | Path] = [bench.verdict, "get", "-j", "1", "-s", spec, f"rate({', '.join(INPUTS)})", data]
    return command("verdict", argv, answer=lambda output: digest(output.split()))


def verdict(bench: Bench) -> Contestant:
    whole = get(bench, CALLS)
    start = get(bench, 1)

    def run() -> Run:
        assert whole.run and start.run
        done = whole.run()
        calling = done.seconds - min(start.run().seconds for _ in range(3))
        return Run(calling * COMPARED_CALLS / CALLS, done.answer)

    return Contestant("verdict", run, whole.memory)


@functools.cache
def zen_engine(zen: ModuleType) -> Any:
    """Its table stops at the first row that holds, while ours also makes sure that no other does."""
    columns = [{"id": name, "name": name, "field": name} for name in [*INPUTS, "rate"]]
    rules = [{"_id": row[-1], **dict(zip([*INPUTS, "rate"], row, strict=True))} for row in rows()]
    table = {"hitPolicy": "first", "inputs": columns[:-1], "outputs": columns[-1:], "rules": rules}
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "table", "name": "table", "type": "decisionTableNode", "content": table},
        {"id": "out", "name": "out", "type": "outputNode"},
    ]
    edges = [{"id": end, "sourceId": start, "targetId": end} for start, end in [("in", "table"), ("table", "out")]]
    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"rate": {"nodes": nodes, "edges": edges}}}})
    engine.evaluate("rate", next(records()))
    return engine


def zen() -> Contestant:
    compared = list(itertools.islice(records(), COMPARED_CALLS))

    def work(module: ModuleType) -> str:
        engine = zen_engine(module)
        return digest(int(engine.evaluate("rate", record)["result"]["rate"]) for record in compared)

    return call("ZEN", "zen", work, prepare=lambda: zen_engine(importlib.import_module("zen")))


def run(bench: Bench) -> None:
    if bench.wants(title := "a table of 10,000 distinct rows, one call"):
        bench.compare(title, verdict(bench), [zen()], COMPARED_CALLS, "calls")
    if bench.wants(title := "a table of 10,000 distinct rows, loading and the first call"):
        bench.compare(title, get(bench, 1), [], ROWS, "rows")
