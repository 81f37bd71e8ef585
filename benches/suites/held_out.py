"""A second input for the main suites. They were made from the manual alone, and the code is not tuned to them."""

from functools import partial
from pathlib import Path

import held_out_shapes as held_out
import shapes
from harness import Bench, Contestant, command
from peers import clickhouse, duckdb, duckdb_json
from suites import editing, logs, rules, stats


def filtering(bench: Bench, case: held_out.Filter) -> None:
    if not bench.wants(title := f"held out: filter {case.shape.__name__}"):
        return
    if case.shape is held_out.freight:
        path = shapes.as_csv(bench, case.shape)
        click_table = f"file('{path}', CSVWithNames, '{case.clickhouse_columns}')"
        options = """header = true, auto_detect = false, quote = '"', escape = '"'"""
        duck_table = f"read_csv('{path}', {options}, columns = {case.duckdb_columns})"
    else:
        path = shapes.as_ndjson(bench, case.shape)
        click_table = f"file('{path}', LineAsString)"
        duck_table = duckdb_json(path, case.duckdb_columns)
    peers = [
        clickhouse(f"SELECT count() FROM {click_table} WHERE {case.clickhouse}"),
        duckdb(f"SELECT count(*) FROM {duck_table} WHERE {case.duckdb}"),
    ]
    ours = command("verdict", [bench.verdict, "filter", "-c", case.rule, path])
    bench.compare(title, ours, peers, bench.megabytes, "MB")


def detections(bench: Bench) -> None:
    def stream(count: int) -> Contestant:
        spec = rules.lines(bench, f"{count}-detections.spec", [held_out.detection_rules(count)])
        return rules.stream(bench, f"{count:,} rules", spec, held_out.process_events)

    if bench.wants(title := "held out: stream, 10 and 10,000 detections"):
        records = rules.count_records(bench, held_out.process_events)
        bench.compare(title, stream(10), [stream(10_000)], records, "records")


def write_project(count: int, files: int, folder: Path) -> None:
    for name, text in held_out.project(count, files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def project(bench: Bench, count: int, files: int) -> None:
    folder = bench.cached(f"held-out-{count}-{files}", partial(write_project, count, files)).resolve()
    size = f"{count:,} rules in {files} files"
    editor = Contestant("verdict", partial(editing.edit, bench.verdict, folder))
    bench.compare(f"held out: lsp, {size}", editor, [], count, "rules", runs=1)
    commands: list[list[str | Path]] = [
        ["check", folder / "specs"],
        ["test", folder / "stories", "-s", folder / "specs"],
        ["fmt", "--check", folder],
    ]
    for argv in commands:
        ours = command("verdict", [bench.verdict, *argv], lambda output: output.strip().rpartition("\n")[2])
        bench.compare(f"held out: {argv[0]}, {size}", ours, [], count, "rules")


def run(bench: Bench) -> None:
    for case in held_out.FILTERS:
        filtering(bench, case)
    for case in held_out.FILTERS[:2]:
        logs.compare(bench, case.shape, case.rule)
    for key in (held_out.FEW_KEY, held_out.MANY_KEY):
        if bench.wants(title := f"held out: stats by {key}"):
            path = shapes.as_ndjson(bench, held_out.api_calls)
            stats.compare(bench, title, path, held_out.api_calls, key, held_out.MEASURE)
    detections(bench)
    project(bench, 200, 20)
    project(bench, 5_000, 500)
