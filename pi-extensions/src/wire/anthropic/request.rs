//! The body of a request for a message.

use std::borrow::Cow;

use pi::message::{Block, ToolResultMessage};
use pi::prelude::*;
use serde::Serialize;

use crate::wire::body::{self, CacheControl, Group, Items};
use crate::wire::compat::AffinityFormat;
use crate::wire::{Headers, Payload, Prepared};

/// The API refuses a smaller budget.
const MIN_THINKING_TOKENS: u64 = 1024;

const BETA_HEADER: &str = "anthropic-beta";
const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
const INTERLEAVED_THINKING_BETA: &str = "interleaved-thinking-2025-05-14";
const TOOL_STREAMING_BETA: &str = "fine-grained-tool-streaming-2025-05-14";

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: u64,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Cacheable<Part<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Cacheable<Tool<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
    messages: &'a Items,
}

/// Something at which the cache may end.
#[derive(Serialize)]
struct Cacheable<T> {
    #[serde(flatten)]
    inner: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

impl<T> From<T> for Cacheable<T> {
    fn from(inner: T) -> Self {
        Self {
            inner,
            cache_control: None,
        }
    }
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    /// Without it, the server is silent until a long argument is complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    eager_input_streaming: Option<bool>,
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    effort: &'a str,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Thinking {
    Adaptive {
        display: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        block_binding: Option<BlockBinding>,
    },
    Enabled {
        budget_tokens: u64,
    },
    Disabled,
}

/// Newer models bind a signature to all that precedes it. Unless they may drop such thinking, they
/// refuse every request after a compaction or a change of tools or instructions.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "prefix_mismatch_behavior", rename_all = "snake_case")]
enum BlockBinding {
    DropBlock,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Vec<Cacheable<Part<'a>>>,
}

#[derive(PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: Cow<'a, str>,
    },
    Image {
        source: ImageSource<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a str,
    },
    RedactedThinking {
        data: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: Cow<'a, Value>,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Vec<Part<'a>>,
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct ImageSource<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub fn payload(prepared: &Prepared) -> Result<Payload> {
    let request = prepared.request;
    let mark_last = |turns: &mut [Turn]| {
        for turn in turns {
            if turn.role == Role::User {
                mark(prepared, &mut turn.content);
            }
        }
    };
    let messages = body::items(
        prepared,
        &[],
        |group| vec![encode(prepared, group)],
        mark_last,
    )?;
    let mut system = Vec::new();
    if let Some(prompt) = text_part(&request.system_prompt) {
        system.push(Cacheable::from(prompt));
    }
    mark(prepared, &mut system);
    let mut body = Body {
        model: &request.model.id,
        max_tokens: request.max_tokens,
        stream: true,
        system,
        tools: tools(prepared),
        output_config: None,
        thinking: thinking(prepared)?,
        messages: &messages,
    };
    if let Some(Thinking::Adaptive { .. }) = body.thinking {
        let effort = match prepared.effort() {
            "minimal" => "low",
            other => other,
        };
        body.output_config = Some(OutputConfig { effort });
    }
    let mut payload = Payload::new(body::serialize(&body, &messages)?);
    payload.headers = headers(prepared, &body);
    if let Some(Thinking::Adaptive { block_binding, .. }) = body.thinking
        && block_binding.is_some()
    {
        payload
            .list_items
            .insert(BETA_HEADER.into(), BINDING_BETA.into());
    }
    Ok(payload)
}

fn headers(prepared: &Prepared, body: &Body) -> Headers {
    let compat = &prepared.compat;
    let mut headers = Headers::from([("anthropic-version".into(), "2023-06-01".into())]);
    let mut betas = Vec::new();
    if !body.tools.is_empty() && compat.supports_eager_tool_input_streaming == Some(false) {
        betas.push(TOOL_STREAMING_BETA);
    }
    if let Some(Thinking::Enabled { .. }) = body.thinking {
        betas.push(INTERLEAVED_THINKING_BETA);
    }
    if !betas.is_empty() {
        headers.insert(BETA_HEADER.into(), betas.join(","));
    }
    if compat.send_session_affinity_headers == Some(true)
        && let Some(key) = &prepared.request.cache_key
    {
        let name = match compat.session_affinity_format {
            AffinityFormat::Openrouter => "x-session-id",
            _ => "x-session-affinity",
        };
        headers.insert(name.into(), key.clone());
    }
    headers
}

/// The cache holds the request up to each mark: the tools, then the system prompt, then the
/// conversation.
fn mark<T>(prepared: &Prepared, list: &mut [Cacheable<T>]) {
    if prepared.request.cache_key.is_some()
        && let Some(last) = list.last_mut()
    {
        last.cache_control = Some(CacheControl::Ephemeral);
    }
}

fn tools<'a>(prepared: &'a Prepared) -> Vec<Cacheable<Tool<'a>>> {
    let is_eager = prepared.compat.supports_eager_tool_input_streaming != Some(false);
    let mut tools = Vec::new();
    for tool in prepared.tools.declarations() {
        tools.push(Cacheable::from(Tool {
            name: &tool.name,
            description: &tool.description,
            input_schema: &tool.parameters,
            eager_input_streaming: if is_eager { Some(true) } else { None },
        }));
    }
    if prepared.compat.supports_cache_control_on_tools != Some(false) {
        mark(prepared, &mut tools);
    }
    tools
}

