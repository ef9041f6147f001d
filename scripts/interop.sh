#!/usr/bin/env bash
# Installs upstream Pi, passes a session back and forth with it, has its RpcClient drive our binary, and has it call a
# tool that we serve. The official TypeScript client of ACP drives the binary as an editor would.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

install_upstream
npm_install acp @agentclientprotocol/sdk@2.14.0
cargo build --quiet --manifest-path "$root/Cargo.toml" --workspace --bins
export UPSTREAM=$upstream OURS=$target/debug/pi MY_AGENT=$target/debug/my-agent ACP=$scratch/acp/
node --test --test-timeout 120000 "$root"/scripts/interop/*.test.mjs
