//! The messages of a chat completion.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use pi::message::{AssistantMessage, Block, ToolUse};
use pi::prelude::*;
use pi::provider::Request;
use serde::Serialize;

use super::tags::{CLOSE, OPEN};
use super::{IN_PARTS, IN_TAGS, REASONING_FIELDS};
use crate::wire::body::{self, CacheControl, Group, Items};
use crate::wire::compat::{CacheControlFormat, Compat, ReasoningField, ThinkingFormat};
use crate::wire::{Prepared, openai};

#[derive(Default, Serialize)]
struct Item<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
    /// The reasoning, by the name of its [`ReasoningField`].
    #[serde(flatten)]
    reasoning: BTreeMap<&'static str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<Vec<Value>>,
    content: Option<ItemContent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
}

impl Item<'_> {
    fn new(role: &'static str, content: ItemContent) -> Self {
        Self {
            role,
            content: Some(content),
            ..Self::default()
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum ItemContent {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    ImageUrl {
        image_url: ImageUrl,
    },
    Thinking {
        thinking: Vec<Part>,
    },
}

impl Part {
    fn text(text: impl Into<String>) -> Self {
        Self::Text {
            text: text.into(),
            cache_control: None,
        }
    }

    fn of(content: &Content) -> Self {
        match content {
            Content::Text { text } => Self::text(text),
            Content::Image { data, mime_type } => {
                let url = openai::data_url(mime_type, data);
                Self::ImageUrl {
                    image_url: ImageUrl { url },
                }
            }
        }
    }
}

#[derive(Serialize)]
struct ImageUrl {
    url: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: String,
    function: Function<'a>,
    /// Holds Gemini's thought signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: String,
}

pub fn items(prepared: &Prepared) -> Result<Items> {
    let mut system = Vec::new();
    let prompt = &prepared.request.system_prompt;
    if !prompt.is_empty() {
        let role = openai::system_role(prepared);
        system.push(Item::new(role, ItemContent::Text(prompt.clone())));
    }
    mark_for_cache(prepared, &mut system);
    body::items(
        prepared,
        &system,
        |group| encode(prepared, group),
        |items| mark_for_cache(prepared, items),
    )
}

/// Marks the last text as the end of what to cache, for gateways in front of Anthropic's models.
fn mark_for_cache(prepared: &Prepared, items: &mut [Item]) {
    let takes_marks = prepared.compat.cache_control_format == Some(CacheControlFormat::Anthropic);
    if !takes_marks || prepared.request.cache_key.is_none() {
        return;
    }
    let Some(item) = items.last_mut() else {
        return;
    };
    let mut parts = match item.content.take() {
        Some(ItemContent::Text(text)) => vec![Part::text(text)],
        Some(ItemContent::Parts(parts)) => parts,
        None => return,
    };
    for part in parts.iter_mut().rev() {
        if let Part::Text { cache_control, .. } = part {
            *cache_control = Some(CacheControl::Ephemeral);
            break;
        }
    }
    item.content = Some(ItemContent::Parts(parts));
}

fn encode<'a>(prepared: &Prepared, group: Group<'a>) -> Vec<Item<'a>> {
    let compat = &prepared.compat;
    let mut items = Vec::new();
    let mut images = Vec::new();
    for message in group {
        match &**message {
            Message::User(user) => {
                if follows_results(prepared.request, group) {
                    add_reply_to_results(prepared, &mut items);
                }
                items.push(Item::new("user", user_content(&user.content)));
            }
            Message::Assistant(reply) => items.push(assistant_item(prepared, reply)),
            Message::ToolResult(result) => {
                let text = body::result_text(&result.content);
                let mut item = Item::new("tool", ItemContent::Text(text));
                item.tool_call_id = Some(call_id(compat, &result.tool_call_id));
                if compat.requires_tool_result_name {
                    item.name = Some(&result.tool_name);
                }
                items.push(item);
                for part in &result.content {
                    if part.as_text().is_none() {
                        images.push(Part::of(part));
                    }
                }
            }
            _ => {}
        }
    }
    // A tool message takes text only.
    if !images.is_empty() {
        images.insert(0, Part::text("The images from the tool results:"));
        add_reply_to_results(prepared, &mut items);
        items.push(Item::new("user", ItemContent::Parts(images)));
    }
    items
}

