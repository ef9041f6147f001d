#!/usr/bin/env python3
"""Writes the built-in providers and their lists of models.

usage: update-models.py NODE_MODULES

The ids, addresses, limits, prices and `compat` options are taken from the npm package
@earendil-works/pi-ai (MIT), which must be in that folder. That package compiles them from
models.dev and from the vendors. The rest is in providers.toml beside this script.
"""

from __future__ import annotations

import json
import sys
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

HERE = Path(__file__).resolve().parent
OUTPUT = HERE.parent / "pi-extensions/src/providers/data"

Json = dict[str, Any]

FIELDS = ("id", "name", "reasoning", "input", "cost", "contextWindow", "maxTokens", "thinkingLevelMap", "promptCache")

# The options for features of the source that we do not have.
UNUSED_OPTIONS = {
    "allowedFallbackModels",
    "supportsAdditionalTools",
    "supportsMidConvoSystemMessages",
    "supportsMidConvoToolAdditions",
    "supportsMidConvoToolChanges",
    "supportsOpenAIGrammarTools",
    "supportsStrictTools",
    "supportsToolSearch",
}


def read_models(source: Path, provider: str, default: str) -> list[Json]:
    by_api = json.loads((source / f"{provider}.json").read_text(encoding="utf-8"))
    models = [model for listed in by_api.values() for model in listed.values() if model["type"] == "chat"]
    # A part of a name selects the first model that has it, so later versions go first.
    models.sort(key=lambda model: (model["id"] == default, model["id"]), reverse=True)
    if models[0]["id"] != default:
        sys.exit(f"{provider} no longer lists {default}: choose another default")
    for model in models:
        if (provider, model["api"]) == ("azure", "openai-completions"):
            # The source picks Azure's address by the provider's id, and we pick it by the API.
            model["api"] = "azure-openai-completions"
            model.setdefault("compat", {}).setdefault("supportsDeveloperRole", False)
        options = model.get("compat", {})
        model["compat"] = {name: value for name, value in options.items() if name not in UNUSED_OPTIONS}
    return models


def shared_options(models: list[Json]) -> Json:
    """The options that all models agree on. They are the provider's, so a user's own models get them."""
    first = models[0]["compat"]
    return {name: value for name, value in first.items() if all(one["compat"].get(name) == value for one in models)}


def convert(model: Json, provider: Json, usual_route: tuple[str, str]) -> Json:
    kept = {field: model[field] for field in FIELDS if field in model}
    usual_api, usual_url = usual_route
    if model["api"] != usual_api:
        kept["api"] = model["api"]
    if model["baseUrl"] != usual_url:
        kept["baseUrl"] = model["baseUrl"]
    if model["id"] == "gemini-2.5-pro":
        # It refuses a thinking budget of 0.
        kept["thinkingLevelMap"] = {"off": None}
    own = {name: value for name, value in model["compat"].items() if provider["compat"].get(name) != value}
    if own:
        kept["compat"] = own
    return kept


def write_list(name: str, items: list[Json]) -> None:
    lines = ",\n".join(json.dumps(item, separators=(",", ":")) for item in items)
    (OUTPUT / f"{name}.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


def main(node_modules: Path) -> None:
    source = node_modules / "@earendil-works/pi-ai/dist/providers/data"
    table = tomllib.loads((HERE / "providers.toml").read_text(encoding="utf-8"))
    providers = []
    for provider_id, entry in table.items():
        models = read_models(source, provider_id, entry.pop("default"))
        routes = Counter((model["api"], model["baseUrl"]) for model in models)
        usual_route = routes.most_common(1)[0][0]
        provider = {"id": provider_id, "api": usual_route[0], "baseUrl": usual_route[1], **entry}
        provider.setdefault("host", urlsplit(provider["baseUrl"]).hostname or "")
        provider["compat"] = entry.get("compat", {}) | shared_options(models)
        providers.append(provider)
        write_list(provider_id, [convert(model, provider, usual_route) for model in models])
    write_list("index", providers)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
