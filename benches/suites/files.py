"""`--each` on one large document, and folders of gzip files. `--megabytes 2000 --only each` makes a 2 GB document."""

import gzip
import itertools
from pathlib import Path

import shapes
from harness import Bench, Contestant, command
from peers import duckdb
from suites.filter import TIMEOUTS

SMALL_FILES = 10_000
RECORDS_PER_SMALL_FILE = 50
LARGE_FILES = 4


def total(output: str) -> str:
    """The sum of the counts that `-c` prints for each file."""
    return str(sum(int(line.rpartition(":")[2]) for line in output.splitlines()))


def gzip_folder(bench: Bench, name: str, files: int, records: int) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        texts = shapes.json_texts(shapes.logs)
        for number in range(files):
            lines = "".join(f"{text}\n" for text in itertools.islice(texts, records))
            (folder / f"{number}.ndjson.gz").write_bytes(gzip.compress(lines.encode(), compresslevel=6))

    return bench.cached(f"{name}-{files}x{records}", make)


def run(bench: Bench) -> None:
    def ours(name: str, path: Path, *flags: str) -> Contestant:
        return command(name, [bench.verdict, "filter", "-c", TIMEOUTS.rule, path, *flags], total)

    if bench.wants(title := f"filter --each Records, one document on one line: {TIMEOUTS.rule}"):
        path = shapes.write(bench, "wrapped.json", shapes.json_texts(shapes.logs), '{"Records":[', ",", "]}")
        fields = ", ".join(f"{name} {kind}" for name, kind in TIMEOUTS.columns.items())
        document = (
            f"read_json('{path}', columns = {{'Records': 'STRUCT({fields})[]'}}, "
            f"maximum_object_size = {path.stat().st_size + 1})"
        )
        records = f"SELECT unnest(Records, max_depth := 2) FROM {document}"
        peers = [
            ours("verdict -j 1", path, "--each", "Records", "-j", "1"),
            duckdb(f"SELECT count(*) FROM ({records}) WHERE {TIMEOUTS.sql}"),
            command("jq", ["jq", f"reduce (.Records[] | select({TIMEOUTS.jq})) as $_ (0; . + 1)", path]),
        ]
        bench.compare(title, ours("verdict", path, "--each", "Records"), peers, bench.megabytes, "MB")

    # A record of the logs has about 300 bytes.
    large_records = bench.megabytes * 1_000_000 // 300 // LARGE_FILES
    for size, files, records_each in [
        ("small", SMALL_FILES, RECORDS_PER_SMALL_FILE),
        ("large", LARGE_FILES, large_records),
    ]:
        if bench.wants(title := f"filter a folder of {files:,} {size} gzip files: {TIMEOUTS.rule}"):
            folder = gzip_folder(bench, "gzipped", files, records_each)
            peers = [ours("verdict -j 1", folder, "-j", "1"), *TIMEOUTS.databases(folder / "*.ndjson.gz")]
            bench.compare(title, ours("verdict", folder), peers, files * records_each, "records")
