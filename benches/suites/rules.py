"""`stream` with 10,000 rules on one thread: beside quamina, and beside 10 rules with the same output.

Neither time has the compiling of the rules. Ours has reading the records and writing the outputs, and quamina's is the
matching alone.
"""

import json
import random
import string
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import shapes
from harness import Bench, Contestant, Run, command, self_timed

RULES = 10_000


def lines(bench: Bench, name: str, texts: Iterable[str]) -> Path:
    return bench.cached(name, lambda path: path.write_text("".join(f"{text}\n" for text in texts)))


def spec_lines(conditions: Iterable[str]) -> Iterable[str]:
    return (f"$when event ({condition}) => hit.rule (id)" for condition in conditions)


def tests(rules: list[dict[str, str]]) -> Iterable[str]:
    return (", ".join(f"{key} == '{value}'" for key, value in rule.items()) for rule in rules)


def streaming(bench: Bench, name: str, options: list[str | Path], records: Path) -> Contestant:
    """`stream` on one thread, less the time that it takes on no records."""
    argv: list[str | Path] = [bench.verdict, "stream", "-j", "1", *options]
    whole = command(name, [*argv, records], answer=lambda output: str(output.count("\n")))
    start = command(name, argv)

    def run() -> Run:
        assert whole.run and start.run
        done = whole.run()
        return Run(done.seconds - min(start.run().seconds for _ in range(3)), done.answer)

    return Contestant(name, run, whole.memory)


def stream(bench: Bench, name: str, rules: Path, shape: shapes.Shape = shapes.flat) -> Contestant:
    return streaming(bench, name, ["-s", rules], shapes.as_ndjson(bench, shape))


def count_records(bench: Bench, shape: shapes.Shape = shapes.flat) -> int:
    return shapes.as_ndjson(bench, shape).read_bytes().count(b"\n")


def equalities(bench: Bench, title: str, name: str, rules: list[dict[str, str]]) -> None:
    if not bench.wants(title):
        return
    patterns = lines(bench, f"{name}.patterns", (json.dumps({key: [rule[key]] for key in rule}) for rule in rules))
    program = bench.build("quamina", "quamina-bench")
    peer = self_timed("quamina", [program, patterns, shapes.as_ndjson(bench, shapes.flat)])
    spec = lines(bench, f"{name}.spec", spec_lines(tests(rules)))
    bench.compare(title, stream(bench, "verdict", spec), [peer], count_records(bench), "records")


def ranges(bench: Bench, title: str) -> None:
    """Both sets cover the same hundredth of the prices, in stretches that lie all over them."""
    if not bench.wants(title):
        return

    def covering(count: int) -> Iterable[str]:
        parts = count // 10
        for stretch, part in (divmod(rule, parts) for rule in range(count)):
            low = 100 * stretch + 50 + part / parts
            yield f"price >= {low:.3f} && price < {low + 1 / parts:.3f}, qty > 0"

    few = stream(bench, "10 rules", lines(bench, "10-ranges.spec", spec_lines(covering(10))))
    many = stream(bench, "10,000 rules", lines(bench, "10000-ranges.spec", spec_lines(covering(RULES))))
    bench.compare(title, few, [many], count_records(bench), "records")


@dataclass(frozen=True)
class Kind:
    """Ten rules that match some records, and any number more of the same form that match none."""

    name: str
    shape: shapes.Shape
    matching: Callable[[int], str]
    idle: Callable[[int], str]
    vals: Callable[[int], str] = lambda _: ""


def word(seed: object) -> str:
    """It starts as a word in the records does, and is in none of them."""
    rng = random.Random(str(seed))
    return rng.choice(shapes.WORDS)[: rng.randrange(5)] + "".join(rng.choices(string.ascii_lowercase, k=7))


def phrase(rule: int) -> str:
    return f"{shapes.WORDS[rule]} {shapes.WORDS[rule + 10]}"


def box(rule: int) -> str:
    """Many boxes hold a record's price, and many its id, but they lie in the gaps between quantities."""
    rng = random.Random(rule)
    price, first, qty = rng.randrange(900), rng.randrange(500_000), rng.randrange(1, 19)
    return f"price in [{price}..{price + 100}], id in [{first}..{first + 50_000}], qty > {qty}, qty < {qty + 1}"


