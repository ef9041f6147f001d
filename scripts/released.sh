#!/usr/bin/env bash
# Builds and tests the examples and the docs' code of the first release, unchanged, against today's crates.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

release=c161ca7
work=$scratch/released
rm -rf "$work"
mkdir "$work"
cd "$root"
cp -a Cargo.toml Cargo.lock LICENSE pi-core pi-macros pi-extensions pi-cli tests benches "$work"
git archive "$release" README.md docs examples | tar --extract --touch --directory "$work"

cd "$work"
export CARGO_TARGET_DIR=$target
cargo test --workspace --lib --bins
# The suite's module `docs` is the code of the pages beside it.
cargo test --workspace --test suite docs::
