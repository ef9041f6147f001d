#!/usr/bin/env bash
# Writes what real TypeBox emits for each shape in tests/tests/suite/schemas.rs.
set -euo pipefail
source "$(dirname "$0")/scratch.sh"

install_upstream
node "$root/scripts/typebox-shapes.mjs" "$upstream" >"$root/tests/tests/suite/schemas.json"
