//! What OpenAI's two APIs have in common.

use pi::message::Usage;
use pi::prelude::*;
use pi::provider::Request;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use super::compat::AffinityFormat;
use super::field::Field;
use super::{Headers, Prepared};

/// The API refuses a longer `prompt_cache_key`.
const MAX_CACHE_KEY_BYTES: usize = 64;

/// The role of the system prompt.
pub fn system_role(prepared: &Prepared) -> &'static str {
    if prepared.request.model.reasoning && prepared.compat.supports_developer_role {
        "developer"
    } else {
        "system"
    }
}

pub fn cache_key(request: &Request) -> Option<&str> {
    let key = request.cache_key.as_ref()?;
    Some(pi::text::head(key, MAX_CACHE_KEY_BYTES))
}

/// The headers that keep a conversation on the machine that has its cache. The two APIs differ in
/// the name of the `session` header, and in the `others`.
pub fn affinity_headers(prepared: &Prepared, session: &str, others: &[&str]) -> Headers {
    let mut headers = Headers::new();
    let Some(key) = &prepared.request.cache_key else {
        return headers;
    };
    let names = match prepared.compat.session_affinity_format {
        AffinityFormat::Openai => [&[session], others].concat(),
        AffinityFormat::OpenaiNosession => others.to_vec(),
        AffinityFormat::Openrouter => vec!["x-session-id"],
    };
    for name in names {
        headers.insert(name.into(), key.clone());
    }
    headers
}

/// The fields of `options`, with the model's sampling parameters over them.
pub fn with_sampling(options: &impl Serialize, request: &Request) -> Result<Map<String, Value>> {
    let Value::Object(mut fields) = serde_json::to_value(options)? else {
        bail!("a request's options are no object");
    };
    let model = &request.model;
    fields.extend(model.sampling_params.clone());
    if let Some(for_level) = model
        .sampling_params_by_thinking_level
        .get(&request.thinking)
    {
        fields.extend(for_level.clone());
    }
    Ok(fields)
}

pub fn data_url(mime_type: &str, data: &str) -> String {
    format!("data:{mime_type};base64,{data}")
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct CacheCounts<'a> {
    pub cached_tokens: Field<'a>,
    cache_write_tokens: Field<'a>,
}

/// OpenAI's count of prompt tokens includes the cached ones.
pub fn usage(prompt: u64, output: u64, cache: &CacheCounts) -> Usage {
    let read = cache.cached_tokens.count();
    let written = cache.cache_write_tokens.count();
    let input = prompt.saturating_sub(read).saturating_sub(written);
    Usage::new(input, output, read, written)
}
