#!/usr/bin/env bash
# Tests examples/ssh against OpenSSH's own server, which listens on loopback and takes only the test's key.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

conda_install openssh openssh
# Only root's sshd drops its privileges, to an account and a folder that a system package would have made.
if [ "$(id -u)" = 0 ]; then
    id sshd >/dev/null 2>&1 || useradd --system --no-create-home --shell /usr/sbin/nologin sshd
    mkdir -p /var/empty
fi
SSHD=$(command -v sshd) cargo test --manifest-path "$root/Cargo.toml" --workspace --test loopback
