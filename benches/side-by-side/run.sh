#!/usr/bin/env bash
# Builds the release binary, installs upstream Pi, and times the two in turn. It needs Python 3 and GNU time.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../../scripts/scratch.sh"

install_upstream
export PI_CACHE_DIR=$scratch
cargo build --locked --release --manifest-path "$root/Cargo.toml" --package pi-cli
for script in compare first_input extensions builds; do
    python3 "$here/$script.py" "$target/release/pi" "$upstream/.bin/pi"
done
for script in protection broker; do
    python3 "$here/$script.py" "$target/release/pi"
done