def detection(rule: int, needle: str) -> str:
    """As in a Sigma rule: selections of which one must hold, and a filter that must not."""
    service = ["checkout", "search", "accounts", "gateway"][rule % 4]
    message = f"(msg containsCI '{needle}' || msg containsCI '{word((rule, 1))}')"
    path = f"http.path endsWithCI '/{word((rule, 2))}'"
    selection = [
        f"service == '{service}' && {message}",
        f"{path} || {message}",
        f"(http.path startsWith '/api/' && {message}) || (http.status >= 500 && {path})",
        f"msg containsCI 'the' && {message} && http.method in ['GET', 'POST']",
    ][rule // 4 % 4]
    return f"({selection}) && not (level == 'debug' || http.path contains '/{word((rule, 3))}/')"


def on_text(verb: str) -> Kind:
    return Kind(verb, shapes.logs, lambda n: f"msg {verb} '{phrase(n)}'", lambda n: f"msg {verb} '{word(n)}'")


KINDS = [
    Kind("equalities", shapes.flat, lambda n: f"sku == 'K-{n}'", lambda n: f"sku == 'L-{n}'"),
    Kind(
        "a wide and a narrow range",
        shapes.flat,
        lambda n: f"region == 'emea', id > {5001 + n}, price < {(n + 1) / 2}",
        lambda n: f"region == 'emea', id > {5001 + n}, price < {-n}",
    ),
    Kind(
        "two opposed ranges",
        shapes.flat,
        lambda n: f"price > {990 + n}, qty < 10",
        lambda n: f"price > {n / 10}, qty > {20 - n / RULES * 0.9:.5f}" if n % 2 else f"price < {-n}, qty < {n}",
    ),
    Kind("three ranges", shapes.flat, lambda n: f"price in [{n}..{n + 1}), id in [0..1e9], qty > 0, qty < 20", box),
    Kind(
        "$vals",
        shapes.flat,
        lambda n: f"sku == sku{n}, price > least",
        lambda n: f"sku == sku{n}, price > least",
        lambda n: f"$val sku{n} = '{'K' if n < 10 else 'L'}-{n}'" + ("" if n else "\n$val least = 100"),
    ),
    Kind(
        "|| of equalities",
        shapes.flat,
        lambda n: f"sku == 'K-{n}' || user == 'user{n}'",
        lambda n: f"sku == 'L-{n}' || user == 'admin{n}'",
    ),
    Kind("in", shapes.flat, lambda n: f"sku in ['K-{n}', 'K-1{n}']", lambda n: f"sku in ['L-{n}', 'M-{n}']"),
    Kind("equalsCI", shapes.flat, lambda n: f"sku equalsCI 'k-{n}'", lambda n: f"sku equalsCI 'l-{n}'"),
    *map(on_text, ["contains", "containsCI", "startsWith", "startsWithCI", "endsWith", "endsWithCI"]),
    Kind(
        "contains in long text",
        shapes.events,
        lambda n: f"this.payload.body contains '{phrase(n)} the'",
        lambda n: f"this.payload.body contains '{word(n)}'",
    ),
    Kind("Sigma's forms", shapes.logs, lambda n: detection(n, phrase(n)), lambda n: detection(n, word(n))),
]


def growth(bench: Bench, kind: Kind) -> None:
    def spec(count: int) -> Path:
        conditions = (kind.matching(rule) if rule < 10 else kind.idle(rule) for rule in range(count))
        rules = (f"$when event ({condition}) => hit.rule (rule = {n})" for n, condition in enumerate(conditions))
        name = "".join(letter if letter.isalnum() else "-" for letter in kind.name)
        return lines(bench, f"{count}-{name}.spec", [*filter(None, map(kind.vals, range(count))), *rules])

    if bench.wants(title := f"stream, 10 and 10,000 rules with {kind.name}"):
        few = stream(bench, "10 rules", spec(10), kind.shape)
        many = stream(bench, "10,000 rules", spec(RULES), kind.shape)
        bench.compare(title, few, [many], count_records(bench, kind.shape), "records")
    if kind is KINDS[-1] and bench.wants(title := f"stream, starting with 10,000 rules with {kind.name}"):
        bench.compare(title, command("verdict", [bench.verdict, "stream", "-s", spec(RULES)]), [], RULES, "rules")


def run(bench: Bench) -> None:
    # One field each, since quamina 0.7 panics where thousands of patterns share the value of another.
    by_user = [{"user": f"user{40 * rule}"} for rule in range(RULES)]
    by_sku = [{"sku": f"K-{rule}"} for rule in range(RULES)]
    equalities(bench, "stream, 10,000 equality rules, one record in 40 matches", "by-user", by_user)
    equalities(bench, "stream, 10,000 equality rules, every record matches", "by-sku", by_sku)
    ranges(bench, "stream, rules with ranges, one record in 100 matches")
    for kind in KINDS:
        growth(bench, kind)
    if bench.wants(title := "stream, starting with 10,000 rules"):
        spec = lines(bench, "by-user.spec", spec_lines(tests(by_user)))
        bench.compare(title, command("verdict", [bench.verdict, "stream", "-s", spec]), [], RULES, "rules")
