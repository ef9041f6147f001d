//! The body of a request for a message.

use pi::message::Block;
use pi::prelude::*;
use pi::provider::Request;

use crate::wire::body::{self, Group};
use crate::wire::{compat, effort, schema, thinking_budget};

/// The API refuses a smaller budget.
const MIN_THINKING_TOKENS: u64 = 1024;

pub fn body(request: &Request) -> Result<Vec<u8>> {
    // The cache holds the request up to each mark: the tools, then the system prompt, then the
    // conversation.
    let mark = |list: &mut Value| {
        if let Some(last) = list
            .as_array_mut()
            .and_then(|list| list.last_mut())
            .filter(|_| request.cache_key.is_some())
        {
            last["cache_control"] = json!({ "type": "ephemeral" });
        }
    };
    let mut fields =
        json!({ "model": request.model.id, "max_tokens": request.max_tokens, "stream": true });
    if !request.system_prompt.trim().is_empty() {
        fields["system"] = json!([{ "type": "text", "text": request.system_prompt }]);
        mark(&mut fields["system"]);
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter();
        let tools = tools.map(|tool| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "input_schema": schema::standard(&tool.parameters),
            })
        });
        fields["tools"] = tools.collect();
        if compat(request, "supportsCacheControlOnTools") != false {
            mark(&mut fields["tools"]);
        }
    }
    if request.model.reasoning {
        add_thinking(&mut fields, request)?;
    }
    let mark_last = |items: &mut [Value]| {
        items
            .iter_mut()
            .filter(|item| item["role"] == "user")
            .for_each(|item| mark(&mut item["content"]))
    };
    body::build(
        request,
        &fields,
        "messages",
        &[],
        |group| vec![encode(request, group)],
        mark_last,
    )
}

fn add_thinking(fields: &mut Value, request: &Request) -> Result<()> {
    let budget = thinking_budget(request)?;
    fields["thinking"] = if request.thinking != ThinkingLevel::Off
        && compat(request, "forceAdaptiveThinking") == true
    {
        fields["output_config"] = json!({ "effort": Some(effort(request)).filter(|word| *word != "minimal").unwrap_or("low") });
        json!({ "type": "adaptive", "display": "summarized" })
    } else if request.thinking != ThinkingLevel::Off && budget >= MIN_THINKING_TOKENS {
        json!({ "type": "enabled", "budget_tokens": budget })
    } else {
        json!({ "type": "disabled" })
    };
    Ok(())
}

fn encode(request: &Request, group: Group) -> Value {
    let (mut role, mut content) = ("user", Vec::new());
    for message in group {
        match &**message {
            Message::User(user) => content = parts(&user.content),
            Message::Assistant(reply) => {
                (role, content) = (
                    "assistant",
                    reply
                        .content
                        .iter()
                        .filter_map(|b| block(request, b))
                        .collect(),
                )
            }
            Message::ToolResult(result) => content.push(json!({
                "type": "tool_result",
                "tool_use_id": result.tool_call_id,
                "content": match parts(&result.content) {
                    none if none.is_empty() => json!("[No text.]"),
                    parts => parts.into(),
                },
                "is_error": result.is_error,
            })),
            _ => {}
        }
    }
    json!({ "role": role, "content": content })
}

/// The API refuses a text block that is blank.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn parts(content: &[Content]) -> Vec<Value> {
    let part = |part: &Content| match part {
        Content::Text { text } => text_block(text),
        Content::Image { data, mime_type } => Some(
            json!({ "type": "image", "source": { "type": "base64", "media_type": mime_type, "data": data } }),
        ),
    };
    content.iter().filter_map(part).collect()
}

fn block(request: &Request, block: &Block) -> Option<Value> {
    match block {
        Block::Text { text, .. } => text_block(text),
        Block::Thinking {
            thinking_signature,
            redacted: true,
            ..
        } => Some(json!({ "type": "redacted_thinking", "data": thinking_signature.as_ref()? })),
        Block::Thinking {
            thinking,
            thinking_signature,
            ..
        } => {
            let signature = thinking_signature.as_deref().unwrap_or_default();
            let is_accepted =
                !signature.is_empty() || compat(request, "allowEmptySignature") == true;
            is_accepted.then(
                || json!({ "type": "thinking", "thinking": thinking, "signature": signature }),
            )
        }
        Block::ToolCall(call) => Some(
            json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments }),
        ),
    }
}
