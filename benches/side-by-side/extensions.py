"""Times a start and a reload with one single-file extension, beside upstream's and beside cargo's own work.

usage: extensions.py OURS UPSTREAM [--runs N]
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from compare import measure
from world import World

RUST = 'pi::extension!("mine");\n/// Version NUMBER.\n#[pi::command]\nfn mine(_: String) {}\n'
TYPESCRIPT = 'export default (pi) => pi.registerCommand("mine", { description: "Version NUMBER.", handler() {} });\n'
Figure = Callable[[], float]


class Extended:
    """A world with an extension that can be edited."""

    def __init__(self, world: World, name: str, source: str) -> None:
        self.world, self.name, self.source, self.version = world, name, source, 0
        self.edit()

    def edit(self) -> None:
        self.version += 1
        self.world.file(f"../agent/extensions/{self.name}", self.source.replace("NUMBER", str(self.version)))

    def start(self) -> float:
        return measure(self.world, "one-prompt")["wall_ms"]

    def reload(self, command: str) -> float:
        """From saving an edit until the agent, over RPC, answers with the changed command."""
        w, pipe = self.world, subprocess.PIPE
        with subprocess.Popen(w.command("--mode", "rpc"), cwd=w.cwd, env=w.env, stdin=pipe, stdout=pipe) as agent:

            def ask(**request: str) -> bytes:
                assert agent.stdin and agent.stdout
                agent.stdin.write(json.dumps(request).encode() + b"\n")
                agent.stdin.flush()
                return next(line for line in agent.stdout if b'"type":"response"' in line)

            ask(type="get_state")
            started = time.perf_counter()
            self.edit()
            ask(type="prompt", message=command)
            assert f"Version {self.version}.".encode() in ask(type="get_commands")
            return (time.perf_counter() - started) * 1e3

    def cargo(self) -> float:
        """Cargo alone, on the same edit, in the distribution that `pi` has generated."""
        cache = Path(self.world.env["PI_CACHE_DIR"], "pi-rust")
        stamps = cache.glob("versions/*/builds/*/stamps.json")
        folder = next(path.parent for path in stamps if str(self.world.root) in path.read_text())
        started = time.perf_counter()
        self.edit()
        command = ["cargo", "build", "--quiet", "--target-dir", str(cache / "target")]
        subprocess.run(command, cwd=folder, env=self.world.env, check=True)
        return (time.perf_counter() - started) * 1e3


def report(name: str, ours: Figure, other: Figure, runs: int) -> None:
    pairs = [(ours(), other()) for _ in range(runs + 1)][1:]
    a, b = (median(pair[side] for pair in pairs) for side in (0, 1))
    print(f"{name:26} wall_ms {a:7.1f} vs {b:7.1f} ({b / a:5.2f}x)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("ours", type=os.path.abspath)
    parser.add_argument("upstream", type=os.path.abspath)
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    with World(args.ours) as a, World(args.upstream) as b:
        places = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup", "PI_CACHE_DIR": ".cache"}
        a.env |= {name: os.environ.get(name, str(Path.home() / place)) for name, place in places.items()}
        # Over RPC, upstream reloads only through an extension's command.
        reloader = 'export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });'
        b.file("../agent/extensions/again.ts", reloader)
        ours, upstream = Extended(a, "mine.rs", RUST), Extended(b, "mine.ts", TYPESCRIPT)
        reload = partial(ours.reload, "/reload")
        report("reload, beside cargo", reload, ours.cargo, args.runs)
        report("reload, beside upstream", reload, partial(upstream.reload, "/again"), args.runs)
        a.env["PATH"] = os.defpath
        report("start, with no cargo", ours.start, upstream.start, args.runs)


if __name__ == "__main__":
    main()
