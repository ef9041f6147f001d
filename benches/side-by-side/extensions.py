"""Times a start and a reload with one single-file extension, beside upstream's and beside cargo's own work.

usage: extensions.py OURS UPSTREAM [--runs N]
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from compare import measure
from world import World

RUST = 'pi::extension!("mine");\n/// Version NUMBER.\n#[pi::command]\nfn mine(_: String) {}\n'
TYPESCRIPT = 'export default (pi) => pi.registerCommand("mine", { description: "Version NUMBER.", handler() {} });\n'
Figure = Callable[[], float]


def ask(agent: subprocess.Popen[bytes], **request: str) -> bytes:
    assert agent.stdin and agent.stdout
    agent.stdin.write(json.dumps(request).encode() + b"\n")
    agent.stdin.flush()
    return next(line for line in agent.stdout if b'"type":"response"' in line)


def allow_cargo(world: World, cache: Path) -> None:
    places = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup"}
    world.env |= {name: os.environ.get(name, str(Path.home() / place)) for name, place in places.items()}
    world.env["PI_CACHE_DIR"] = str(cache)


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

    @contextmanager
    def agent(self, *args: str) -> Iterator[subprocess.Popen[bytes]]:
        """An agent over RPC that has answered once."""
        w, pipe = self.world, subprocess.PIPE
        command = w.command("--mode", "rpc", *args)
        with subprocess.Popen(command, cwd=w.cwd, env=w.env, stdin=pipe, stdout=pipe) as agent:
            ask(agent, type="get_state")
            yield agent

    def is_in_force(self, agent: subprocess.Popen[bytes]) -> bool:
        return f"Version {self.version}.".encode() in ask(agent, type="get_commands")

    def reload(self, command: str) -> float:
        """From saving an edit until the agent answers with the changed command."""
        with self.agent() as agent:
            started = time.perf_counter()
            self.edit()
            ask(agent, type="prompt", message=command)
            assert self.is_in_force(agent)
            return (time.perf_counter() - started) * 1e3

    def watch(self) -> float:
        """With `--watch`, from the end of an edit's build until the agent answers with the changed command."""
        with self.agent("--watch") as agent:
            self.edit()
            while not self.is_in_force(agent):
                time.sleep(0.005)
            answered = time.time()
        (binary,) = self.build_folder().glob("bin/*/pi")
        return (answered - binary.stat().st_mtime) * 1e3

    def build_folder(self) -> Path:
        stamps = Path(self.world.env["PI_CACHE_DIR"]).glob("pi-rust/versions/*/builds/*/stamps.json")
        return next(path.parent for path in stamps if str(self.world.root) in path.read_text())

    def cargo(self) -> float:
        """Cargo alone, on the same edit, in the distribution that `pi` has generated."""
        cache = Path(self.world.env["PI_CACHE_DIR"], "pi-rust")
        folder = self.build_folder()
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
        allow_cargo(a, Path(os.environ.get("PI_CACHE_DIR", Path.home() / ".cache")))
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
