//! The body of a request for a response.

use pi::message::Block;
use pi::prelude::*;
use serde::Serialize;
use serde_json::Map;

use super::TextSignature;
use crate::wire::body::{self, Group, Items};
use crate::wire::compat::CacheKeyMode;
use crate::wire::{Payload, Prepared, openai};

/// The API refuses a smaller limit.
const MIN_OUTPUT_TOKENS: u64 = 16;

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    options: Map<String, Value>,
    input: &'a Items,
}

#[derive(Default, Serialize)]
struct Options<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    include: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_cache_key: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// Left out, it is on, and then every optional parameter becomes required.
    strict: bool,
}

#[derive(Serialize)]
struct Reasoning<'a> {
    effort: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        status: &'static str,
        content: [Part<'a>; 1],
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: String,
        /// OpenAI drops later reasoning if a call does not go back as it came, with its status.
        status: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Input<'a>,
    },
    #[serde(untagged)]
    Input {
        role: &'static str,
        content: Input<'a>,
    },
    /// A reasoning item, as it came.
    #[serde(untagged)]
    Reasoning(Value),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Input<'a> {
    Text(String),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText {
        text: &'a str,
    },
    InputImage {
        detail: &'static str,
        image_url: String,
    },
    OutputText {
        text: &'a str,
        annotations: [(); 0],
    },
}

pub fn payload(prepared: &Prepared) -> Result<Payload> {
    let request = prepared.request;
    let mut system = Vec::new();
    if !request.system_prompt.is_empty() {
        system.push(Item::Input {
            role: openai::system_role(prepared),
            content: Input::Text(request.system_prompt.clone()),
        });
    }
    let mark_nothing = |_: &mut [Item]| {};
    let input = body::items(
        prepared,
        &system,
        |group| encode(prepared, group),
        mark_nothing,
    )?;
    let body = Body {
        options: openai::with_sampling(&options(prepared), request)?,
        input: &input,
    };
    let mut payload = Payload::new(body::serialize(&body, &input)?);
    if prepared.compat.send_session_affinity_headers != Some(false) {
        let others = ["x-client-request-id"];
        payload.headers = openai::affinity_headers(prepared, "session-id", &others);
    }
    Ok(payload)
}

fn options<'a>(prepared: &'a Prepared) -> Options<'a> {
    let request = prepared.request;
    let mut options = Options {
        model: &request.model.id,
        stream: true,
        ..Options::default()
    };
    if prepared.compat.supports_max_output_tokens != Some(false) {
        options.max_output_tokens = Some(request.max_tokens.max(MIN_OUTPUT_TOKENS));
    }
    for tool in prepared.tools.declarations() {
        options.tools.push(Tool {
            name: &tool.name,
            description: &tool.description,
            parameters: &tool.parameters,
            strict: false,
        });
    }
    if prepared.is_thinking() {
        options.reasoning = Some(Reasoning {
            effort: prepared.effort(),
            summary: Some("auto"),
        });
    } else if request.model.reasoning {
        let word = request.model.thinking_word(ThinkingLevel::Off);
        options.reasoning = Some(Reasoning {
            effort: word.unwrap_or("none"),
            summary: None,
        });
    }
    // Some models reason even when asked not to, and that cannot go back without this.
    if request.model.reasoning {
        options.include.push("reasoning.encrypted_content");
    }
    if prepared.compat.prompt_cache_key_mode != CacheKeyMode::Disabled {
        options.prompt_cache_key = openai::cache_key(request);
    }
    options
}

fn encode<'a>(prepared: &Prepared, group: Group<'a>) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for message in group {
        match &**message {
            Message::User(user) => items.push(Item::Input {
                role: "user",
                content: parts(&user.content),
            }),
            Message::Assistant(reply) => {
                // An item's id refers to the reasoning before it, and is refused without that.
                let is_thinking = |block: &Block| matches!(block, Block::Thinking { .. });
                let has_reasoning = reply.content.iter().any(is_thinking);
                for block in &reply.content {
                    items.extend(item(prepared, block, has_reasoning));
                }
            }
            Message::ToolResult(result) => {
                let is_plain = result.content.iter().all(|part| part.as_text().is_some());
                let output = if is_plain {
                    Input::Text(body::result_text(&result.content))
                } else {
                    parts(&result.content)
                };
                let (call_id, _) = split_id(&result.tool_call_id);
                items.push(Item::FunctionCallOutput { call_id, output });
            }
            _ => {}
        }
    }
    items
}

/// Splits `CALL_ID|ITEM_ID`. A call from another API has no item id.
fn split_id(id: &str) -> (&str, Option<&str>) {
    match id.split_once('|') {
        Some((call_id, item_id)) => (call_id, Some(item_id)),
        None => (id, None),
    }
}

fn parts(content: &[Content]) -> Input<'_> {
    let mut parts = Vec::new();
    for part in content {
        match part {
            Content::Text { text } if text.trim().is_empty() => {}
            Content::Text { text } => parts.push(Part::InputText { text }),
            Content::Image { data, mime_type } => parts.push(Part::InputImage {
                detail: "auto",
                image_url: openai::data_url(mime_type, data),
            }),
        }
    }
    Input::Parts(parts)
}

fn item<'a>(prepared: &Prepared, block: &'a Block, keeps_ids: bool) -> Option<Item<'a>> {
    match block {
        Block::Thinking {
            thinking_signature, ..
        } => {
            let item: Value = pi::json::parse(thinking_signature.as_ref()?).ok()?;
            if item["type"] != "reasoning" {
                return None;
            }
            Some(Item::Reasoning(item))
        }
        Block::Text {
            text,
            text_signature,
        } => {
            let signature = text_signature.as_deref().unwrap_or_default();
            let signature: TextSignature = pi::json::parse(signature).unwrap_or_default();
            Some(Item::Message {
                role: "assistant",
                status: "completed",
                content: [Part::OutputText {
                    text,
                    annotations: [],
                }],
                phase: signature.phase,
                id: if keeps_ids { signature.id } else { None },
            })
        }
        Block::ToolCall(call) => {
            let (call_id, id) = split_id(&call.id);
            // Upstream's sessions may have the id of a custom tool call, which is refused here.
            let is_function_id = id.is_some_and(|id| id.starts_with("fc"));
            Some(Item::FunctionCall {
                call_id,
                name: &call.name,
                arguments: prepared.tools.arguments(call).to_string(),
                status: "completed",
                id: if keeps_ids && is_function_id {
                    id
                } else {
                    None
                },
            })
        }
    }
}
