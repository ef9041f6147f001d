"""Times two Pi-compatible binaries from their start until the terminal UI shows what is typed.

usage: first_input.py OURS UPSTREAM [--runs N]

A letter is typed as soon as the program has put the terminal in raw mode. The clock stops when the program has drawn
both that letter and the model's name, so a screen that takes keys before it has a session does not count as ready.
The second row opens a session of 50 MB, and waits for its last message in place of the name.
"""

import argparse
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from statistics import median

from compare import resume
from world import World


def measure(w: World, arguments: list[str], awaited: bytes) -> float:
    terminal, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
    command = [w.binary, "--provider", "mock", "--model", "xyzzy", *arguments]
    started, seen, has_typed = time.perf_counter(), b"", False
    child = subprocess.Popen(
        command, cwd=w.cwd, env=w.env, stdin=device, stdout=device, stderr=device, start_new_session=True
    )
    try:
        while not ("ж".encode() in seen and awaited in seen):
            assert child.poll() is None and time.perf_counter() < started + 30, seen[-500:]
            if select.select([terminal], [], [], 0.001)[0]:
                seen += os.read(terminal, 1 << 16)
            if not has_typed and not termios.tcgetattr(terminal)[3] & termios.ICANON:
                has_typed = os.write(terminal, "ж".encode()) > 0
        return (time.perf_counter() - started) * 1e3
    finally:
        child.kill()
        child.wait()
        os.close(terminal)
        os.close(device)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("ours", type=os.path.abspath)
    parser.add_argument("upstream", type=os.path.abspath)
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    with World(args.ours) as a, World(args.upstream) as b:
        for w in (a, b):
            w.use(id="xyzzy")
            resume(10_000)(w)
        for name, arguments, awaited in (
            ("first-input", [], b"xyzzy"),
            ("show-50mb", ["--session", "long.jsonl"], b"9999"),
        ):
            pairs = [(measure(a, arguments, awaited), measure(b, arguments, awaited)) for _ in range(args.runs + 1)][1:]
            ours, upstream = (median(pair[side] for pair in pairs) for side in (0, 1))
            print(f"{name:14} wall_ms {ours:7.1f} vs {upstream:7.1f} ({upstream / ours:5.1f}x)")


if __name__ == "__main__":
    main()
