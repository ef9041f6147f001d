#!/usr/bin/env python3
"""Writes the built-in providers' lists of models.

usage: update-models.py NODE_MODULES

The ids, limits and prices are taken from the npm package @earendil-works/pi-ai (MIT), which
must be in that folder. That package compiles them from models.dev and from the vendors.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

OUTPUT = Path(__file__).resolve().parent.parent / "pi-extensions/src/providers/data"

# The first model of a list is the provider's default.
DEFAULTS = {
    "anthropic": "claude-opus-5-5",
    "openai": "gpt-6.2-sol",
}

FIELDS = ("id", "name", "reasoning", "input", "cost", "contextWindow", "maxTokens", "thinkingLevelMap")

# The `compat` options that our wire APIs read.
COMPAT = {"forceAdaptiveThinking"}


def convert(model: dict[str, Any]) -> dict[str, Any]:
    kept = {field: model[field] for field in FIELDS if field in model}
    compat = {option: value for option, value in model.get("compat", {}).items() if option in COMPAT}
    return {**kept, "compat": compat} if compat else kept


def main(node_modules: Path) -> None:
    source = node_modules / "@earendil-works/pi-ai/dist/providers/data"
    OUTPUT.mkdir(exist_ok=True)
    for provider, default in DEFAULTS.items():
        by_api = json.loads((source / f"{provider}.json").read_text(encoding="utf-8"))
        models = [model for listed in by_api.values() for model in listed.values() if model["type"] == "chat"]
        # A part of a name selects the first model that has it, so later versions go first.
        models.sort(key=lambda model: (model["id"] == default, model["id"]), reverse=True)
        if models[0]["id"] != default:
            sys.exit(f"{provider} no longer lists {default}: choose another default")
        lines = ",\n".join(json.dumps(convert(model), separators=(",", ":")) for model in models)
        (OUTPUT / f"{provider}.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
