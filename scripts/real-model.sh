#!/usr/bin/env bash
# Serves SmolLM2-135M-Instruct with llama.cpp, and has it call `code_stats` in my-agent over each wire API that
# llama.cpp speaks. The model is too small for coding work: this proves the protocols.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

python_install gguf huggingface_hub gguf
conda_install llama llama.cpp
if [ ! -e "$scratch/smol.gguf" ]; then
    "$scratch/gguf/bin/python" "$root/scripts/real-model/make_gguf.py" "$scratch/smol.part"
    mv "$scratch/smol.part" "$scratch/smol.gguf"
fi
cargo build --quiet --manifest-path "$root/Cargo.toml" --workspace --bins

port=$(free_port)
llama-server --model "$scratch/smol.gguf" --alias smol --host 127.0.0.1 --port "$port" --ctx-size 8192 --parallel 1 \
    --temp 0 --jinja --chat-template-file "$root/scripts/real-model/tools.jinja" >"$scratch/llama.log" 2>&1 &
server=$!
trap 'kill "$server"' EXIT
python3 "$root/scripts/real-model/call_tool.py" "$target/debug/my-agent" "http://127.0.0.1:$port"
