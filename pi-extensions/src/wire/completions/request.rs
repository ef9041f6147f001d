//! The body of a chat completion.

use pi::prelude::*;
use serde::Serialize;
use serde_json::{Map, Number};

use super::messages;
use super::thinking::{self, ThinkingFields};
use crate::wire::body::{self, Items};
use crate::wire::compat::{CacheKeyMode, MaxTokensField};
use crate::wire::{Payload, Prepared, openai};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    options: Map<String, Value>,
    messages: &'a Items,
}

#[derive(Default, Serialize)]
struct Options<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    store: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Tool<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_stream: Option<bool>,
    #[serde(flatten)]
    thinking: ThinkingFields<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<&'a Value>,
    #[serde(rename = "providerOptions")]
    #[serde(skip_serializing_if = "Option::is_none")]
    provider_options: Option<ProviderOptions<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<&'a Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_cache_key: Option<&'a str>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
struct ProviderOptions<'a> {
    gateway: &'a Value,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    strict: Option<bool>,
}

pub fn payload(prepared: &Prepared) -> Result<Payload> {
    let messages = messages::items(prepared)?;
    let body = Body {
        options: openai::with_sampling(&options(prepared)?, prepared.request)?,
        messages: &messages,
    };
    let mut payload = Payload::new(body::serialize(&body, &messages)?);
    if prepared.compat.send_session_affinity_headers == Some(true) {
        let others = ["x-client-request-id", "x-session-affinity"];
        payload.headers = openai::affinity_headers(prepared, "session_id", &others);
    }
    Ok(payload)
}

fn options<'a>(prepared: &'a Prepared) -> Result<Options<'a>> {
    let request = prepared.request;
    let compat = &prepared.compat;
    let mut options = Options {
        model: &request.model.id,
        stream: true,
        thinking: thinking::fields(prepared)?,
        provider: compat.open_router_routing.as_ref(),
        priority: compat.vllm_priority.as_ref(),
        ..Options::default()
    };
    if compat.supports_usage_in_streaming != Some(false) {
        options.stream_options = Some(StreamOptions {
            include_usage: true,
        });
    }
    match compat.max_tokens_field {
        MaxTokensField::MaxTokens => options.max_tokens = Some(request.max_tokens),
        MaxTokensField::MaxCompletionTokens => {
            options.max_completion_tokens = Some(request.max_tokens)
        }
    }
    if compat.supports_store {
        options.store = Some(false);
    }
    let tools = tools(prepared);
    if !tools.is_empty() && compat.zai_tool_stream {
        options.tool_stream = Some(true);
    }
    if !tools.is_empty() || needs_empty_tool_list(prepared) {
        options.tools = Some(tools);
    }
    if let Some(gateway) = &compat.vercel_gateway_routing {
        options.provider_options = Some(ProviderOptions { gateway });
    }
    if compat.prompt_cache_key_mode == CacheKeyMode::Enabled {
        options.prompt_cache_key = openai::cache_key(request);
    }
    Ok(options)
}

/// Some servers refuse tool results in a request without the field `tools`.
fn needs_empty_tool_list(prepared: &Prepared) -> bool {
    let mut messages = prepared.request.messages.iter();
    prepared.compat.requires_tools_with_tool_history
        && messages.any(|message| message.as_tool_result().is_some())
}

fn tools<'a>(prepared: &'a Prepared) -> Vec<Tool<'a>> {
    let mut tools = Vec::new();
    for tool in prepared.tools.declarations() {
        let function = Function {
            name: &tool.name,
            description: &tool.description,
            parameters: &tool.parameters,
            strict: if prepared.compat.supports_strict_mode {
                Some(false)
            } else {
                None
            },
        };
        tools.push(Tool { function });
    }
    tools
}
