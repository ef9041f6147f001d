//! The body of a request for content.

use pi::message::{AssistantMessage, Block};
use pi::prelude::*;
use pi::provider::Request;

use crate::wire::body::{self, Group};
use crate::wire::{compat, effort, schema, thinking_budget};

/// Gemini 3 and later refuse a step's first call without a signature. This one stands for a call of
/// another model.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn body(request: &Request) -> Result<Vec<u8>> {
    let mut fields = json!({ "generationConfig": { "maxOutputTokens": request.max_tokens } });
    if !request.system_prompt.is_empty() {
        fields["systemInstruction"] = json!({ "parts": [{ "text": request.system_prompt }] });
    }
    if !request.tools.is_empty() {
        // Unlike `parameters`, this field takes all of JSON Schema.
        let declarations = request.tools.iter().map(|tool| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "parametersJsonSchema": schema::standard(&tool.parameters),
            })
        });
        fields["tools"] = json!([{ "functionDeclarations": Value::from_iter(declarations) }]);
    }
    if request.model.reasoning {
        let takes_level = match compat(request, "thinkingConfig").as_str() {
            Some(kind) => kind == "level",
            None => !is_before_gemini_3(request),
        };
        fields["generationConfig"]["thinkingConfig"] = match request.thinking {
            ThinkingLevel::Off => json!({ "thinkingBudget": 0 }),
            _ if takes_level => {
                json!({ "includeThoughts": true, "thinkingLevel": effort(request).to_uppercase() })
            }
            _ => json!({ "includeThoughts": true, "thinkingBudget": thinking_budget(request)? }),
        };
    }
    body::build(
        request,
        &fields,
        "contents",
        &[],
        |group| encode(request, group),
        |_| {},
    )
}

fn is_before_gemini_3(request: &Request) -> bool {
    ["gemini-1", "gemini-2"]
        .iter()
        .any(|family| request.model.id.contains(family))
}

fn has_ids(request: &Request) -> bool {
    compat(request, "requiresToolCallId")
        .as_bool()
        .unwrap_or(!is_before_gemini_3(request))
}

fn encode(request: &Request, group: Group) -> Vec<Value> {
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
                parts = reply_parts(request, reply);
            }
            Message::ToolResult(result) => {
                let key = if result.is_error { "error" } else { "output" };
                let mut response =
                    json!({ "name": result.tool_name, "response": { key: message.text() } });
                if has_ids(request) {
                    response["id"] = result.tool_call_id.as_str().into();
                }
                parts.push(json!({ "functionResponse": response }));
                for content in &result.content {
                    if content.as_text().is_none() {
                        images.push(part(content));
                    }
                }
            }
            _ => {}
        }
    }
    let mut turns = Vec::new();
    if !parts.is_empty() {
        turns.push(json!({ "role": role, "parts": parts }));
    }
    // A turn of results must have one part for each call and no other, so images get their own.
    if !images.is_empty() {
        turns.push(json!({ "role": "user", "parts": images }));
    }
    turns
}

fn part(content: &Content) -> Value {
    match content {
        Content::Text { text } => json!({ "text": text }),
        Content::Image { data, mime_type } => {
            json!({ "inlineData": { "mimeType": mime_type, "data": data } })
        }
    }
}

/// Each signature goes back on the part that it came with.
fn reply_parts(request: &Request, reply: &AssistantMessage) -> Vec<Value> {
    let mut needs_stand_in = !is_before_gemini_3(request);
    let mut parts = Vec::new();
    for block in &reply.content {
        let mut signature;
        let mut part = match block {
            Block::Text {
                text,
                text_signature,
            } => {
                signature = text_signature.as_deref();
                json!({ "text": text })
            }
            Block::Thinking {
                thinking,
                thinking_signature,
                ..
            } => {
                signature = thinking_signature.as_deref();
                json!({ "thought": true, "text": thinking })
            }
            Block::ToolCall(call) => {
                signature = call.thought_signature.as_deref();
                if needs_stand_in && signature.is_none() {
                    signature = Some(NO_SIGNATURE);
                }
                // Only the first call must have a signature.
                needs_stand_in = false;
                let mut function = json!({ "name": call.name, "args": call.arguments });
                if has_ids(request) {
                    function["id"] = call.id.as_str().into();
                }
                json!({ "functionCall": function })
            }
        };
        if let Some(signature) = signature {
            part["thoughtSignature"] = signature.into();
        } else if part["text"] == "" {
            continue;
        }
        parts.push(part);
    }
    parts
}
