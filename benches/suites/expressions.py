"""Each verb, operator and function on one thread, slowest first, by what it adds to the reading of a log record."""

from dataclasses import replace

import shapes
from harness import Bench, command

TESTS = [
    *(f"msg {verb} 'order'" for verb in ("==", "<", "contains", "startsWith", "endsWith", "equalsCI", "containsCI")),
    *(f"msg {verb} 'order'" for verb in ("startsWithCI", "endsWithCI")),
    "level in ['warn', 'error']",
    "level inCI ['WARN', 'ERROR', 'FATAL', 'PANIC', 'ALERT']",
    "http.status in [500..599]",
    "msg sizeGT 40",
    "msg ~= '.*(cache|queue) miss.*'",
    "http.path ~path '/api/v1/:kind/:id'",
    "ts > '2026-03-01T01:00:00Z'",
    "ts as date > now() - 1h",
    "tags contains 'order'",
    "tags exists (x == 'order')",
    "tags all (x != 'order')",
    "user.plan is empty",
    "has(user.id)",
    "match_string(msg, '*cache*')",
    "cidr('10.0.0.' + http.status % 256, '10.0.0.0/25')",
]

VALUES = [
    *(
        f"{name}(msg)"
        for name in ("upper", "lower", "trim", "urlencode", "urldecode", "base64encode", "sha256", "len", "typeOf")
    ),
    "base64decode(base64encode(msg))",
    *(f"{name}(http.ms)" for name in ("abs", "round", "floor", "ceil", "sqrt")),
    *(f"{name}(http.ms, http.status)" for name in ("min", "max", "sum", "avg")),
    *(f"{name}(tags)" for name in ("count", "sort", "unique", "join", "first", "last", "reverse")),
    *(f"{name}(ts)" for name in ("time", "year", "month", "day", "hour", "minute", "weekday")),
    "substring(msg, 4, 12)",
    "split(msg, ' ')",
    "find(msg, 'c[a-z]+')",
    "replaceAll(msg, '[aeiou]', '_')",
    "replaceFirst(msg, '[aeiou]', '_')",
    "round(http.ms, 1)",
    "pow(http.ms, 2)",
    "http.ms * 1.19 + 3",
    "http.ms / http.status",
    "flatten([tags, tags])",
    "keys(http)",
    "values(http)",
    "reduce(tags, 0, (sum, tag) => sum + len(tag))",
    "tags map (upper(x))",
    "tags filter (x < 'm')",
    "tags flatMap ([x, x])",
    "tags indexBy (x)",
    "tags groupBy (len(x))",
    "tags sortBy (len(x))",
    "median([http.ms, http.status, 100])",
    "percentile([http.ms, http.status, 100], 95)",
    "capture(msg, 'c([a-z]+)')",
    "capture(http.path, '/(?<kind>[a-z]+)/(?<id>[0-9]+)')",
    "distance(http.status / 10, 8, 51, http.status / 5)",
    "this - 'user'",
    "this - ['user', 'tags']",
    "{service, level}",
    "{[service]: level}",
    "tags[0]",
    "msg[2..9]",
    "hour(ts, 'Europe/Lisbon')",
    "time('01/03/2026 ' + (http.status div 100), '%d/%m/%Y %H')",
    "years_between('2000-01-01', ts)",
    "months_between('2000-01-01', ts)",
    "add_months(ts, 1)",
    "date(2026, 3, http.status div 100)",
    "floor(ts, 5min)",
    "format_time(ts, '%F')",
    "fixed(http.ms, 2)",
    "version('1.2.' + http.status)",
    "ip('10.0.0.' + http.status % 256)",
    "quantity(http.status + 'Mi')",
    "duration(http.status + 'ms')",
    "codepoints(msg)",
    "iff(level == 'warn', 1, 0)",
    "user.plan ?? 'none'",
    "http.status as string",
    '"${service}: ${http.status}"',
    "{service: service, status: http.status}",
    "uuid()",
]


def run(bench: Bench) -> None:
    if not bench.wants(title := "expressions, in nanoseconds for each record beyond reading it"):
        return
    path = shapes.as_ndjson(replace(bench, megabytes=bench.megabytes // 10), shapes.logs)
    records = path.read_bytes().count(b"\n")

    def nanoseconds(rule: str) -> float:
        [best] = bench.best([command("verdict", [bench.verdict, "filter", "-c", "-j", "1", rule, path])], bench.runs)
        if not (best and best.answer.isdigit()):
            raise SystemExit(f"error: `{rule}` gave no count")
        return best.seconds / records * 1e9

    reading = nanoseconds("true")
    rules = {rule: rule for rule in TESTS} | {value: f"({value}) is defined" for value in VALUES}
    costs = {name: nanoseconds(rule) - reading for name, rule in rules.items()}
    print(f"\n{title}, which takes {reading:.0f}")
    for name in sorted(costs, key=lambda name: -costs[name]):
        print(f"  {costs[name]:>6.0f}  {name}")
