"""`lsp`, from an edit to its diagnostics, with the rules in one file and in many."""

import json
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import Bench, Contestant, Run

# Each is the number of rules, and of the files that hold them.
SIZES = [(200, 1), (200, 20), (5_000, 1), (5_000, 500)]
EDITS = 21
STORY = '$send order0.price (total = 500, plan = "pro")\n$expect (payload == 499)\n'


def rule(number: int) -> str:
    return (
        f'$when order{number // 10}.price (total >= {100 + number % 10}, plan == "pro")\n'
        f"=> (payload = total - abs({1 + number // 10 % 30}))\n"
        f'=> $if (total > 1000) audit.note (rule = {number}, text = "${{plan}} is large")\n\n'
    )


def write_project(rules: int, files: int, folder: Path) -> None:
    (folder / "specs").mkdir(parents=True)
    (folder / "stories").mkdir()
    (folder / "stories" / "price.story").write_text(STORY)
    each = rules // files
    for file in range(files):
        (folder / "specs" / f"{file}.spec").write_text("".join(map(rule, range(file * each, (file + 1) * each))))


class Editor:
    def __init__(self, server: subprocess.Popen[bytes]) -> None:
        assert server.stdin and server.stdout
        self.input = server.stdin
        self.output = server.stdout

    def send(self, method: str, params: object, **more: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def messages(self) -> Iterator[Any]:
        while header := self.output.readline():
            self.output.readline()
            yield json.loads(self.output.read(int(header.split(b":")[1])))

    def open(self, file: Path, typed: str = "") -> None:
        document = {"uri": file.as_uri(), "languageId": "verdict", "version": 0, "text": file.read_text() + typed}
        self.send("textDocument/didOpen", {"textDocument": document})

    def errors(self, file: Path, version: int) -> int:
        """Waits for the diagnostics of a version."""
        for message in self.messages():
            params = message.get("params", {})
            if (params.get("uri"), params.get("version")) == (file.as_uri(), version):
                return sum(own["severity"] == 1 for own in params["diagnostics"])
        raise EOFError("the server has stopped")


def edit(verdict: Path, project: Path) -> Run:
    """The median of edits that misspell a function and mend it, in turn, with a story open too."""
    spec = max((project / "specs").rglob("*.spec"), key=lambda path: (path.stat().st_size, path))
    typed = "\n$when typed.rule (total) => (payload = abs(total))\n"
    line = spec.read_text().count("\n") + 1
    column = typed.index("abs") - 1
    place = {"start": {"line": line, "character": column}, "end": {"line": line, "character": column + 3}}
    with subprocess.Popen([verdict, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=project) as server:
        editor = Editor(server)
        editor.send("initialize", {"capabilities": {}, "rootUri": project.as_uri()}, id=1)
        editor.open(min((project / "stories").rglob("*.story")))
        editor.open(spec, typed)
        editor.errors(spec, 0)
        seconds = []
        errors = 0
        for version in range(1, EDITS + 1):
            # Typing leaves time between letters, in which the slower findings may have started.
            time.sleep(0.05 if version % 4 else 0.2)
            change = {"range": place, "text": "asb" if version % 2 else "abs"}
            document = {"uri": spec.as_uri(), "version": version}
            start = time.perf_counter()
            editor.send("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})
            errors += editor.errors(spec, version)
            seconds.append(time.perf_counter() - start)
        editor.send("exit", None)
        server.communicate()
    return Run(sorted(seconds)[EDITS // 2], f"{errors} errors, slowest {max(seconds) * 1000:.0f} ms")


def run(bench: Bench) -> None:
    for rules, files in SIZES:
        title = f"lsp: an edit to its diagnostics, {rules:,} rules in {files} file{'s' if files > 1 else ''}"
        if bench.wants(title):
            project = bench.cached(f"editing-{rules}-{files}", partial(write_project, rules, files)).resolve()
            ours = Contestant("verdict", partial(edit, bench.verdict, project))
            bench.compare(title, ours, [], rules, "rules", runs=1)
