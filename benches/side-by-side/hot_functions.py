"""Prints the linker script that puts the functions of an ordinary run next to each other.

usage: hot_functions.py BINARY >pi-cli/hot-functions.ld

BINARY is a release build with symbols (CARGO_PROFILE_RELEASE_STRIP=false). Needs valgrind and nm.

Linux maps 64 KB around each page that a program touches, so scattered functions cost far more memory than their size.
Each pattern is the shortest start of a name that brings little cold code with it. Most therefore name a whole module,
and go on matching when its functions change.
"""

import bisect
import itertools
import os
import re
import subprocess
import sys

from compare import WORKLOADS
from world import World

PROFILED = ["one-prompt-tls", "turns-30", "anthropic-100k", "responses-100k", "google-100k", "stream-10k", "resume-5mb"]
MAX_COLD_BYTES = 8000
HASH = re.compile(r"17h[0-9a-f]{16}E.*")


def functions_that_run(binary: str, workload: str) -> set[str]:
    with World(binary) as w:
        job = WORKLOADS[workload](w)
        w.model.script = list(job.script)
        profile = w.root / "profile"
        command = ["valgrind", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile}.%p"]
        subprocess.run(
            [*command, *w.command(*job.args)], cwd=w.cwd, env=w.env, input=b"", capture_output=True, check=True
        )
        text = "".join(path.read_text() for path in w.root.glob("profile.*"))
        return set(re.findall(r"^c?fn=\(\d+\) ([^'\n]+)", text, re.MULTILINE))


def function_sizes(binary: str) -> dict[str, int]:
    listing = subprocess.check_output(["nm", "--size-sort", binary], text=True)
    rows = (line.split() for line in listing.splitlines())
    return {name: int(size, 16) for size, kind, name in rows if kind in "tT"}


def prefixes(hot: set[str], sizes: dict[str, int]) -> list[str]:
    cold = sorted(sizes.keys() - hot)
    totals = [0, *itertools.accumulate(sizes[name] for name in cold)]

    def cold_bytes(prefix: str) -> int:
        return totals[bisect.bisect(cold, prefix + "~")] - totals[bisect.bisect(cold, prefix)]

    found = set()
    for name in hot & sizes.keys():
        stem = HASH.sub("", name)
        starts = (stem[:length] for length in range(1, len(stem)))
        found.add(next((start for start in starts if cold_bytes(start) <= MAX_COLD_BYTES), stem))
    return sorted(found)


def main() -> None:
    binary = os.path.abspath(sys.argv[1])
    hot = set().union(*(functions_that_run(binary, workload) for workload in PROFILED))
    print("/* Made by benches/side-by-side/hot_functions.py. A stale list only costs some memory. */")
    print("SECTIONS { .text.hot : { *(")
    for prefix in prefixes(hot, function_sizes(binary)):
        print(f".text.{prefix}*")
    print(") } } INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
