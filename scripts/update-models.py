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
    "google": "gemini-4-argon",
    "openrouter": "moonshotai/kimi-k2.7-code",
    "deepseek": "deepseek-v4-pro",
    "groq": "openai/gpt-oss-120b",
    "xai": "grok-4.7",
    "mistral": "mistral-medium-latest",
    "together": "moonshotai/Kimi-K3",
    "cerebras": "gpt-oss-120b",
    "moonshotai": "kimi-k2.7-code",
    "zai": "glm-5.3",
}

FIELDS = ("id", "name", "reasoning", "input", "cost", "contextWindow", "maxTokens", "thinkingLevelMap")

# The `compat` options that our wire APIs read.
COMPAT = {
    "cacheControlFormat",
    "forceAdaptiveThinking",
    "maxTokensField",
    "requiresReasoningContentOnAssistantMessages",
    "requiresToolCallId",
    "supportsReasoningEffort",
    "thinkingConfig",
    "thinkingFormat",
    "zaiToolStream",
}

# The source has a wire API of its own for Mistral. Ours reaches it through chat completions.
MISTRAL = {
    "requiresAssistantAfterToolResult": True,
    "requiresMistralToolIds": True,
    "requiresToolResultName": True,
    "supportsUsageInStreaming": False,
}


def convert(model: dict[str, Any]) -> dict[str, Any]:
    kept = {field: model[field] for field in FIELDS if field in model}
    compat = {option: value for option, value in model.get("compat", {}).items() if option in COMPAT}
    if model["provider"] == "mistral":
        compat |= MISTRAL
    if model["provider"] == "openrouter" and model["api"] != "openai-completions":
        kept["api"] = model["api"]
    if model["provider"] == "google" and model["id"] == "gemini-2.5-pro":
        # It refuses a thinking budget of 0.
        kept["thinkingLevelMap"] = {"off": None}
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
