#!/usr/bin/env bash
# Type-checks the workspace for Windows and macOS, with conda-forge's builds of their standard libraries.
# `pi-tests` is left out, because its tests need Linux.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"
cd "$root"

targets=(x86_64-pc-windows-msvc aarch64-apple-darwin)
# A standard library fits only the compiler of its own release, so the compiler comes from there too.
version=1.96.0
libraries=()
for system in "$(rustc --print host-tuple)" "${targets[@]}"; do libraries+=("rust-std-$system=$version"); done
conda_install "rust-$version" --no-deps "rust=$version" "${libraries[@]}"
export CARGO_TARGET_DIR=$scratch/other-systems

# Nothing is linked, so the C compiler does nothing, and the archiver only makes the file that is expected of it.
archiver=$scratch/empty-archive
cat >"$archiver" <<'END'
#!/bin/sh
for argument; do case $argument in -out:*) : >"${argument#-out:}" ;; esac; done
END
chmod +x "$archiver"

# aws-lc-sys would still try the compiler out, so its build script is replaced by what that tells the Rust code.
aws_lc=$(cargo pkgid aws-lc-sys | sed 's/.*@/aws_lc_/; s/\./_/g')
for system in "${targets[@]}"; do
    env "CC_$system=true" "AR_$system=$archiver" \
        cargo check --quiet --locked --workspace --exclude pi-tests --target "$system" \
        --config "target.$system.rustflags=['--deny', 'warnings']" \
        --config "target.$system.$aws_lc.rustc-cfg=['universal', 'aws_lc_has_native_private_seed']" \
        --config "target.$system.$aws_lc.include=''"
    echo "ok: $system"
done
