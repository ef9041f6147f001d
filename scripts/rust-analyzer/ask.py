"""Checks rust-analyzer's answers about a file that `pi ext new` has made.

usage: ask.py FOLDER FILE
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

CONTENT_MODIFIED = -32801


class Editor:
    """A client of the language server, with one open file."""

    def __init__(self, server: subprocess.Popen[bytes], folder: Path, file: Path) -> None:
        assert server.stdin and server.stdout
        self.input, self.output = server.stdin, server.stdout
        self.uri, self.text, self.serial = file.as_uri(), file.read_text(encoding="utf-8"), 0
        capabilities = {"experimental": {"serverStatusNotification": True}}
        options = {"checkOnSave": False, "cachePriming": {"enable": False}}
        self.request("initialize", rootUri=folder.as_uri(), capabilities=capabilities, initializationOptions=options)
        self.notify("initialized")
        document = {"uri": self.uri, "languageId": "rust", "version": 0, "text": self.text}
        self.notify("textDocument/didOpen", textDocument=document)
        while not (status := self.receive().get("params") or {}).get("quiescent"):
            pass
        assert status["health"] == "ok", status

    def send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.input.flush()

    def receive(self) -> Any:
        length = int(self.output.readline().split(b":")[1])
        self.output.readline()
        return json.loads(self.output.read(length))

    def notify(self, method: str, **params: Any) -> None:
        self.send(method=method, params=params)

    def request(self, method: str, **params: Any) -> Any:
        while True:
            self.serial += 1
            self.send(id=self.serial, method=method, params=params)
            while "method" in (response := self.receive()) or response["id"] != self.serial:
                pass
            if response.get("error", {}).get("code") != CONTENT_MODIFIED:
                return response["result"]
            time.sleep(0.1)

    def ask(self, question: str, old: str, new: str) -> str:
        """Puts `new` in place of `old`, and gives the JSON of the answer at the bar in it."""
        assert old in self.text, old
        before, after = self.text.replace(old, new, 1).split("¦")
        document = {"uri": self.uri, "version": self.serial}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=[{"text": before + after}])
        position = {"line": before.count("\n"), "character": len(before.rsplit("\n", 1)[1])}
        return json.dumps(self.request(f"textDocument/{question}", textDocument={"uri": self.uri}, position=position))


TOOL, COMMAND, HANDLER = "*count.lock() += 1;", "ctx.ui()", "match params.name"
CASES = [
    ("completion", TOOL, "params.¦", '"label": "name"'),
    ("completion", TOOL, "let broken = ; if count.lo¦", '"label": "lock'),
    ("completion", COMMAND, f"ctx.¦\n{COMMAND}", '"label": "new_session'),
    ("completion", HANDLER, f"let verdict = Verdict::¦\n{HANDLER}", '"label": "Allow"'),
    ("hover", ".notify(", ".not¦ify(", "Tells the user something"),
    ("hover", TOOL, "params.na¦me; let half =", "Who to greet"),
    ("definition", COMMAND, "ctx.u¦i()", "pi-core/src/engine/context/mod.rs"),
    ("definition", TOOL, "count.lo¦ck(); let half =", "pi-core/src/engine/extract/mod.rs"),
]


def main(folder: Path, file: Path) -> None:
    pipe = subprocess.PIPE
    with subprocess.Popen([os.environ["RUST_ANALYZER"]], stdin=pipe, stdout=pipe) as server:
        try:
            editor = Editor(server, folder, file)
            for question, old, new, expected in CASES:
                answer = editor.ask(question, old, new)
                assert expected in answer, f"{question} in {new!r} gave {answer[:500]}"
        finally:
            server.kill()
    print(f"{file.name}: {len(CASES)} answers are right")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
