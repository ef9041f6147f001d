"""Measures what extensions cost to build, from an empty cache, and times the binary that results beside upstream.

usage: builds.py OURS UPSTREAM [--runs N]

The unit is the CPU time of a cold dev build of pi-core at the first release, which is taken from git's history.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from compare import WORKLOADS, measure
from extensions import RUST, Extended, allow_cargo
from world import World

FIRST_RELEASE = "c161ca7"
MANIFEST = """[package]
name = "web"
edition = "2024"
[dependencies]
pi-core = "0.1"
regex = "1"
reqwest = { version = "0.13", features = ["json"] }
"""
WEB = """pi::extension!("web");
/// Find the numbers in a page of JSON.
#[pi::command]
async fn numbers(url: String, ctx: pi::Context) -> pi::Result<()> {
    let page: pi::serde_json::Value = reqwest::get(url).await?.json().await?;
    ctx.ui().notify(regex::Regex::new("[0-9]+")?.find_iter(&page.to_string()).count().to_string());
    Ok(())
}
"""


def timed(command: list[str], cwd: Path, env: Mapping[str, str]) -> tuple[float, float]:
    """The wall time and the CPU time of a command with its children, in seconds."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu_before, started = cpu(), time.perf_counter()
    subprocess.run(command, cwd=cwd, env=env, check=True, capture_output=True)
    return time.perf_counter() - started, cpu() - cpu_before


def measure_unit() -> float:
    with tempfile.TemporaryDirectory() as name:
        folder, root = Path(name), Path(__file__).parents[2]
        archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=root, check=True, capture_output=True)
        subprocess.run(["tar", "--extract"], cwd=folder, input=archive.stdout, check=True)
        env = {key: value for key, value in os.environ.items() if key != "CARGO_TARGET_DIR"}
        timed(["cargo", "fetch", "--locked"], folder, env)
        return timed(["cargo", "build", "--locked", "--package", "pi-core"], folder, env)[1]


def megabytes(folder: Path) -> float:
    sizes = {path.lstat().st_ino: path.lstat().st_size for path in folder.rglob("*")}
    return sum(sizes.values()) / 1e6


def measure_builds(ours: str, cache: Path, runs: int) -> None:
    unit = measure_unit()
    print(f"{'the unit':24} cpu {unit:6.1f} s", flush=True)

    def report(name: str, world: World, *command: str, folder: str = ".") -> None:
        wall, cpu = timed(list(command), world.cwd / folder, world.env)
        print(f"{name:24} cpu {cpu:6.1f} s, {cpu / unit:4.2f} units, wall {wall:6.1f} s", flush=True)

    def our_libraries() -> dict[Path, float]:
        patterns = ("libpi-*.rlib", "libpi_cli-*.rlib", "libpi_extensions-*.rlib")
        return {path: path.stat().st_mtime for pattern in patterns for path in cache.rglob(pattern)}

    with World(ours) as first, World(ours) as second:
        for world in (first, second):
            allow_cargo(world, cache)
        Extended(first, "mine.rs", RUST)
        report("the first drop-in", first, ours, "ext", "list")
        print(f"{'the cache':24} {megabytes(cache):.0f} MB", flush=True)

        before = our_libraries()
        first.file("../agent/extensions/web/Cargo.toml", MANIFEST)
        first.file("../agent/extensions/web/src/lib.rs", WEB)
        report("adding a crate", first, ours, "ext", "list")
        print(f"{'our crates rebuilt':24} {len(our_libraries().items() - before.items())}")

        other = Extended(second, "other.rs", RUST)
        report("another project", second, ours, "ext", "list")
        timed([ours, "ext", "new", "weather"], second.cwd, second.env)
        report("a scaffold's first test", second, "cargo", "test", folder="weather")
        print(f"{'reload':24} {median(other.reload('/reload') for _ in range(runs)):.0f} ms")
        print(f"{'watch, after the build':24} {median(other.watch() for _ in range(runs)):.0f} ms", flush=True)


def compare_binary(ours: str, upstream: str, cache: Path, runs: int) -> None:
    for workload in WORKLOADS:
        with World(ours) as a, World(upstream) as b:
            allow_cargo(a, cache)
            Extended(a, "mine.rs", RUST)
            pairs = [(measure(a, workload), measure(b, workload)) for _ in range(runs + 1)][1:]
        own, other = (median(pair[side]["wall_ms"] for pair in pairs) for side in (0, 1))
        print(f"{workload:24} wall_ms {own:7.1f} vs {other:7.1f} ({other / own:5.1f}x)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("ours", type=os.path.abspath)
    parser.add_argument("upstream", type=os.path.abspath)
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        measure_builds(args.ours, Path(cache), args.runs)
        compare_binary(args.ours, args.upstream, Path(cache), args.runs)


if __name__ == "__main__":
    main()
