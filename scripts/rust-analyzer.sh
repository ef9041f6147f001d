#!/usr/bin/env bash
# Asks the real rust-analyzer for completion, hover and definitions inside annotated functions, in a scaffolded crate
# and in a single-file extension. Without one in $RUST_ANALYZER, it unpacks Debian's.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

if [ -z "${RUST_ANALYZER:-}" ]; then
    debian_install rust-analyzer rust-web-analyzer
    debian=$scratch/rust-analyzer
    conda_install rust-src --no-deps rust-src=1.95
    export RUST_ANALYZER=$debian/usr/bin/rust-analyzer RUST_SRC_PATH=$scratch/rust-src/lib/rustlib/src/rust/library
    LD_LIBRARY_PATH=$(echo "$debian"/usr/lib/*-linux-gnu)
    export LD_LIBRARY_PATH
fi
cargo build --quiet --manifest-path "$root/Cargo.toml" --workspace --bins

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PI_CACHE_DIR=$scratch
"$target/debug/pi" ext new --no-prepare scaffolded
"$target/debug/pi" ext new --no-prepare .pi/extensions/single.rs

python3 "$root/scripts/rust-analyzer/ask.py" scaffolded scaffolded/src/lib.rs
python3 "$root/scripts/rust-analyzer/ask.py" .pi/extensions .pi/extensions/single.rs
