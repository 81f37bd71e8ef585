"""The share of mutants that `test --suggest` kills or proves equivalent, with no story to start from, and its time."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import ROOT, Bench, command

TARGET = 0.9


@dataclass(frozen=True)
class Share:
    killed: int
    equivalent: int
    surviving: int

    @property
    def total(self) -> int:
        return self.killed + self.equivalent + self.surviving

    @property
    def settled(self) -> float:
        return 1 - self.surviving / max(self.total, 1)

    def __str__(self) -> str:
        return f"{self.settled:.1%}: {self.killed} killed, {self.equivalent} equivalent, {self.surviving} left"


def specs() -> list[Path]:
    """The solver does not follow events over time, so the specs that have patterns or EPL are left out."""
    every = sorted((ROOT / "specs").glob("*.spec")) + sorted((ROOT / "benches" / "specs").glob("*.spec"))
    return [spec for spec in every if not any(mark in spec.read_text() for mark in ("$pattern", "$epl"))]


def arguments(verdict: Path, spec: Path, folder: Path) -> list[str | Path]:
    """The folder is named too, so that no other story is run."""
    return [verdict, "test", folder, "-s", spec, "--strict", "--suggest", folder / "all.story", "--format", "json"]


def share_in(report: str) -> Share:
    """The report is that of a run with the story that was written, so its kills are real."""
    mutation = json.loads(report)["mutation"]
    surviving = len(mutation["survivors"])
    return Share(mutation["tried"] - surviving, len(mutation["equivalent"]), surviving)


def empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def measure(verdict: Path) -> Share:
    """Prints the share of each spec, and gives that of all."""
    shares = []
    for spec in specs():
        with tempfile.TemporaryDirectory() as folder:
            ran = subprocess.run(arguments(verdict, spec, Path(folder)), capture_output=True, text=True, check=False)
        shares.append(share_in(ran.stdout))
        print(f"  {spec.stem:<14}{shares[-1]}", flush=True)
    return Share(
        sum(share.killed for share in shares),
        sum(share.equivalent for share in shares),
        sum(share.surviving for share in shares),
    )


def run(bench: Bench) -> None:
    if bench.wants(title := "the mutants that suggestions settle"):
        print(f"\n{title}")
        overall = measure(bench.verdict)
        print(f"  {'all':<14}{overall}; the target is {TARGET:.0%}")

    if bench.wants(title := "suggest a story for the loans"):
        folder = bench.folder / "suggested"
        argv = arguments(bench.verdict, ROOT / "benches" / "specs" / "loans.spec", folder)
        ours = command("verdict", argv, lambda report: str(share_in(report)), prepare=partial(empty, folder))
        bench.compare(title, ours, [], 1, "specs")
