//! Every setting that this binary acts on, from the types that read them.

#![expect(dead_code, reason = "only the shapes of the types here are used")]

use pi::config::{Config, Field};
use pi::prelude::*;
use serde::Deserialize;

use crate::commands::TreePreferences;
use crate::frontends::tui::Preferences;

/// Upstream writes these for itself.
const BOOKKEEPING: [&str; 5] = [
    "$schema",
    "deviceId",
    "lastChangelogVersion",
    "packageChangelogVersions",
    "trackingId",
];

/// Pi's top-level settings that the wire APIs and the builder read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Others {
    cache_warming: Option<CacheWarming>,
    crates: Option<Vec<String>>,
    http_idle_timeout_ms: Option<Value>,
    http_proxy: Option<String>,
    retry: Option<Retry>,
    thinking_budgets: Option<std::collections::BTreeMap<String, u64>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum CacheWarming {
    Off,
    Streaming,
    Idle,
}

#[derive(Deserialize)]
struct Retry {
    provider: Option<ProviderRetry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProviderRetry {
    timeout_ms: Option<u64>,
}

/// The program's own settings, and then those of the extensions.
pub fn fields(ctx: &Context) -> Vec<Field> {
    let mut fields = Config::core_fields();
    fields.extend(Field::all_of::<Preferences>(None));
    fields.extend(Field::all_of::<TreePreferences>(None));
    fields.extend(Field::all_of::<Others>(None));
    for extension in ctx.registry().extensions() {
        fields.extend(extension.settings());
    }
    fields
}

pub fn warn_of_unused_settings(ctx: &Context) {
    let Some(settings) = ctx
        .config()
        .settings()
        .as_object()
        .filter(|settings| !settings.is_empty())
    else {
        return;
    };
    let fields = fields(ctx);
    let mut unused = Vec::new();
    for (key, value) in settings {
        // An extension can also read a setting without a type that we know of.
        let has_fields = fields
            .iter()
            .any(|field| field.path.first() == Some(&key.as_str()));
        let is_claimed = ctx.config().was_read(key)
            || ctx
                .registry()
                .extensions()
                .iter()
                .any(|extension| extension.name() == key);
        if has_fields || !(is_claimed || BOOKKEEPING.contains(&key.as_str())) {
            find_unused(&[key], value, &fields, &mut unused);
        }
    }
    if !unused.is_empty() {
        ctx.ui().warn_once(format!(
            "these settings have no effect here: {}",
            unused.join(", ")
        ));
    }
}

fn find_unused(path: &[&str], value: &Value, fields: &[Field], unused: &mut Vec<String>) {
    if fields.iter().any(|field| path.starts_with(&field.path)) {
        return;
    }
    if let Value::Object(section) = value
        && fields.iter().any(|field| field.path.starts_with(path))
    {
        for (key, inner) in section {
            find_unused(&[path, &[key]].concat(), inner, fields, unused);
        }
        return;
    }
    let key = path.join(".");
    let known: Vec<_> = fields.iter().map(Field::key).collect();
    match pi::text::closest(&key, known.iter().map(String::as_str)) {
        Some(meant) => unused.push(format!("`{key}` (did you mean `{meant}`?)")),
        None => unused.push(format!("`{key}`")),
    }
}