fn thinking(prepared: &Prepared) -> Result<Option<Thinking>> {
    if !prepared.request.model.reasoning {
        return Ok(None);
    }
    let binds_thinking = prepared.compat.supports_mid_convo_effort;
    let budget_tokens = prepared.thinking_budget()?;
    let thinking = if !prepared.is_thinking() {
        Thinking::Disabled
    } else if prepared.compat.force_adaptive_thinking || binds_thinking {
        Thinking::Adaptive {
            display: "summarized",
            block_binding: if binds_thinking {
                Some(BlockBinding::DropBlock)
            } else {
                None
            },
        }
    } else if budget_tokens >= MIN_THINKING_TOKENS {
        Thinking::Enabled { budget_tokens }
    } else {
        Thinking::Disabled
    };
    Ok(Some(thinking))
}

fn encode<'a>(prepared: &Prepared, group: Group<'a>) -> Turn<'a> {
    let mut role = Role::User;
    let mut content = Vec::new();
    let mut after_results = Vec::new();
    for message in group {
        match &**message {
            Message::User(user) => content.extend(user.content.iter().filter_map(part)),
            Message::Assistant(reply) => {
                role = Role::Assistant;
                let blocks = reply.content.iter();
                content.extend(blocks.filter_map(|block| reply_part(prepared, block)));
            }
            Message::ToolResult(result) => content.push(result_part(result, &mut after_results)),
            _ => {}
        }
    }
    content.append(&mut after_results);
    Turn {
        role,
        content: content.into_iter().map(Cacheable::from).collect(),
    }
}

/// An error result takes text only, and results must come first in their turn. So the images of an
/// error go to `after_results`.
fn result_part<'a>(result: &'a ToolResultMessage, after_results: &mut Vec<Part<'a>>) -> Part<'a> {
    let mut content = Vec::new();
    let mut images = Vec::new();
    for part in result.content.iter().filter_map(part) {
        match part {
            Part::Image { .. } if result.is_error => images.push(part),
            _ => content.push(part),
        }
    }
    if !images.is_empty() {
        let caption = format!("The images from the failed call {}:", result.tool_call_id);
        after_results.push(Part::Text {
            text: caption.into(),
        });
        after_results.append(&mut images);
    }
    if content.is_empty() {
        content.push(Part::Text {
            text: body::NO_TEXT.into(),
        });
    }
    Part::ToolResult {
        tool_use_id: &result.tool_call_id,
        content,
        is_error: result.is_error,
    }
}

/// The API refuses a text block that is blank.
fn text_part(text: &str) -> Option<Part<'_>> {
    if text.trim().is_empty() {
        return None;
    }
    Some(Part::Text { text: text.into() })
}

fn part(content: &Content) -> Option<Part<'_>> {
    match content {
        Content::Text { text } => text_part(text),
        Content::Image { data, mime_type } => {
            let source = ImageSource {
                media_type: mime_type,
                data,
            };
            Some(Part::Image { source })
        }
    }
}

fn reply_part<'a>(prepared: &Prepared, block: &'a Block) -> Option<Part<'a>> {
    match block {
        Block::Text { text, .. } => text_part(text),
        // Only a request with thinking on can let the server drop a block whose prefix has changed.
        Block::Thinking { .. }
            if prepared.compat.supports_mid_convo_effort && !prepared.is_thinking() =>
        {
            None
        }
        Block::Thinking {
            thinking,
            thinking_signature,
            redacted,
        } => {
            if *redacted {
                let data = thinking_signature.as_ref()?;
                return Some(Part::RedactedThinking { data });
            }
            let signature = thinking_signature.as_deref().unwrap_or_default();
            if signature.trim().is_empty() && !prepared.compat.allow_empty_signature {
                return None;
            }
            Some(Part::Thinking {
                thinking,
                signature,
            })
        }
        Block::ToolCall(call) => Some(Part::ToolUse {
            id: &call.id,
            name: &call.name,
            input: prepared.tools.arguments(call),
        }),
    }
}
