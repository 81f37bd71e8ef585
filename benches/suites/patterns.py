"""`match` beside Flink's MATCH_RECOGNIZE, and alone on other patterns and sizes."""

import importlib.util
import random
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from harness import ROOT, Bench, Contestant, Run, command, self_timed
from suites.rules import streaming

EVENTS = 2_000_000
START_MS = 1_767_225_600_000

# Flink's window leaves out its last instant. No two quotes are this far apart, so that makes no difference.
DIPS = """
    SEQ(quote a, quote+ b[], quote c)
    WHERE partition_contiguity {
        [symbol] and a.volume > 500 and b[1].price < a.price and b[i].price < b[i-1].price
        and c.price > b[b.LEN].price }
    WITHIN 45005 ms AFTER MATCH SKIP PAST LAST
    RETURN {symbol: c.symbol, top: a.price, bottom: b[-1].price, turned: c.ts}"""

RALLIES = """
    SEQ(quote+ a[], quote b)
    WHERE [symbol] and a[1].volume > 950 and a[i].price > avg(a[..i-1].price) and b.volume < 5% * a[a.LEN].volume
    WITHIN 2 minutes"""

GUESSED = """
    SEQ(login.failed{5,} f[], login.ok s) WHERE [user] WITHIN 10 minutes AFTER MATCH SKIP PAST LAST RETURN f.LEN"""

SPRAYED = """
    SEQ(login.failed+ f[]) WHERE [user] and count(unique(f.ip)) >= 5
    WITHIN 10 minutes AFTER MATCH SKIP PAST LAST RETURN f.LEN"""

UNLOCKED = """
    SEQ(login.failed{5,} f[], ~(account.locked l)) WHERE [user] WITHIN 10 minutes SUPPRESS 1 hour RETURN f.LEN"""

FIVE_THEN_OK = "SEQ(login.failed{5} f[], login.ok s) WHERE [user] WITHIN 10 minutes SUPPRESS 1 hour RETURN s.ts"

UNREPEATED = "SEQ(placed o, ~(placed again)) WHERE [id] WITHIN {} RETURN o.id"

JOINED = {
    "a key": "SEQ(placed o, paid p) WHERE [id] WITHIN 1 hour RETURN o.id",
    "equal fields": "SEQ(placed o, paid p) WHERE p.id == o.id WITHIN 1 hour RETURN o.id",
}


def quotes(bench: Bench, count: int) -> Path:
    """A random walk for each of 1,000 symbols, a quote every 10 ms."""

    def make(path: Path) -> None:
        rng, cents = random.Random("quotes"), [100_000] * 1000
        with path.open("w") as file:
            for index in range(count):
                symbol = rng.randrange(len(cents))
                cents[symbol] += rng.randrange(-50, 51)
                file.write(
                    f'{{"type":"quote","symbol":"S{symbol}","price":{cents[symbol] / 100:.2f},'
                    f'"volume":{rng.randrange(1000)},"venue":"XLIS","ts":{START_MS + 10 * index}}}\n'
                )

    return bench.cached(f"{count}-quotes.ndjson", make)


def orders(bench: Bench, count: int) -> Path:
    """Each key appears once, a millisecond after the last."""

    def make(path: Path) -> None:
        with path.open("w") as file:
            file.writelines(f'{{"type":"placed","id":"order-{n}","ts":{START_MS + n}}}\n' for n in range(count))

    return bench.cached(f"{count}-orders.ndjson", make)


def payments(bench: Bench, count: int) -> Path:
    """Orders a millisecond apart, and then a payment for each."""

    def make(path: Path) -> None:
        with path.open("w") as file:
            for n in range(count):
                kind = "placed" if n < count // 2 else "paid"
                file.write(f'{{"type":"{kind}","id":"order-{n % (count // 2)}","ts":{START_MS + n}}}\n')

    return bench.cached(f"{count}-payments.ndjson", make)


def failures(bench: Bench, count: int) -> Path:
    """One user's failed logins a millisecond apart, of which the last has a fifth address, and then a success."""

    def make(path: Path) -> None:
        with path.open("w") as file:
            for n in range(count):
                host = n % 4 if n < count - 1 else 4
                file.write(f'{{"type":"login.failed","user":"ann","ip":"203.0.113.{host}","ts":{START_MS + n}}}\n')
            file.write(f'{{"type":"login.ok","user":"ann","ts":{START_MS + count}}}\n')

    return bench.cached(f"{count}-failures.ndjson", make)


