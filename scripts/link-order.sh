#!/usr/bin/env bash
# Builds crates outside the workspace that depend on pi-core alone, and checks that the dev and the release build
# have all of their registrations, in the order of the list and the source.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

manifest() {
    mkdir -p "$1/src"
    printf '[package]\nname = "%s"\nedition = "2024"\n\n[dependencies]\npi-core = { path = "%s/pi-core" }\n' \
        "$2" "$root" >"$1/Cargo.toml"
}

for name in alpha omega; do
    manifest "$name" "$name"
    cat >"$name/src/lib.rs" <<RUST
#![forbid(unsafe_code)]
pi::extension!("$name");
mod inner { #[pi::on("input")] fn nested() {} }
#[pi::on("input")] fn zebra() {}
#[pi::on("input")] fn aardvark() {}
/// A tool.
#[pi::tool] fn ${name}_tool() {}
RUST
done
manifest . outside
printf 'alpha = { path = "alpha" }\nomega = { path = "omega" }\n' >>Cargo.toml
# It is link-time optimisation that may change the order. More of the other kinds would only take time.
printf '[profile.dev]\ndebug = false\n\n[profile.release]\nlto = "thin"\nopt-level = 1\n' >>Cargo.toml
cp "$root/Cargo.lock" .
cat >src/main.rs <<'RUST'
fn main() -> pi::Result<()> {
    let registry = pi::registry::Registry::new(pi::extensions![omega, alpha])?;
    registry.handlers().for_each(|one| print!("{}::{} ", one.extension.name(), one.location.item));
    registry.tools().iter().for_each(|one| print!("{} ", one.item.name()));
    Ok(())
}
RUST

expected="omega::zebra omega::aardvark omega::nested alpha::zebra alpha::aardvark alpha::nested omega_tool alpha_tool "
for profile in dev release; do
    found=$(cargo run --quiet --profile "$profile" --target-dir "$target")
    [ "$found" = "$expected" ] || { echo "error: the $profile build has: $found" >&2; exit 1; }
    echo "$profile: $found"
done
