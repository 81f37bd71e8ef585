"""`check` and `test` on projects of one size and of ten times that, which should take ten times as long.

Names are made-up words, since the search for near spellings quickly passes over those that differ in a number.
"""

import random
import string
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import Bench, Contestant, Run
from suites.stories import write

Files = dict[str, str]


@dataclass(frozen=True)
class Case:
    title: str
    project: Callable[[int], Files]
    arguments: str
    size: int = 1_000


def words(count: int, seed: str = "") -> list[str]:
    draw = random.Random(seed)
    return ["".join(draw.choices(string.ascii_lowercase, k=10)) for _ in range(count)]


def spec(lines: Iterable[str]) -> Files:
    return {"specs/all.spec": "\n".join(lines) + "\n"}


def story(lines: Iterable[str]) -> Files:
    return {"stories/all.story": "\n".join(lines) + "\n"}


def rule(name: str) -> str:
    return f"$when ask.{name} (n > 5) => told.{name[::-1]} (n)"


def scene(name: str) -> str:
    return f"$send ask.{name} (n = 6)\n$expect told.{name[::-1]} (n == 6)\n$send ask.{name} (n = 5)\n$expect not told.*"


def rules(count: int) -> Files:
    return spec(map(rule, words(count)))


def spec_files(count: int) -> Files:
    return {f"specs/{name}.spec": rule(name) for name in words(count)}


def used_folders(count: int) -> Files:
    shared = {f"shared/{name}.spec": f"$val {name} = 1" for name in words(count, "shared")}
    return shared | {name: f'$use "../shared"\n{text}' for name, text in spec_files(count).items()}


def used_files(count: int) -> Files:
    shared = {"shared.spec": "\n".join(f"$val {name} = 1" for name in words(count, "shared"))}
    return shared | {name: f'$use "../shared.spec"\n{text}' for name, text in spec_files(count).items()}


def rules_of_one_message(count: int) -> Files:
    return spec(f'$when order.price (sku == "{name}", qty > 1) => (payload = qty * 2)' for name in words(count))


def exclusive_keys(count: int) -> Files:
    return spec(f'$when <exclusive> order.price (qty > 1, sku == "{name}") => (payload = 1)' for name in words(count))


def exclusive_bands(count: int) -> Files:
    return spec(f"$when <exclusive> order.price (qty >= {n}, qty < {n + 1}) => (payload = {n})" for n in range(count))


def wildcards(count: int) -> Files:
    return spec(f"{rule(name)}\n$when {name}.* => seen.it" for name in words(count))


def flows(count: int) -> Files:
    return spec(f"{rule(name)}\n$flow ask.{name} => told.{name[::-1]}" for name in words(count))


def functions(count: int) -> Files:
    return spec(f"$def {name}(x) = x + 1\n$when ask.{name} => (payload = {name}(n))" for name in words(count))


def unknown_functions(count: int) -> Files:
    return spec(f"$def {name}(x) = x + 1\n$when ask.{name} => (payload = {name[::-1]}(n))" for name in words(count))


def unknown_messages(count: int) -> Files:
    return spec(f"$when ask.{name} => (payload = ask.{name[::-1]}(n))" for name in words(count))


def vals(count: int) -> Files:
    text = "$val {0} = 1\n$val {1} ?= 2\n$when ask.{0} (quantity > {0}) => a.b"
    return spec(text.format(name, name[::-1]) for name in words(count))


def tables(count: int) -> Files:
    return spec(f"$table {name} (n) : (r)\n| n | r |\n|---|---|\n| < 5 | 1 |\n| >= 5 | 2 |\n" for name in words(count))


def policies(count: int) -> Files:
    names = words(count)
    written = spec(f'$policy {name}\n  when kind == "{name}"\n  require size > 1' for name in names)
    return written | {f"stories/{name}.story": f'$given {{kind: "{name}", size: 1}}\n$expect {name}' for name in names}


def stories(count: int) -> Files:
    return rules(count) | {f"stories/{name}.story": scene(name) for name in words(count)}


