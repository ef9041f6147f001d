#!/usr/bin/env bash
# Installs the reference MCP server, and uses its tools, resources and prompts over stdio and over streamable HTTP.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

npm_install mcp @modelcontextprotocol/server-everything
everything=$scratch/mcp/node_modules/.bin/mcp-server-everything
cargo build --quiet --manifest-path "$root/Cargo.toml" --workspace --bins

work=$(mktemp -d)
port=$(free_port)
PORT=$port "$everything" streamableHttp >"$work/log" 2>&1 &
server=$!
trap 'kill "$server"; rm -rf "$work"' EXIT
for _ in $(seq 300); do grep --quiet "$port" "$work/log" && break || sleep 0.1; done
cat >"$work/mcp.json" <<JSON
{ "mcpServers": {
    "piped": { "command": "$everything", "args": ["stdio"], "env": { "MARK": "passed on" }, "exposure": "direct" },
    "remote": { "url": "http://127.0.0.1:$port/mcp", "exposure": "direct" }
} }
JSON

# expect PROMPT TEXT: the offline model calls the tool that PROMPT names, and TEXT must be among the events.
expect() {
    local events
    events=$(cd "$work" && "$target/debug/pi" --agent-dir . --no-session --mode json --model offline \
        "$1" </dev/null 2>errors)
    if [[ $events != *"$2"* || $events == *'"isError":true'* || -s $work/errors ]]; then
        echo "error: $1 gave: $events $(cat "$work/errors")" >&2
        exit 1
    fi
    echo "$1: $2"
}

for name in piped remote; do
    expect "mcp__${name}__get_sum {\"a\": 19, \"b\": \"23\"}" "is 42"
    expect "mcp__${name}__get_tiny_image" '"mimeType":"image/png"'
    expect "mcp__${name}__get_structured_content {\"location\": \"Chicago\"}" '"details":{"temperature"'
done
expect mcp__piped__get_env "passed on"
expect 'list_mcp_resources {"server": "remote"}' architecture.md
expect 'read_mcp_resource {"server": "piped", "uri": "demo://resource/dynamic/text/1"}' "Resource 1"
expect '/mcp__remote__args_prompt "New York" NY' "New York, NY"