/// Whether the message before `group` is a tool result.
fn follows_results(request: &Request, group: Group) -> bool {
    match request.messages.element_offset(&group[0]) {
        None | Some(0) => false,
        Some(start) => request.messages[start - 1].as_tool_result().is_some(),
    }
}

/// Some servers refuse a user's message directly after tool results.
fn add_reply_to_results(prepared: &Prepared, items: &mut Vec<Item>) {
    if prepared.compat.requires_assistant_after_tool_result {
        let mut item = empty_reply(prepared);
        item.content = Some(ItemContent::Text("Noted.".into()));
        items.push(item);
    }
}

/// Mistral takes only ids of nine letters and digits.
fn call_id(compat: &Compat, id: &str) -> String {
    let fits = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if fits || !compat.requires_mistral_tool_ids {
        return id.into();
    }
    let hash = fnv::FnvBuildHasher::default().hash_one(id);
    let nine_hex_digits = hash & 0xf_ffff_ffff;
    format!("{nine_hex_digits:09x}")
}

fn user_content(content: &[Content]) -> ItemContent {
    if content.iter().all(|part| part.as_text().is_some()) {
        return ItemContent::Text(Content::join_text(content));
    }
    // Some servers refuse an empty text part.
    let parts = content.iter().filter(|part| part.as_text() != Some(""));
    ItemContent::Parts(parts.map(Part::of).collect())
}

fn empty_reply<'a>(prepared: &Prepared) -> Item<'a> {
    let mut item = Item {
        role: "assistant",
        ..Item::default()
    };
    let is_required = prepared
        .compat
        .requires_reasoning_content_on_assistant_messages;
    if is_required && prepared.request.model.reasoning {
        item.reasoning
            .insert(ReasoningField::ReasoningContent.name(), String::new());
    }
    item
}

fn assistant_item<'a>(prepared: &Prepared, reply: &'a AssistantMessage) -> Item<'a> {
    let compat = &prepared.compat;
    let mut item = empty_reply(prepared);
    let mut said = String::new();
    let mut parts = Vec::new();
    for block in &reply.content {
        if let Block::ToolCall(call) = block {
            item.tool_calls.push(encode_call(prepared, call));
        }
        let Block::Thinking {
            thinking,
            thinking_signature,
            ..
        } = block
        else {
            continue;
        };
        let signature = thinking_signature.as_deref().unwrap_or_default();
        if compat.requires_thinking_as_text {
            said += &format!("<thinking>\n{thinking}\n</thinking>\n");
        } else if signature == IN_TAGS {
            said += &format!("{OPEN}{thinking}{CLOSE}\n\n");
        } else if signature == IN_PARTS || compat.thinking_format == ThinkingFormat::Mistral {
            parts.push(Part::Thinking {
                thinking: vec![Part::text(thinking)],
            });
        } else if let Some(field) = REASONING_FIELDS.iter().find(|one| one.name() == signature) {
            let field = compat.reasoning_replay_field.unwrap_or(*field);
            item.reasoning
                .entry(field.name())
                .or_default()
                .push_str(thinking);
        } else if let Ok(details) = pi::json::parse(signature) {
            item.reasoning_details = Some(details);
        }
    }
    said += &reply.text();
    let refuses_null =
        compat.requires_non_null_assistant_content || compat.requires_assistant_after_tool_result;
    if !parts.is_empty() {
        if !said.is_empty() {
            parts.push(Part::text(said));
        }
        item.content = Some(ItemContent::Parts(parts));
    } else if !said.is_empty() || refuses_null {
        item.content = Some(ItemContent::Text(said));
    }
    item
}

fn encode_call<'a>(prepared: &Prepared, call: &'a ToolUse) -> Call<'a> {
    let mut extra_content = None;
    // Upstream's older sessions keep a reasoning detail here, which has a `type`.
    if let Some(signature) = &call.thought_signature
        && let Ok(extra @ Value::Object(_)) = pi::json::parse(signature)
        && extra.get("type").is_none()
    {
        extra_content = Some(extra);
    }
    Call {
        id: call_id(&prepared.compat, &call.id),
        function: Function {
            name: &call.name,
            arguments: prepared.tools.arguments(call).to_string(),
        },
        extra_content,
    }
}
