"""Measures what the sandbox adds to a command, and what a snapshot costs beside `git status`.

usage: protection.py OURS [--runs N] [--files N]
"""

import argparse
import json
import os
import subprocess
import time
from statistics import median

from world import World

FILES_PER_FOLDER = 25


class Agent:
    """An agent in RPC mode, whose stand-in model runs the command that it is sent."""

    def __init__(self, world: World, *flags: str, may_warn: bool = False) -> None:
        self.may_warn = may_warn
        command = [world.binary, "--model", "offline", "--mode", "rpc", *flags]
        self.process = subprocess.Popen(
            command, cwd=world.cwd, env=world.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def call(self, command: str) -> float:
        """The milliseconds from the start of the call, before its gates, to its result."""
        assert self.process.stdin and self.process.stdout
        prompt = {"type": "prompt", "message": f"bash {json.dumps({'command': command})}"}
        print(json.dumps(prompt), file=self.process.stdin, flush=True)
        times = {}
        for line in self.process.stdout:
            event = json.loads(line)
            times[event["type"]] = time.perf_counter()
            assert not event.get("isError"), event
            assert self.may_warn or event.get("notifyType") != "warning", event
            if event["type"] == "agent_settled":
                break
        return (times["tool_execution_end"] - times["tool_execution_start"]) * 1e3

    def close(self) -> None:
        self.process.communicate()


def git(world: World, *arguments: str) -> float:
    started = time.perf_counter()
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *identity, *arguments], cwd=world.cwd, env=world.env, check=True, capture_output=True)
    return (time.perf_counter() - started) * 1e3


def measure_sandbox(binary: str, runs: int) -> None:
    with World(binary) as world:
        git(world, "init")
        for name in (".ssh/id_ed25519", ".aws/credentials", ".netrc", "project/.pi/notes", ".npm/x", ".cache/pip/x"):
            world.file(f"../{name}", "")
        for name, flags in (("a command", []), ("a command in plan mode", ["--plan"])):
            confined, free = Agent(world, *flags), Agent(world, "--no-sandbox", *flags)
            pairs = [(confined.call("true"), free.call("true")) for _ in range(runs * 10)]
            confined.close()
            free.close()
            with_it, without = (median(pair[side] for pair in pairs) for side in (0, 1))
            print(f"{name:24} {with_it:6.1f} ms, {without:6.1f} without the sandbox ({with_it - without:+.1f})")


def measure_snapshot(binary: str, runs: int, files: int) -> None:
    with World(binary) as world:
        for index in range(files):
            folder = index // FILES_PER_FOLDER
            world.file(f"src/part{folder // 50}/module{folder}/file{index}.rs", f"// {index}\n" * 100)
        git(world, "init")
        git(world, "add", "--all")
        git(world, "commit", "--message", "Add all")
        # A search reads a folder again if that has changed in the last two seconds.
        time.sleep(2)
        confined = Agent(world)
        first, second = confined.call("true"), confined.call("true")
        confined.close()
        print(f"{'the first command there':24} {first:6.1f} ms, {second:6.1f} for the second")
        recording = Agent(world, "--no-sandbox")
        print(f"{'the first snapshot':24} {recording.call('sleep 0'):6.0f} ms")
        pairs = []
        for run in range(runs):
            world.file("src/part0/module0/file0.rs", f"// {run}\n")
            # A command that only reads gets no snapshot.
            pairs.append((recording.call("sleep 0") - recording.call("true"), git(world, "status")))
        recording.close()
        snapshot, status = (median(pair[side] for pair in pairs) for side in (0, 1))
        print(f"{'a snapshot':24} {snapshot:6.1f} ms, {status:6.1f} for git status ({snapshot / status:.2f}x)")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("ours", type=os.path.abspath)
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--files", type=int, default=50_000)
    args = parser.parse_args()
    measure_sandbox(args.ours, args.runs)
    measure_snapshot(args.ours, args.runs, args.files)


if __name__ == "__main__":
    main()
