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
        fields["reasoning"] =
            json!({ "effort": request.model.thinking_word(ThinkingLevel::Off).unwrap_or("none") });
    }
    openai::add_options(&mut fields, request);
    let system = Some(&request.system_prompt).filter(|prompt| !prompt.is_empty());
    let system = Vec::from_iter(
        system.map(|prompt| json!({ "role": openai::system_role(request), "content": prompt })),
    );
    body::build(request, &fields, "input", &system, encode, |_| {})
}

fn encode(group: Group) -> Vec<Value> {
    let items = group.iter().flat_map(|message| match &**message {
        Message::User(user) => vec![json!({ "role": "user", "content": parts(&user.content) })],
        Message::Assistant(reply) => {
            // An item's id refers to the reasoning before it, and is refused without that.
            let has_reasoning = reply
                .content
                .iter()
                .any(|block| matches!(block, Block::Thinking { .. }));
            reply
                .content
                .iter()
                .filter_map(|block| item(block, has_reasoning))
                .collect()
        }
        Message::ToolResult(result) => {
            let is_plain = result.content.iter().all(|part| part.as_text().is_some());
            let output = if is_plain {
                message.text().into()
            } else {
                parts(&result.content)
            };
            vec![json!({
                "type": "function_call_output",
                "call_id": split_id(&result.tool_call_id).0,
                "output": output,
            })]
        }
        _ => Vec::new(),
    });
    items.collect()
}

fn split_id(id: &str) -> (&str, Option<&str>) {
    id.split_once('|')
        .map_or((id, None), |(call, item)| (call, Some(item)))
}

fn parts(content: &[Content]) -> Value {
    let part = |part: &Content| match part {
        Content::Text { text } => json!({ "type": "input_text", "text": text }),
        Content::Image { data, mime_type } => {
            json!({ "type": "input_image", "detail": "auto", "image_url": openai::data_url(mime_type, data) })
        }
    };
    content.iter().map(part).collect()
}

fn item(block: &Block, keeps_ids: bool) -> Option<Value> {
    let parse = |signature: &Option<String>| pi::json::parse::<Value>(signature.as_deref()?).ok();
    let (mut item, id) = match block {
        Block::Thinking {
            thinking_signature, ..
        } => {
            return parse(thinking_signature).filter(|item| item["type"] == "reasoning");
        }
        Block::Text {
            text,
            text_signature,
        } => {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            let mut item = json!({ "type": "message", "role": "assistant", "status": "completed", "content": content });
            let signature = parse(text_signature).unwrap_or_default();
            if let Some(phase) = signature["phase"].as_str() {
                item["phase"] = phase.into();
            }
            (item, signature["id"].as_str().map(str::to_owned))
        }
        Block::ToolCall(call) => {
            let (call_id, id) = split_id(&call.id);
            let item = json!({
                "type": "function_call",
                "call_id": call_id,
                "name": call.name,
                "arguments": call.arguments.to_string(),
            });
            (item, id.map(str::to_owned))
        }
    };
    if let Some(id) = id.filter(|_| keeps_ids) {
        item["id"] = id.into();
    }
    Some(item)
}
