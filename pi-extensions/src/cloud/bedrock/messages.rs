//! The messages of a request.

use std::borrow::Cow;

use pi::message::{Block, ToolResultMessage};
use pi::prelude::*;
use serde::Serialize;

use crate::wire::Tools;
use crate::wire::body::{self, Group};

#[derive(Serialize)]
pub struct Turn<'a> {
    pub role: Role,
    pub content: Vec<Part<'a>>,
}

#[derive(PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Part<'a> {
    Text(Cow<'a, str>),
    Image {
        format: &'a str,
        source: ImageSource<'a>,
    },
    ReasoningContent(Reasoning<'a>),
    ToolUse {
        tool_use_id: &'a str,
        name: &'a str,
        input: Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Vec<Part<'a>>,
        status: &'static str,
    },
    CachePoint(CachePoint),
}

#[derive(Serialize)]
pub struct ImageSource<'a> {
    bytes: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Reasoning<'a> {
    ReasoningText {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        signature: Option<&'a str>,
    },
    RedactedContent(&'a str),
}

/// Marks the end of what to cache.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum CachePoint {
    Default,
}

/// Encodes messages for one model.
pub struct Encoder<'t> {
    pub tools: &'t Tools,
    pub is_claude: bool,
    pub replays_reasoning: bool,
}

impl Encoder<'_> {
    /// The API refuses a turn without content, so an empty reply has no turn.
    pub fn turn<'a>(&self, group: Group<'a>) -> Option<Turn<'a>> {
        let mut role = Role::User;
        let mut content = Vec::new();
        let mut after_results = Vec::new();
        for message in group {
            match &**message {
                Message::User(user) => content.extend(user.content.iter().filter_map(part)),
                Message::Assistant(reply) => {
                    role = Role::Assistant;
                    let blocks = reply.content.iter();
                    content.extend(blocks.filter_map(|block| self.reply_part(block)));
                }
                Message::ToolResult(result) => {
                    content.push(self.result_part(result, &mut after_results));
                }
                _ => {}
            }
        }
        content.append(&mut after_results);
        if content.is_empty() {
            if role == Role::Assistant {
                return None;
            }
            content.push(Part::Text(body::NO_TEXT.into()));
        }
        Some(Turn { role, content })
    }

    /// Claude takes only text in an error result, so its images go to `after_results`.
    fn result_part<'a>(
        &self,
        result: &'a ToolResultMessage,
        after_results: &mut Vec<Part<'a>>,
    ) -> Part<'a> {
        let mut content = Vec::new();
        let mut images = Vec::new();
        for part in result.content.iter().filter_map(part) {
            match part {
                Part::Image { .. } if result.is_error && self.is_claude => images.push(part),
                _ => content.push(part),
            }
        }
        if !images.is_empty() {
            let caption = format!("The images from the failed call {}:", result.tool_call_id);
            after_results.push(Part::Text(caption.into()));
            after_results.append(&mut images);
        }
        if content.is_empty() {
            content.push(Part::Text(body::NO_TEXT.into()));
        }
        Part::ToolResult {
            tool_use_id: &result.tool_call_id,
            content,
            status: if result.is_error { "error" } else { "success" },
        }
    }

    fn reply_part<'a>(&self, block: &'a Block) -> Option<Part<'a>> {
        match block {
            Block::Text { text, .. } => text_part(text),
            Block::Thinking {
                thinking,
                thinking_signature,
                redacted,
            } => {
                let signature = thinking_signature.as_deref().unwrap_or_default();
                let reasoning = self.reasoning(thinking, signature, *redacted)?;
                Some(Part::ReasoningContent(reasoning))
            }
            Block::ToolCall(call) => {
                let mut input = self.tools.arguments(call).into_owned();
                remove_empty_keys(&mut input);
                Some(Part::ToolUse {
                    tool_use_id: &call.id,
                    name: &call.name,
                    input,
                })
            }
        }
    }

    /// Claude refuses thinking without a signature, and other models refuse a signature.
    fn reasoning<'a>(
        &self,
        text: &'a str,
        signature: &'a str,
        is_redacted: bool,
    ) -> Option<Reasoning<'a>> {
        if !self.replays_reasoning {
            return None;
        }
        let is_signed = !signature.trim().is_empty();
        if is_redacted {
            if !is_signed {
                return None;
            }
            return Some(Reasoning::RedactedContent(signature));
        }
        if text.trim().is_empty() || (self.is_claude && !is_signed) {
            return None;
        }
        Some(Reasoning::ReasoningText {
            text,
            signature: if self.is_claude {
                Some(signature)
            } else {
                None
            },
        })
    }
}

/// The API refuses a text block that is blank.
pub fn text_part(text: &str) -> Option<Part<'_>> {
    if text.trim().is_empty() {
        return None;
    }
    Some(Part::Text(text.into()))
}

fn part(content: &Content) -> Option<Part<'_>> {
    match content {
        Content::Text { text } => text_part(text),
        Content::Image { data, mime_type } => {
            let format = match mime_type.trim_start_matches("image/") {
                "jpg" => "jpeg",
                other => other,
            };
            let source = ImageSource { bytes: data };
            Some(Part::Image { format, source })
        }
    }
}

/// Models sometimes write an empty key in a call's arguments, and the API refuses to take it back.
fn remove_empty_keys(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.shift_remove("");
            for field in fields.values_mut() {
                remove_empty_keys(field);
            }
        }
        Value::Array(items) => {
            for item in items {
                remove_empty_keys(item);
            }
        }
        _ => {}
    }
}
