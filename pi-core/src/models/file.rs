//! `models.json`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Definition;
use crate::data::config::read_json;
use crate::data::model::Model;
use crate::plain::json::typed;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ProviderEntry {
    name: Option<String>,
    base_url: Option<String>,
    api: Option<String>,
    api_key: Option<String>,
    auth_header: bool,
    headers: BTreeMap<String, String>,
    compat: Map<String, Value>,
    models: Vec<Value>,
    model_overrides: Map<String, Value>,
}

/// The providers of `models.json`, in the file's order.
pub fn read_providers(path: &Path) -> Result<Vec<Definition>> {
    let Some(file) = read_json(path)? else {
        return Ok(Vec::new());
    };
    let providers = || -> Result<Vec<Definition>> {
        let entries: Map<String, Value> = match file.get("providers") {
            Some(providers) => typed(providers, "providers")?,
            None => {
                let is_blank = file
                    .as_object()
                    .is_some_and(|keys| keys.keys().all(|key| key == "$schema"));
                ensure!(is_blank, "the providers must be under the key `providers`");
                Map::new()
            }
        };
        entries
            .iter()
            .map(|(id, entry)| provider(id, entry))
            .collect()
    };
    providers().with_context(|| path.display().to_string())
}

fn provider(id: &str, entry: &Value) -> Result<Definition> {
    let key = format!("providers.{id}");
    let entry: ProviderEntry = typed(entry, &key)?;
    let mut provider = Definition::new(id);
    // Image and classifier models are listed here too, and are of no use to a chat.
    for (index, model) in entry
        .models
        .iter()
        .enumerate()
        .filter(|(_, m)| m.get("type").is_none_or(|t| t == "chat"))
    {
        let model: Model = typed(model, &format!("{key}.models[{index}]"))?;
        ensure!(
            !model.id.is_empty(),
            "`{key}.models[{index}]` needs an `id`"
        );
        provider.models.push(model);
    }
    for (id, changes) in &entry.model_overrides {
        typed::<Model>(changes, &format!("{key}.modelOverrides.{id}"))?;
    }
    let ProviderEntry {
        name,
        base_url,
        api,
        api_key,
        auth_header,
        headers,
        compat,
        model_overrides,
        ..
    } = entry;
    Ok(Definition {
        name,
        base_url,
        api,
        api_key,
        auth_header,
        headers,
        compat,
        model_overrides,
        ..provider
    })
}
