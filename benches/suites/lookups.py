"""Look-ups in long lists and tables, each beside a rule that gives the same answer with no such look-up."""

import json
import random
from dataclasses import replace
from pathlib import Path

import shapes
from harness import Bench, command

ROWS = 100_000
NETWORKS = 5_000

SPEC = """
$val ids = load('ids.json')
$val names = load('names.json')
$val rows = load('rows.json')
$val by_id = rows indexBy (x.id)
$val networks = load('networks.txt')
$def is_among(wanted, list) = wanted in list
$def is_within(address, list) = cidr(address, list)
$def is_above(value, list) = value > avg(list)
"""

# Each look-up, and the plainest rule with its answer.
ON_RECORDS = {
    "a numeric key that is often missing": ("by_id[id] is defined", "id in ids"),
    "contains": ("ids contains id", "id in ids"),
    "containsCI": ("names containsCI name", "id in ids"),
    "in, through a parameter": ("is_among(id, ids)", "id in ids"),
    "a list that depends on no record": ("id in (rows map (x.id))", "id in ids"),
    "5,000 networks": ("cidr(ip, networks)", "id < 5000"),
    "5,000 networks, through a parameter": ("is_within(ip, networks)", "id < 5000"),
}
MEAN_FIRST = "[avg(xs)] map (mean => count(xs filter (v => v > mean)))"
ON_ONE_LIST = {
    "a mean that depends on no element": ("[count(xs filter (v => v > avg(xs)))]", MEAN_FIRST),
    "the same, within a function": ("[count(xs filter (v => is_above(v, xs)))]", MEAN_FIRST),
}


def visits(rng: random.Random, _index: int) -> shapes.Record:
    """Half of the ids are in the lists."""
    number = rng.randrange(2 * ROWS)
    return {"id": number, "name": f"USER{number}", "ip": f"{network(number)}.1"}


def write_project(folder: Path) -> None:
    folder.mkdir()
    ids = range(0, 2 * ROWS, 2)
    (folder / "ids.json").write_text(json.dumps(list(ids)))
    (folder / "names.json").write_text(json.dumps([f"User{number}" for number in ids]))
    (folder / "rows.json").write_text(json.dumps([{"id": number} for number in ids]))
    (folder / "networks.txt").write_text("".join(f"{network(number)}.0/25\n" for number in range(NETWORKS)))
    (folder / "list.json").write_text(json.dumps({"xs": list(ids)}))
    (folder / "data.spec").write_text(SPEC)


def network(number: int) -> str:
    return f"{10 + number // 65536}.{number // 256 % 256}.{number % 256}"


def run(bench: Bench) -> None:
    bench = replace(bench, megabytes=bench.megabytes // 4)

    for kind, rules in (ON_RECORDS | ON_ONE_LIST).items():
        if not bench.wants(title := f"look-up, {kind}: {rules[0]}"):
            continue
        project = bench.cached("lookups", write_project)
        if kind in ON_RECORDS:
            data, action = shapes.as_ndjson(bench, visits), ["filter", "-c"]
            amount, unit = data.read_bytes().count(b"\n"), "records"
        else:
            data, action = project / "list.json", ["get"]
            amount, unit = ROWS, "elements"
        ours, plainest = (
            command(name, [bench.verdict, *action, "-s", project / "data.spec", rule, data])
            for name, rule in zip(["verdict", "plainest rule"], rules, strict=True)
        )
        bench.compare(title, ours, [plainest], amount, unit)
