#!/usr/bin/env bash
# Installs upstream Pi, passes a session back and forth with it, and has its RpcClient drive our binary.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

install_upstream
cargo build --quiet --manifest-path "$root/Cargo.toml" --workspace --bins
UPSTREAM=$upstream OURS=$target/debug/pi node --test --test-timeout 120000 "$root"/scripts/interop/*.test.mjs
