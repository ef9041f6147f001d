#!/usr/bin/env bash
# usage: release.sh [FOLDER [BINARY]]
# Makes an archive for this platform with the stripped binary, shell completions and the licence, and prints its path.
# Without BINARY, it builds one.
set -euo pipefail
folder=$(cd "${1:-.}" && pwd)
source "$(dirname "$0")/scratch.sh"
if [ $# -ge 2 ]; then
    binary=$(realpath "$2")
else
    (cd "$root" && cargo build --locked --release --package pi-cli)
    binary=$target/release/pi
    [ ! -e "$binary.exe" ] || binary=$binary.exe
fi
cd "$root"
name=pi-$("$binary" --version)-$(rustc --print host-tuple)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/$name/completions"
cp "$binary" LICENSE README.md "$work/$name"
for pair in bash:pi.bash zsh:_pi fish:pi.fish powershell:_pi.ps1; do
    "$binary" completions "${pair%:*}" >"$work/$name/completions/${pair#*:}"
done
tar -czf "$folder/$name.tar.gz" -C "$work" "$name"
echo "$folder/$name.tar.gz"
