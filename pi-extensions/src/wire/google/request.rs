//! The body of a request for content.

use std::borrow::Cow;

use pi::message::{AssistantMessage, Block};
use pi::prelude::*;
use serde::Serialize;

use crate::wire::body::{self, Group, Items};
use crate::wire::compat::ThinkingConfig;
use crate::wire::{Payload, Prepared};

/// Gemini 3 and later refuse a step's first call without a signature. This one stands for a call of
/// another model.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    generation_config: GenerationConfig,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Instruction<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[Tools<'a>; 1]>,
    contents: &'a Items,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig {
    max_output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<Thinking>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Thinking {
    #[serde(skip_serializing_if = "Option::is_none")]
    include_thoughts: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_level: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_budget: Option<u64>,
}

#[derive(Serialize)]
struct Instruction<'a> {
    parts: [PartKind<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tools<'a> {
    function_declarations: Vec<Declaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    /// Unlike `parameters`, this field takes all of JSON Schema.
    parameters_json_schema: &'a Value,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    thought: Option<bool>,
    #[serde(flatten)]
    data: PartKind<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

impl<'a> From<PartKind<'a>> for Part<'a> {
    fn from(data: PartKind<'a>) -> Self {
        Self {
            thought: None,
            data,
            thought_signature: None,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[allow(clippy::enum_variant_names, reason = "they are the API's names")]
enum PartKind<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall {
        name: &'a str,
        args: Cow<'a, Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
    },
    FunctionResponse {
        name: &'a str,
        response: Outcome,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Part<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Outcome {
    Output(String),
    Error(String),
}

pub fn payload(prepared: &Prepared) -> Result<Payload> {
    let request = prepared.request;
    let mark_nothing = |_: &mut [Turn]| {};
    let contents = body::items(prepared, &[], |group| encode(prepared, group), mark_nothing)?;
    let mut body = Body {
        generation_config: GenerationConfig {
            max_output_tokens: request.max_tokens,
            thinking_config: thinking(prepared)?,
        },
        system_instruction: None,
        tools: None,
        contents: &contents,
    };
    if !request.system_prompt.is_empty() {
        let parts = [PartKind::Text(&request.system_prompt)];
        body.system_instruction = Some(Instruction { parts });
    }
    let mut function_declarations = Vec::new();
    for tool in prepared.tools.declarations() {
        function_declarations.push(Declaration {
            name: &tool.name,
            description: &tool.description,
            parameters_json_schema: &tool.parameters,
        });
    }
    if !function_declarations.is_empty() {
        body.tools = Some([Tools {
            function_declarations,
        }]);
    }
    Ok(Payload::new(body::serialize(&body, &contents)?))
}

fn thinking(prepared: &Prepared) -> Result<Option<Thinking>> {
    if !prepared.request.model.reasoning {
        return Ok(None);
    }
    let mut thinking = Thinking::default();
    if !prepared.is_thinking() {
        thinking.thinking_budget = Some(0);
        return Ok(Some(thinking));
    }
    thinking.include_thoughts = Some(true);
    let takes_level = match prepared.compat.thinking_config {
        Some(kind) => kind == ThinkingConfig::Level,
        None => !is_before_gemini_3(prepared),
    };
    if takes_level {
        thinking.thinking_level = Some(prepared.effort().to_uppercase());
    } else {
        thinking.thinking_budget = Some(prepared.thinking_budget()?);
    }
    Ok(Some(thinking))
}

fn is_before_gemini_3(prepared: &Prepared) -> bool {
    let id = &prepared.request.model.id;
    id.contains("gemini-1") || id.contains("gemini-2")
}

/// A call's id, if the model takes ids.
fn call_id<'a>(prepared: &Prepared, id: &'a str) -> Option<&'a str> {
    let configured = prepared.compat.requires_tool_call_id;
    let takes_ids = configured.unwrap_or(!is_before_gemini_3(prepared));
    if takes_ids { Some(id) } else { None }
}

fn encode<'a>(prepared: &Prepared, group: Group<'a>) -> Vec<Turn<'a>> {
    let mut role = "user";
    let mut parts = Vec::new();
    let mut images = Vec::new();
    for message in group {
        match &**message {
            Message::User(user) => {
                for content in &user.content {
                    if content.as_text() != Some("") {
                        parts.push(part(content));
                    }
                }
            }
            Message::Assistant(reply) => {
                role = "model";
                parts = reply_parts(prepared, reply);
            }
            Message::ToolResult(result) => {
                let text = body::result_text(&result.content);
                let response = if result.is_error {
                    Outcome::Error(text)
                } else {
                    Outcome::Output(text)
                };
                let mut own_images = Vec::new();
                for content in &result.content {
                    if content.as_text().is_none() {
                        own_images.push(part(content));
                    }
                }
                if is_before_gemini_3(prepared) {
                    images.append(&mut own_images);
                }
                parts.push(Part::from(PartKind::FunctionResponse {
                    name: &result.tool_name,
                    response,
                    parts: own_images,
                    id: call_id(prepared, &result.tool_call_id),
                }));
            }
            _ => {}
        }
    }
    let mut turns = Vec::new();
    if !parts.is_empty() {
        turns.push(Turn { role, parts });
    }
    // Older models take no images in a result. A turn of results must have one part for each call
    // and no other, so the images get their own.
    if !images.is_empty() {
        turns.push(Turn {
            role: "user",
            parts: images,
        });
    }
    turns
}

fn part(content: &Content) -> Part<'_> {
    match content {
        Content::Text { text } => PartKind::Text(text).into(),
        Content::Image { data, mime_type } => PartKind::InlineData { mime_type, data }.into(),
    }
}

/// Each signature goes back on the part that it came with.
fn reply_parts<'a>(prepared: &Prepared, reply: &'a AssistantMessage) -> Vec<Part<'a>> {
    let mut needs_stand_in = !is_before_gemini_3(prepared);
    let mut parts = Vec::new();
    for block in &reply.content {
        let part = match block {
            Block::Text {
                text,
                text_signature,
            } => Part {
                thought: None,
                data: PartKind::Text(text),
                thought_signature: text_signature.as_deref(),
            },
            Block::Thinking {
                thinking,
                thinking_signature,
                ..
            } => Part {
                thought: Some(true),
                data: PartKind::Text(thinking),
                thought_signature: thinking_signature.as_deref(),
            },
            Block::ToolCall(call) => {
                let mut part = Part::from(PartKind::FunctionCall {
                    name: &call.name,
                    args: prepared.tools.arguments(call),
                    id: call_id(prepared, &call.id),
                });
                part.thought_signature = call.thought_signature.as_deref();
                if needs_stand_in {
                    part.thought_signature.get_or_insert(NO_SIGNATURE);
                }
                // Only the first call must have a signature.
                needs_stand_in = false;
                part
            }
        };
        let is_empty = matches!(part.data, PartKind::Text("")) && part.thought_signature.is_none();
        if !is_empty {
            parts.push(part);
        }
    }
    parts
}
