//! The built-in providers, which work from their usual environment variables.
//!
//! `scripts/update-models.py` writes `data/`, and names its source. A list of models is parsed only
//! if its provider is used.

mod unsupported;

use std::collections::BTreeMap;

use pi::prelude::*;
use serde::Deserialize;

pi::extension!("providers");

macro_rules! lists {
    ($($(#[$condition:meta])* $id:literal,)*) => {
        /// The JSON of each provider's models. One that is missing here is not offered.
        const LISTS: &[(&str, &str)] =
            &[$($(#[$condition])* ($id, include_str!(concat!("data/", $id, ".json"))),)*];
    };
}

lists! {
    "anthropic",
    "openai",
    "google",
    "openrouter",
    "deepseek",
    "groq",
    "xai",
    "mistral",
    "together",
    "cerebras",
    "moonshotai",
    "zai",
    "ant-ling",
    "baseten",
    "fireworks",
    "kimi-coding",
    "meta",
    "minimax",
    "minimax-cn",
    "moonshotai-cn",
    "nvidia",
    "opencode",
    "opencode-go",
    "qwen-token-plan",
    "qwen-token-plan-cn",
    "qwen-token-plan-individual",
    "qwen-token-plan-individual-cn",
    "vercel-ai-gateway",
    "xiaomi",
    "xiaomi-token-plan-ams",
    "xiaomi-token-plan-cn",
    "xiaomi-token-plan-sgp",
    "zai-coding-cn",
    "huggingface",
    "cloudflare-workers-ai",
    "cloudflare-ai-gateway",
    #[cfg(feature = "azure")]
    "azure",
    #[cfg(feature = "vertex")]
    "google-vertex",
    #[cfg(feature = "bedrock")]
    "amazon-bedrock",
}

/// One provider in `data/index.json`. `scripts/providers.toml` describes the fields.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct Entry<'a> {
    id: &'a str,
    name: &'a str,
    api: &'a str,
    base_url: &'a str,
    host: &'a str,
    keys: Vec<&'a str>,
    bearer_token: Option<&'a str>,
    variables: Vec<Vec<&'a str>>,
    key_header: Option<&'a str>,
    headers: BTreeMap<&'a str, &'a str>,
    compat: BTreeMap<&'a str, Value>,
    by_name_only: bool,
}

#[pi::provider]
fn built_in() -> Result<Vec<Provider>> {
    let entries: Vec<Entry> = serde_json::from_str(include_str!("data/index.json"))?;
    let mut providers = Vec::new();
    for entry in entries {
        if let Some((_, models)) = LISTS.iter().find(|(id, _)| *id == entry.id) {
            providers.push(provider(entry, models));
        }
    }
    Ok(providers)
}

fn provider(entry: Entry, models: &'static str) -> Provider {
    let mut provider = Provider::new(entry.id)
        .name(entry.name)
        .api(entry.api)
        .base_url(entry.base_url)
        .compat_host(entry.host)
        .catalogue(move || serde_json::from_str(models).expect("a test parses each list"));
    for (index, variable) in entry.keys.iter().enumerate() {
        if index == 0 {
            provider = provider.api_key(format!("${variable}"));
        } else {
            provider = provider.or_api_key(format!("${variable}"));
        }
    }
    if let Some(variable) = entry.bearer_token {
        provider = provider.or_bearer_token(format!("${variable}"));
    }
    for names in entry.variables {
        provider = provider.or_variables(names);
    }
    if let Some(name) = entry.key_header {
        provider = provider.key_header(name);
    }
    for (name, value) in entry.headers {
        provider = provider.header(name, value);
    }
    for (option, value) in entry.compat {
        provider = provider.compat(option, value);
    }
    if entry.by_name_only {
        provider = provider.by_name_only();
    }
    provider
}
