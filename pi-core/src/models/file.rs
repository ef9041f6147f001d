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
    providers(&file).with_context(|| path.display().to_string())
}

fn providers(file: &Value) -> Result<Vec<Definition>> {
    let Some(entries) = file.get("providers") else {
        let is_blank = file
            .as_object()
            .is_some_and(|fields| fields.keys().all(|key| key == "$schema"));
        ensure!(is_blank, "the providers must be under the key `providers`");
        return Ok(Vec::new());
    };
    let entries: Map<String, Value> = typed(entries, "providers")?;
    entries
        .iter()
        .map(|(id, entry)| provider(id, entry))
        .collect()
}

fn provider(id: &str, entry: &Value) -> Result<Definition> {
    let key = format!("providers.{id}");
    let entry: ProviderEntry = typed(entry, &key)?;
    let mut provider = Definition::new(id);
    for (index, model) in entry.models.iter().enumerate() {
        // Image and classifier models are listed here too, and are of no use to a chat.
        if model.get("type").is_some_and(|kind| kind != "chat") {
            continue;
        }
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
    Ok(Definition {
        name: entry.name,
        base_url: entry.base_url,
        api: entry.api,
        api_key: entry.api_key,
        auth_header: entry.auth_header,
        headers: entry.headers,
        compat: entry.compat,
        model_overrides: entry.model_overrides,
        ..provider
    })
}
