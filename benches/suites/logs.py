"""`filter` on logs that are not NDJSON. The peer is verdict itself, on the same records as NDJSON."""

import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path

import shapes
from harness import Bench, command
from shapes import Record, Shape
from suites.filter import ORDERS, TIMEOUTS

compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def mixed(record: Record) -> str:
    return f"shop-web-1  | {compact(record)}"


def pairs(record: Record, prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from pairs(value, f"{prefix}{key}.")
            continue
        text = value if isinstance(value, str) else "" if value is None else compact(value)
        needs_quotes = any(letter in text for letter in ' "=\\\n')
        yield f"{prefix}{key}={compact(text) if needs_quotes else text}"


def logfmt(record: Record) -> str:
    return " ".join(pairs(record))


def compare(bench: Bench, shape: Shape, rule: str) -> None:
    def same_records(line: Callable[[Record], str], count: int) -> Path:
        def make(path: Path) -> None:
            with path.open("w", encoding="utf-8") as file:
                file.writelines(line(record) + "\n" for record in itertools.islice(shapes.records(shape), count))

        return bench.cached(f"{bench.megabytes}mb-{shape.__name__}.{line.__name__}", make)

    for line in (mixed, logfmt):
        if not bench.wants(title := f"filter {shape.__name__} as {line.__name__}: {rule}"):
            continue
        ndjson = shapes.as_ndjson(bench, shape)
        with ndjson.open("rb") as file:
            count = sum(1 for _ in file)
        counting: list[str | Path] = [bench.verdict, "filter", "-c", rule]
        ours = command("verdict", [*counting, "-i", line.__name__, same_records(line, count)])
        bench.compare(title, ours, [command("as NDJSON", [*counting, ndjson])], count, "records")


def run(bench: Bench) -> None:
    compare(bench, shapes.logs, TIMEOUTS.rule)
    compare(bench, shapes.flat, ORDERS.rule)
