//! The body of a request for a response.

use pi::message::Block;
use pi::prelude::*;
use pi::provider::Request;

use crate::wire::body::{self, Group};
use crate::wire::{compat, effort, openai, schema};

/// The API refuses a smaller limit.
const MIN_OUTPUT_TOKENS: u64 = 16;

pub fn body(request: &Request) -> Result<Vec<u8>> {
    let mut fields = json!({ "model": request.model.id, "stream": true, "store": false });
    if compat(request, "supportsMaxOutputTokens") != false {
        fields["max_output_tokens"] = request.max_tokens.max(MIN_OUTPUT_TOKENS).into();
    }
    if !request.tools.is_empty() {
        // Left out, `strict` is on, and then every optional parameter becomes required.
        let tools = request.tools.iter().map(|tool| {
            let parameters = schema::standard(&tool.parameters);
            json!({
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": parameters,
                "strict": false,
            })
        });
        fields["tools"] = tools.collect();
    }
    if request.thinking != ThinkingLevel::Off {
        fields["reasoning"] = json!({ "effort": effort(request), "summary": "auto" });
        fields["include"] = json!(["reasoning.encrypted_content"]);
    } else if request.model.reasoning {
        let word = request.model.thinking_word(ThinkingLevel::Off);
        fields["reasoning"] = json!({ "effort": word.unwrap_or("none") });
    }
    openai::add_options(&mut fields, request);
    let system = openai::system_items(request);
    body::build(request, &fields, "input", &system, encode, |_| {})
}

fn encode(group: Group) -> Vec<Value> {
    let mut items = Vec::new();
    for message in group {
        match &**message {
            Message::User(user) => {
                items.push(json!({ "role": "user", "content": parts(&user.content) }));
            }
            Message::Assistant(reply) => {
                // An item's id refers to the reasoning before it, and is refused without that.
                let is_thinking = |block: &Block| matches!(block, Block::Thinking { .. });
                let has_reasoning = reply.content.iter().any(is_thinking);
                for block in &reply.content {
                    if let Some(item) = item(block, has_reasoning) {
                        items.push(item);
                    }
                }
            }
            Message::ToolResult(result) => {
                let is_plain = result.content.iter().all(|part| part.as_text().is_some());
                let output = if is_plain {
                    message.text().into()
                } else {
                    parts(&result.content)
                };
                let (call_id, _) = split_id(&result.tool_call_id);
                items.push(json!({
                    "type": "function_call_output",
                    "call_id": call_id,
                    "output": output,
                }));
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

fn parts(content: &[Content]) -> Value {
    let part = |part: &Content| match part {
        Content::Text { text } => json!({ "type": "input_text", "text": text }),
        Content::Image { data, mime_type } => {
            let url = openai::data_url(mime_type, data);
            json!({ "type": "input_image", "detail": "auto", "image_url": url })
        }
    };
    content.iter().map(part).collect()
}

fn item(block: &Block, keeps_ids: bool) -> Option<Value> {
    let parse = |signature: &Option<String>| pi::json::parse::<Value>(signature.as_deref()?).ok();
    match block {
        Block::Thinking {
            thinking_signature, ..
        } => parse(thinking_signature).filter(|item| item["type"] == "reasoning"),
        Block::Text {
            text,
            text_signature,
        } => {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            let mut item = json!({
                "type": "message",
                "role": "assistant",
                "status": "completed",
                "content": content,
            });
            let signature = parse(text_signature).unwrap_or_default();
            if let Some(phase) = signature["phase"].as_str() {
                item["phase"] = phase.into();
            }
            if keeps_ids && let Some(id) = signature["id"].as_str() {
                item["id"] = id.into();
            }
            Some(item)
        }
        Block::ToolCall(call) => {
            let (call_id, id) = split_id(&call.id);
            let mut item = json!({
                "type": "function_call",
                "call_id": call_id,
                "name": call.name,
                "arguments": call.arguments.to_string(),
            });
            if keeps_ids && let Some(id) = id {
                item["id"] = id.into();
            }
            Some(item)
        }
    }
}
