"""Seeded records of several shapes, and the files that hold them."""

import gzip
import itertools
import json
import random
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Bench

Record = dict[str, object]
Shape = Callable[[random.Random, int], Record]

REGIONS = ["emea", "amer", "apac", "latam"]
WORDS = [
    "request",
    "served",
    "cache",
    "miss",
    "upstream",
    "retry",
    "queue",
    "worker",
    "session",
    "token",
    "payment",
    "order",
    "user",
    "the",
    "of",
    "to",
    "after",
    "with",
    "from",
    "database",
    "replica",
    "connection",
    "reset",
    "started",
    "finished",
    "scheduled",
    "invoice",
    "customer",
    "shipment",
    "warehouse",
]
RARE_WORDS = ["Timeout", "timeout", "refund", "café", "naïve", "東京", 'said "no"', "C:\\temp", "end.\n"]


def prose(rng: random.Random, words: int) -> str:
    """Words, of which one in 25 has an escape, a letter beyond ASCII or something that a rule seeks."""
    weights = [24 / len(WORDS)] * len(WORDS) + [1 / len(RARE_WORDS)] * len(RARE_WORDS)
    return " ".join(rng.choices(WORDS + RARE_WORDS, weights, k=words))


def timestamp(index: int) -> str:
    seconds, milliseconds = divmod(index * 37, 1000)
    return f"2026-03-01T{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}Z"


def flat(rng: random.Random, index: int) -> Record:
    """About 100 bytes."""
    return {
        "id": index,
        "user": f"user{rng.randrange(100_000)}",
        "region": rng.choice(REGIONS),
        "price": rng.randrange(1, 100_000) / 100,
        "qty": rng.randrange(1, 20),
        "paid": rng.random() < 0.7,
        "sku": f"K-{rng.randrange(10_000)}",
    }


def logs(rng: random.Random, index: int) -> Record:
    """About 300 bytes, nested, with optional keys."""
    status = rng.choices([200, 201, 304, 404, 500, 503], [70, 5, 8, 7, 6, 4])[0]
    record: Record = {
        "ts": timestamp(index),
        "level": "error" if status >= 500 else rng.choice(["info", "info", "debug", "warn"]),
        "service": rng.choice(["checkout", "search", "accounts", "gateway"]),
        "http": {
            "method": rng.choice(["GET", "GET", "POST", "PUT"]),
            "path": f"/api/v1/{rng.choice(WORDS)}/{rng.randrange(100_000)}",
            "status": status,
            "ms": rng.randrange(1, 30_000) / 10,
        },
        "msg": prose(rng, rng.randrange(4, 12)),
    }
    if rng.random() < 0.6:
        record["user"] = {"id": rng.randrange(1_000_000), "plan": rng.choice(["free", "team", None])}
    if rng.random() < 0.4:
        record["tags"] = rng.sample(WORDS, rng.randrange(4))
    if status >= 500:
        record["error"] = {"kind": rng.choice(["io", "upstream"]), "retried": rng.random() < 0.5}
    record["trace"] = f"{rng.getrandbits(128):032x}"
    return record


def events(rng: random.Random, index: int) -> Record:
    """About 1.5 kB, mostly text."""
    return {
        "id": f"{rng.getrandbits(64):016x}",
        "type": rng.choice(["comment", "review", "push", "issue"]),
        "created": timestamp(index),
        "actor": {"id": rng.randrange(1_000_000), "login": f"user{rng.randrange(100_000)}", "bot": rng.random() < 0.1},
        "payload": {
            "title": prose(rng, rng.randrange(4, 12)),
            "body": prose(rng, rng.randrange(80, 260)),
            "labels": rng.sample(WORDS, rng.randrange(4)),
            "score": rng.randrange(100),
        },
        "public": rng.random() < 0.9,
    }


def shuffled(rng: random.Random, index: int) -> Record:
    """Flat records with their keys in any order."""
    fields = list(flat(rng, index).items())
    rng.shuffle(fields)
    return dict(fields)


def keyed(rng: random.Random, index: int) -> Record:
    """Flat records with ids as keys, so that no layout ever repeats."""
    stock = {f"w{rng.randrange(1_000_000)}": rng.randrange(500) for _ in range(rng.randrange(1, 6))}
    return {"stock": stock, **flat(rng, index)}


def records(shape: Shape) -> Iterator[Record]:
    rng = random.Random(shape.__name__)
    return (shape(rng, index) for index in itertools.count())


def json_texts(shape: Shape) -> Iterator[str]:
    return map(json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode, records(shape))


def write(bench: Bench, name: str, texts: Iterator[str], head: str = "", joint: str = "\n", tail: str = "\n") -> Path:
    """A file of as many of `texts` as fill the benchmark's size."""

    def make(path: Path) -> None:
        with path.open("wb") as file:
            size = file.write((head + next(texts)).encode())
            while size < bench.megabytes * 1_000_000:
                size += file.write((joint + next(texts)).encode())
            file.write(tail.encode())

    return bench.cached(f"{bench.megabytes}mb-{name}", make)


def as_ndjson(bench: Bench, shape: Shape) -> Path:
    return write(bench, f"{shape.__name__}.ndjson", json_texts(shape))


def as_array(bench: Bench, shape: Shape) -> Path:
    return write(bench, f"{shape.__name__}.json", json_texts(shape), "[\n", ",\n", "\n]\n")


def as_csv(bench: Bench, shape: Shape) -> Path:
    """For flat shapes."""

    def cell(value: object) -> str:
        text = value if isinstance(value, str) else "" if value is None else str(value).lower()
        return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text or "\n" in text else text

    rows = (",".join(map(cell, record.values())) for record in records(shape))
    return write(bench, f"{shape.__name__}.csv", rows, ",".join(next(records(shape))) + "\n")


def noted(rng: random.Random, index: int) -> Record:
    """Flat records with a text that CSV must quote."""
    return {**flat(rng, index), "note": f"{prose(rng, 3)}, {prose(rng, rng.randrange(1, 8))}"}


def gzipped(bench: Bench, plain: Path) -> Path:
    def make(path: Path) -> None:
        with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(source, packed)

    return bench.cached(f"{plain.name}.gz", make)
