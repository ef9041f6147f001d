#!/usr/bin/env bash
# Runs the MCP conformance suite against our server and our client. `conformance/skipped.yml` names and explains the
# scenarios that we do not pass, and the suite also fails if one of those does pass.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

npm_install conformance @modelcontextprotocol/conformance@0.1.16
cargo build --quiet --manifest-path "$root/Cargo.toml" --workspace --bins
here=$root/scripts/conformance
conformance() { "$scratch/conformance/node_modules/.bin/conformance" "$@" --expected-failures "$here/skipped.yml"; }

work=$(mktemp -d)
cd "$work"
mkdir prompts
echo "A simple prompt." >prompts/test_simple_prompt.md
export PI_MCP_TOKEN=$RANDOM$RANDOM-for-this-run-only
port=$(free_port)
"$target/debug/test-conformance" --agent-dir . --mode mcp --listen "$port" 2>server.log &
server=$!
node "$here/proxy.mjs" "$port" >proxy.url &
proxy=$!
trap 'kill "$server" "$proxy"; rm -rf "$work"' EXIT
for _ in $(seq 300); do [ -s proxy.url ] && grep --quiet Listening server.log && break || sleep 0.1; done
conformance server --url "$(cat proxy.url)" --suite all | sed -n '/SUMMARY/,$p'

export OURS=$target/debug/pi
conformance client --command "node $here/client.mjs" --suite all --timeout 120000 2>&1 | sed -n '/SUMMARY/,$p'