def attempts(bench: Bench, count: int) -> Path:
    """One user's logins a millisecond apart, of which every second one fails."""

    def make(path: Path) -> None:
        with path.open("w") as file:
            for n in range(count):
                file.write(f'{{"type":"login.{"ok" if n % 2 else "failed"}","user":"ann","ts":{START_MS + n}}}\n')

    return bench.cached(f"{count}-attempts.ndjson", make)


def flink(bench: Bench, path: Path) -> Contestant:
    """Needs a JDK, and the jars of the Python package apache-flink-libraries."""
    package = importlib.util.find_spec("pyflink")
    if not (package and package.submodule_search_locations and shutil.which("javac")):
        return Contestant("Flink", None)
    jars = Path(next(iter(package.submodule_search_locations))) / "lib" / "*"
    timed = self_timed("Flink", ["java", "-cp", f"{jars}:{bench.folder}", "Dips", path])

    def run() -> Run:
        subprocess.run(["javac", "-cp", jars, "-d", bench.folder, ROOT / "benches" / "flink" / "Dips.java"], check=True)
        assert timed.run
        return timed.run()

    return Contestant("Flink", run)


def watches(bench: Bench, count: int) -> Contestant:
    """Patterns that each start on the quotes of one symbol. Only the first ten symbols are ever quoted."""
    patterns = (
        f"$pattern quote.rose\n  SEQ(quote a, quote b) WHERE [symbol] and a.symbol == '{'S' if n < 10 else 'T'}{n}'"
        " and b.price > a.price WITHIN 1 minute RETURN {symbol: b.symbol}\n"
        for n in range(count)
    )
    spec = bench.cached(f"{count}-patterns.spec", lambda path: path.write_text("".join(patterns)))
    return streaming(bench, f"{count:,} patterns", ["-s", spec, "--time", "ts"], quotes(bench, EVENTS))


def run(bench: Bench) -> None:
    def match(pattern: str, path: Path) -> Contestant:
        argv: list[str | Path] = [bench.verdict, "match", pattern, "--time", "ts", "--drain", path]
        return command("verdict", argv, answer=lambda output: str(output.count("\n")))

    if bench.wants(title := "match, three steps with a list, 2 million events"):
        path = quotes(bench, EVENTS)
        bench.compare(title, match(DIPS, path), [flink(bench, path)], EVENTS, "events")
    for count in (EVENTS // 10, EVENTS):
        if bench.wants(title := f"match, a running average and whole events as output, {count:,} events"):
            bench.compare(title, match(RALLIES, quotes(bench, count)), [], count, "events")
    for count, window in [(100_000, "1 second"), (1_000_000, "1 second"), (100_000, "1 hour"), (1_000_000, "1 hour")]:
        if bench.wants(title := f"match, {count:,} keys that each appear once, open for {window}"):
            bench.compare(title, match(UNREPEATED.format(window), orders(bench, count)), [], count, "events")
    for count in (100_000, 200_000):
        for name, pattern in [("a list", GUESSED), ("a count of distinct values", SPRAYED)]:
            if bench.wants(title := f"match, {name} over {count:,} failed logins in one window"):
                bench.compare(title, match(pattern, failures(bench, count)), [], count, "events")
        if bench.wants(title := f"match, a list and a trailing negation over {count:,} failed logins in one window"):
            bench.compare(title, match(UNLOCKED, failures(bench, count)), [], count, "events")
        if bench.wants(title := f"match, a list of five over {count:,} failures and successes in one window"):
            bench.compare(title, match(FIVE_THEN_OK, attempts(bench, count)), [], count, "events")
        if bench.wants(title := f"match, {count:,} orders and payments in one window, by a key and by equal fields"):
            keyed, joined = (
                replace(match(pattern, payments(bench, count)), name=name) for name, pattern in JOINED.items()
            )
            bench.compare(title, keyed, [joined], count, "events")
    if bench.wants(title := "stream, 10 and 10,000 patterns, without their start"):
        bench.compare(title, watches(bench, 10), [watches(bench, 10_000)], EVENTS, "events")
