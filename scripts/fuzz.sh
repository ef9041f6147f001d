#!/usr/bin/env bash
# usage: fuzz.sh [SECONDS [TARGET...]]
# Runs libFuzzer on each of our parsers. It needs a C++ compiler, and no nightly Rust. A finding is saved among the
# target's inputs in tests/fuzz, where the tests replay it.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"
cd "$root"

# Cargo calls this in place of rustc for our own crates only, so the dependencies need not be built again.
cat >"$scratch/instrument" <<'SH'
#!/usr/bin/env bash
[[ $* == *--crate-name\ @(pi|pi_cli|pi_extensions)\ * ]] || exec "$@"
exec "$@" -C opt-level=1 -C debug-assertions -C passes=sancov-module \
    -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares}
SH
chmod +x "$scratch/instrument"
RUSTC_WORKSPACE_WRAPPER=$scratch/instrument cargo build --workspace --features pi-tests/fuzzer --bin fuzz

names=("${@:2}")
[ ${#names[@]} -gt 0 ] || mapfile -t names < <(ls tests/fuzz)
for name in "${names[@]}"; do
    mkdir -p "$scratch/corpus/$name"
    FUZZ_TARGET=$name "$target/debug/fuzz" -max_total_time="${1:-60}" -max_len=2000 -timeout=10 -verbosity=0 \
        -print_final_stats=1 -artifact_prefix="tests/fuzz/$name/" "$scratch/corpus/$name" "tests/fuzz/$name"
done
