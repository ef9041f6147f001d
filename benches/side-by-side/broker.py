"""Measures what the sandbox costs without namespaces, where a broker looks at some system calls.

usage: broker.py OURS
"""

import ctypes
import os
import platform
import struct
import sys
from pathlib import Path
from statistics import median

from protection import Agent, git
from world import World

CALLS = 20_000
UNSHARE = {"x86_64": 272, "aarch64": 97}
PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_MODE_FILTER = 2


def deny_unshare() -> None:
    """Installs a seccomp filter for this process and all that it starts, as a container does."""
    load_number = (0x20, 0, 0, 0)
    skip_unless_unshare = (0x15, 0, 1, UNSHARE[platform.machine()])
    fail_with_eperm = (0x06, 0, 0, 0x0005_0001)
    allow = (0x06, 0, 0, 0x7FFF_0000)
    steps = [load_number, skip_unless_unshare, fail_with_eperm, allow]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    assert libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    assert libc.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0) == 0


def added_time(world: World, command: str, runs: int) -> float:
    confined = Agent(world, may_warn=True)
    free = Agent(world, "--no-sandbox")
    differences = [confined.call(command) - free.call(command) for _ in range(runs)]
    confined.close()
    free.close()
    return median(differences)


def main() -> None:
    deny_unshare()
    # A home in a temporary folder would be writable.
    with World(os.path.abspath(sys.argv[1]), Path.home()) as world:
        git(world, "init")
        for name in (".ssh/id_ed25519", ".aws/credentials", ".netrc", "project/.pi/notes"):
            world.file(f"../{name}", "")
        for place, folder in (("a project", world.cwd), ("the home folder", world.root)):
            world.cwd = folder
            world.file("file", "")
            print(f"a command in {place}: {added_time(world, 'true', 150):+.1f} ms")
            for name, call in (("chmod", "os.chmod('file', 0o644)"), ("open", "os.close(os.open('file', 0))")):
                world.file("loop.py", f"import os\nfor _ in range({CALLS}): {call}\n")
                microseconds = added_time(world, f"{sys.executable} loop.py", 5) * 1e3 / CALLS
                print(f"  each {name}: {microseconds:+.0f} µs")


if __name__ == "__main__":
    main()
