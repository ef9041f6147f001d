#!/usr/bin/env bash
# usage: install.sh [ways|scaffold|minimal]...
# Installs and extends `pi` outside the checkout, as users do, but without optimisation and with the builder tests' cache.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PI_CODING_AGENT_DIR=$work/agent PI_CACHE_DIR=$scratch/unoptimised
config=$PI_CACHE_DIR/.cargo/config.toml
mkdir -p "$(dirname "$config")"
cp "$root/tests/unoptimised.toml" "$config"
builds=$PI_CACHE_DIR/pi-rust/target
stock=$target/debug/pi

# expect TEXT COMMAND...: the command must succeed and print TEXT.
expect() {
    local output
    output=$("${@:2}" </dev/null)
    [[ $output == *"$1"* ]] || { echo "error: ${*:2} printed: $output" >&2; exit 1; }
    echo "ok: ${*:2}"
}

commit() {
    git -C "$1" init --quiet
    git -C "$1" add --all
    git -C "$1" -c user.name=test -c user.email=test@example.com commit --quiet --message "Add all"
}

cargo_install() {
    cargo install --quiet --locked --debug --target-dir "$builds" --config "$config" "$@"
}

# By path, by git and from the archive. Each must then build an extension without the source that it came from.
ways() {
    mkdir source
    git -C "$root" ls-files -z | tar --directory "$root" --null --files-from - --create |
        tar --extract --directory source
    commit source
    cargo_install --root by-path --path source/pi-cli
    cargo_install --root by-git --git "file://$work/source" pi-cli
    checkout=$(echo "${CARGO_HOME:-$HOME/.cargo}"/git/checkouts/source-*/"$(git -C source rev-parse --short=7 HEAD)")
    mkdir -p by-archive/bin
    tar --extract --file "$("$root/scripts/release.sh" . by-path/bin/pi)" --directory by-archive/bin --strip-components 1
    test -s by-archive/bin/LICENSE -a -s by-archive/bin/completions/pi.bash
    rm -rf source "$checkout"

    echo "a note" >note.txt
    for way in path git archive; do
        expect "a note" "by-$way/bin/pi" --model offline -p 'read {"path": "note.txt"}'
        "by-$way/bin/pi" ext new --no-prepare "$way.rs"
        # Each binary has to bring the framework itself.
        "by-$way/bin/pi" ext new --no-prepare "$way-crate"
        for crate in pi-macros pi-core pi-extensions pi-cli; do
            diff --recursive "$root/$crate/src" "$way-crate/.pi-framework/$crate/src"
        done
        expect "Hello, Ada!" "by-$way/bin/pi" -e "$way.rs" --model offline -p "${way}_greet {\"name\": \"Ada\"}"
    done
}

# From nothing to a distribution that others install.
scaffold() {
    "$stock" ext new --no-prepare weather
    (cd weather && cargo test --quiet)
    echo '{ "defaultModel": "offline" }' >defaults.json
    "$stock" dist new acme --with weather --version 2.0.0 --about 'The "Acme" agent' --settings defaults.json
    commit acme
    rm -rf weather
    cargo_install --root installed --git "file://$work/acme" acme
    expect "Hello, Ada!" installed/bin/acme -p 'weather_greet {"name": "Ada"}'
    expect 2.0.0 installed/bin/acme --version
    expect 'The "Acme" agent' installed/bin/acme --help

    # As if it had been made by another version.
    echo older >acme/vendor/pi/ID
    expect "now has version" "$stock" dist update acme
    cargo_install --root installed --path acme
    expect "Hello, Ada!" installed/bin/acme -p 'weather_greet {"name": "Ada"}'
}

# One wire API and one tool, with nothing of the others.
minimal() {
    "$stock" ext new --no-prepare only.rs
    "$stock" dist build --with only.rs --only openai-completions --output tiny
    expect "Hello, Ada!" ./tiny ext call only_greet '{"name": "Ada"}'
    [ "$(./tiny ext list | grep --count '^  tool ')" = 1 ]
    "$stock" dist new small --with only.rs --only openai-completions
    cargo tree --manifest-path small/Cargo.toml --prefix none >crates
    grep --quiet '^reqwest ' crates
    if grep -E '^(grep-searcher|grep-regex|similar|encoding_rs_io|rmcp|tree-sitter|toml_edit) ' crates; then
        echo "error: the distribution has dependencies of other tools" >&2
        exit 1
    fi
    echo "ok: tiny has $(wc -c <tiny) bytes"
}

cargo build --quiet --manifest-path "$root/Cargo.toml" --workspace --bins
for check in ${*:-ways scaffold minimal}; do "$check"; done