def stories_with_functions(count: int) -> Files:
    text = "$def twice(x) = 2 * x\n$send ask.{} (n = 1)\n$expect (payload == twice(1))"
    return functions(count) | {f"stories/{name}.story": text.format(name) for name in words(count)}


def stories_with_vals(count: int) -> Files:
    text = "$val {0} = 0\n$val amount = 1\n$send ask.{0} (quantity = amount)\n$expect a.b"
    return vals(count) | {f"stories/{name}.story": text.format(name) for name in words(count)}


def sends(count: int) -> Files:
    return rules(count) | story(f"# {name}\n{scene(name)}" for name in words(count))


def story_vals(count: int) -> Files:
    lines = (f"$val {name} = 6\n$send ask.a (n = {name})\n$expect told.a" for name in words(count))
    return spec([rule("a")]) | story(lines)


def mocks(count: int) -> Files:
    text = "$mock told.{1} => (payload = 1)\n$send ask.{0} (n = 6)\n$expect (payload == 1)"
    return rules(count) | story(text.format(name, name[::-1]) for name in words(count))


def overall(count: int) -> Files:
    text = "$send ask.a (n = {0})\n$expect overall told.a (n == {0})\n$expect overall not told.b"
    return spec([rule("a"), rule("b")]) | story(text.format(n + 6) for n in range(count))


def secrets(count: int) -> Files:
    call = '$when ask.a (key) => snakk.json (url = "https://example.com/", headers = {token: key})'
    lines = (f'$send ask.a (key = "{name}")\n$expect snakk.json' for name in words(count))
    return spec([call]) | story(["$mock snakk.json => (payload = 1)", *lines])


CASES = [
    Case("check spec files", spec_files, "check"),
    Case("check spec files that all use one folder", used_folders, "check"),
    Case("check spec files that all use one file", used_files, "check"),
    Case("check rules", rules, "check"),
    Case("check rules of one message", rules_of_one_message, "check"),
    Case("check exclusive rules with keys", exclusive_keys, "check"),
    Case("check exclusive rules with ranges", exclusive_bands, "check"),
    Case("check wildcard rules", wildcards, "check"),
    Case("check flows", flows, "check"),
    Case("check functions", functions, "check"),
    Case("check unknown functions", unknown_functions, "check"),
    Case("check calls of unknown messages", unknown_messages, "check"),
    Case("check vals", vals, "check"),
    Case("check tables", tables, "check"),
    Case("check stories", stories, "check"),
    Case("check sends in one story", sends, "check"),
    Case("test stories", stories, "test"),
    Case("test stories with coverage", stories, "test --coverage"),
    Case("test stories of policies", policies, "test"),
    Case("test stories with functions", stories_with_functions, "test"),
    Case("test stories with vals", stories_with_vals, "test"),
    Case("test sends in one story", sends, "test"),
    Case("test vals in one story", story_vals, "test"),
    Case("test mocks in one story", mocks, "test"),
    Case("test overall expectations", overall, "test"),
    Case("test secrets", secrets, "test"),
    Case("mutate rules with a story each", stories, "test --mutate", 80),
    Case("mutate rules with one story", sends, "test --mutate", 80),
]


def contestant(bench: Bench, case: Case, size: int) -> Contestant:
    """Its answer is its exit status, which is the same at any size."""
    folder: Path = bench.cached(f"growth-{case.project.__name__}-{size}", partial(write, files=case.project(size)))

    def run() -> Run:
        start = time.perf_counter()
        done = subprocess.run([bench.verdict, *case.arguments.split()], cwd=folder, capture_output=True, check=False)
        return Run(time.perf_counter() - start, f"status {done.returncode}")

    return Contestant(f"{size:,}", run)


def run(bench: Bench) -> None:
    for case in CASES:
        if bench.wants(case.title):
            few = contestant(bench, case, case.size)
            many = contestant(bench, case, 10 * case.size)
            bench.compare(case.title, few, [many], 1, "runs")
