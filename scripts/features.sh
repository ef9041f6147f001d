#!/usr/bin/env bash
# Checks that each extension builds with its own feature alone, and the command line with none or one front end.
set -euo pipefail
cd "$(dirname "$0")/.."

features=$(python3 -c 'import tomllib
print(*tomllib.load(open("pi-extensions/Cargo.toml", "rb"))["features"]["standard"])')
for feature in "" $features; do
    cargo clippy --quiet --package pi-extensions --no-default-features --features "$feature" -- --deny warnings
done
for feature in "" acp mcp-server; do
    cargo clippy --quiet --package pi-cli --no-default-features --features "$feature" -- --deny warnings
done
