//! What OpenAI's two APIs have in common.

use std::collections::BTreeMap;

use pi::message::Usage;
use pi::prelude::*;
use pi::provider::Request;

use super::{compat, count};

pub fn headers(request: &Request) -> BTreeMap<String, String> {
    let mut headers = BTreeMap::new();
    if let Some(key) = &request.api_key {
        headers.insert("authorization".into(), format!("Bearer {key}"));
    }
    headers
}

/// Whether the server is OpenAI's own. Others may refuse fields that they do not know.
pub fn is_official(request: &Request) -> bool {
    request.model.base_url.starts_with("https://api.openai.com")
}

/// The items with which a conversation starts: the system prompt, if there is one.
pub fn system_items(request: &Request) -> Vec<Value> {
    if request.system_prompt.is_empty() {
        return Vec::new();
    }
    vec![json!({ "role": system_role(request), "content": request.system_prompt })]
}

fn system_role(request: &Request) -> &'static str {
    let has_developer_role = compat(request, "supportsDeveloperRole")
        .as_bool()
        .unwrap_or(is_official(request));
    if request.model.reasoning && has_developer_role {
        "developer"
    } else {
        "system"
    }
}

/// Adds the key of the prompt cache, and the model's own sampling parameters.
pub fn add_options(fields: &mut Value, request: &Request) {
    let mode = compat(request, "promptCacheKeyMode");
    let takes_key = mode == "enabled" || (mode != "disabled" && is_official(request));
    if takes_key && let Some(key) = &request.cache_key {
        fields["prompt_cache_key"] = pi::text::head(key, 64).into();
    }
    for (name, value) in &request.model.sampling_params {
        fields[name] = value.clone();
    }
}

pub fn data_url(mime_type: &str, data: &str) -> String {
    format!("data:{mime_type};base64,{data}")
}

/// OpenAI's count of prompt tokens includes the cached ones.
pub fn usage(prompt: u64, output: u64, details: &Value) -> Usage {
    let read = count(&details["cached_tokens"]);
    let written = count(&details["cache_write_tokens"]);
    let input = prompt.saturating_sub(read).saturating_sub(written);
    Usage::new(input, output, read, written)
}
