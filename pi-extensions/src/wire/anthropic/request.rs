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
        if request.cache_key.is_some()
            && let Value::Array(list) = list
            && let Some(last) = list.last_mut()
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
        for item in items {
            if item["role"] == "user" {
                mark(&mut item["content"]);
            }
        }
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
    let is_on = request.thinking != ThinkingLevel::Off;
    if is_on && compat(request, "forceAdaptiveThinking") == true {
        let effort = match effort(request) {
            "minimal" => "low",
            other => other,
        };
        fields["output_config"] = json!({ "effort": effort });
        fields["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
    } else if is_on && budget >= MIN_THINKING_TOKENS {
        fields["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
    } else {
        fields["thinking"] = json!({ "type": "disabled" });
    }
    Ok(())
}

fn encode(request: &Request, group: Group) -> Value {
    let mut role = "user";
    let mut content = Vec::new();
    for message in group {
        match &**message {
            Message::User(user) => content = parts(&user.content),
            Message::Assistant(reply) => {
                role = "assistant";
                let blocks = reply.content.iter();
                content = blocks.filter_map(|one| block(request, one)).collect();
            }
            Message::ToolResult(result) => content.push(json!({
                "type": "tool_result",
                "tool_use_id": result.tool_call_id,
                "content": result_content(&result.content),
                "is_error": result.is_error,
            })),
            _ => {}
        }
    }
    json!({ "role": role, "content": content })
}

fn result_content(content: &[Content]) -> Value {
    let parts = parts(content);
    if parts.is_empty() {
        return "[No text.]".into();
    }
    parts.into()
}

/// The API refuses a text block that is blank.
fn text_block(text: &str) -> Option<Value> {
    if text.trim().is_empty() {
        return None;
    }
    Some(json!({ "type": "text", "text": text }))
}

fn parts(content: &[Content]) -> Vec<Value> {
    let part = |part: &Content| match part {
        Content::Text { text } => text_block(text),
        Content::Image { data, mime_type } => {
            let source = json!({ "type": "base64", "media_type": mime_type, "data": data });
            Some(json!({ "type": "image", "source": source }))
        }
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
            if signature.is_empty() && compat(request, "allowEmptySignature") != true {
                return None;
            }
            Some(json!({ "type": "thinking", "thinking": thinking, "signature": signature }))
        }
        Block::ToolCall(call) => Some(json!({
            "type": "tool_use",
            "id": call.id,
            "name": call.name,
            "input": call.arguments,
        })),
    }
}
