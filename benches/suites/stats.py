"""`stats`: a count, a mean and an exact p95 for each key. Every contestant writes its rows in order, as NDJSON."""

import functools
import json
import math
import random
import zlib
from pathlib import Path

import shapes
from harness import Bench, Contestant, command
from peers import clickhouse, duckdb, duckdb_csv, duckdb_json

ROUTES = ["/", "/cart", "/pay", "/search", "/api/v1/orders"]
USERS = 1_000_000


def requests(rng: random.Random, index: int) -> shapes.Record:
    """About 100 bytes. The first million records have a user each, in no order, and later ones have any of those."""
    user = index * 738_197 % USERS if index < USERS else rng.randrange(USERS)
    return {
        "ts": shapes.timestamp(index),
        "user": f"user{user}",
        "route": rng.choices(ROUTES, [40, 25, 10, 15, 10])[0],
        "status": rng.choices([200, 404, 500], [90, 7, 3])[0],
        "ms": round(rng.lognormvariate(3.5, 1), 2),
    }


@functools.cache
def digest(text: str) -> str:
    """Keys, counts and order must be the same. The peers calculate with doubles, so the rest may differ a little.

    It is cached, since a virtual machine gives free memory back to its host during so long a pause between two runs.
    """
    rows = json.loads("[" + text.strip().replace("\n", ",") + "]")
    exact = zlib.crc32(" ".join(f"{row['key']} {row['n']}" for row in rows).encode())

    def weighted(column: str) -> float:
        return math.fsum(row[column] * (1 + position % 7) for position, row in enumerate(rows))

    return f"{len(rows)} {exact:08x} {weighted('mean'):.9g} {weighted('p95'):.9g}"


def peers(path: Path, shape: shapes.Shape, key: str, measure: str, out: Path) -> list[Contestant]:
    def written(_: str) -> str:
        return digest(out.read_text())

    def clear() -> None:
        out.unlink(missing_ok=True)

    if path.suffix == ".csv":
        duck_table = duckdb_csv(path, shape)
        click_table = f"file('{path}', CSVWithNames, '{key} String, {measure} Float64')"
    else:
        duck_table = duckdb_json(path, {key: "VARCHAR", measure: "DOUBLE"})
        click_table = f"file('{path}', JSONEachRow, '{key} String, {measure} Float64')"

    def select(p95: str, table: str) -> str:
        columns = f'"{key}" AS key, count(*) AS n, avg({measure}) AS mean, {p95} AS p95'
        return f"SELECT {columns} FROM {table} GROUP BY key ORDER BY key"

    duck = f"COPY ({select(f'quantile_cont({measure}, 0.95)', duck_table)}) TO '{out}' (FORMAT json)"
    click_rows = select(f"quantileExactInclusive(0.95)({measure})", click_table)
    click = f"INSERT INTO FUNCTION file('{out}', JSONEachRow) {click_rows}"
    return [clickhouse(click, written, clear), duckdb(duck, written, clear)]


def compare(bench: Bench, title: str, path: Path, shape: shapes.Shape, key: str, measure: str) -> None:
    out = bench.folder / "rows.ndjson"
    columns = f"{{n: count(), mean: avg({measure}), p95: percentile({measure}, 95)}}"
    ours = command("verdict", [bench.verdict, "stats", columns, "--by", f"key={key}", path], digest)
    bench.compare(title, ours, peers(path, shape, key, measure, out), bench.megabytes, "MB")
    out.unlink(missing_ok=True)
    digest.cache_clear()


def run(bench: Bench) -> None:
    for extension, write in [("ndjson", shapes.as_ndjson), ("csv", shapes.as_csv)]:
        for key, groups in [("route", "5 groups"), ("user", "up to a million groups")]:
            if bench.wants(title := f"stats requests.{extension} by {key}, in {groups}"):
                compare(bench, title, write(bench, requests), requests, key, "ms")
