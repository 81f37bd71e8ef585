"""`fmt --check` on more and more files, and on one file that grows. Its rate should hold."""

from functools import partial
from pathlib import Path

from harness import Bench, command

RULES_IN_A_FILE = 10


def rule(number: int) -> str:
    """A rule and a table that are out of style, so that each is formatted, parsed again and compared."""
    return (
        f"Rule {number} prices an order.\n\n"
        f"$table fee{number}(total:Number):(fee)\n|total|fee|\n|-|-|\n|< {number}|4.9|\n|>= {number}|0|\n\n"
        f"$when order.price{number}(total>0,plan?='free') // why\n"
        f"=>(payload=if plan=='pro' then total*90% else total+fee{number}(total))=>mail.receipt(total,plan)\n\n"
    )


def write(folder: Path, files: int, rules: int) -> None:
    folder.mkdir(parents=True)
    for file in range(files):
        (folder / f"{file}.spec").write_text("".join(rule(file * rules + number) for number in range(rules)))


def files_in_diff(diff: str) -> str:
    return str(sum(line.startswith("+++ ") for line in diff.splitlines()))


def run(bench: Bench) -> None:
    sizes = [(files, RULES_IN_A_FILE) for files in (100, 1_000, 10_000)] + [(1, 1_000), (1, 10_000)]
    for files, rules in sizes:
        if bench.wants(title := f"fmt --check on {files:,} x {rules:,} rules"):
            folder = bench.cached(f"formatting-{files}-{rules}", partial(write, files=files, rules=rules))
            ours = command("verdict", [bench.verdict, "fmt", "--check", folder], files_in_diff)
            bench.compare(title, ours, [], files * rules, "rules")
