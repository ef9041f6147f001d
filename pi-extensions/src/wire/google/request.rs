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
            let parameters = schema::standard(&tool.parameters);
            json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": parameters })
        });
        fields["tools"] = json!([{ "functionDeclarations": Value::from_iter(declarations) }]);
    }
    if request.model.reasoning {
        let takes_level = compat(request, "thinkingConfig")
            .as_str()
            .map_or(!is_early(request), |kind| kind == "level");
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

/// Whether the model is from before Gemini 3.
fn is_early(request: &Request) -> bool {
    ["gemini-1", "gemini-2"]
        .iter()
        .any(|family| request.model.id.contains(family))
}

fn has_ids(request: &Request) -> bool {
    compat(request, "requiresToolCallId")
        .as_bool()
        .unwrap_or(!is_early(request))
}

fn encode(request: &Request, group: Group) -> Vec<Value> {
    let (mut role, mut parts, mut images) = ("user", Vec::new(), Vec::new());
    for message in group {
        match &**message {
            Message::User(user) => parts.extend(
                user.content
                    .iter()
                    .filter(|one| one.as_text() != Some(""))
                    .map(part),
            ),
            Message::Assistant(reply) => (role, parts) = ("model", reply_parts(request, reply)),
            Message::ToolResult(result) => {
                let key = if result.is_error { "error" } else { "output" };
                let mut response =
                    json!({ "name": result.tool_name, "response": { key: message.text() } });
                if has_ids(request) {
                    response["id"] = result.tool_call_id.as_str().into();
                }
                parts.push(json!({ "functionResponse": response }));
                images.extend(
                    result
                        .content
                        .iter()
                        .filter(|one| one.as_text().is_none())
                        .map(part),
                );
            }
            _ => {}
        }
    }
    // A turn of results must have one part for each call and no other.
    let turns = [(role, parts), ("user", images)]
        .into_iter()
        .filter(|(_, parts)| !parts.is_empty());
    turns
        .map(|(role, parts)| json!({ "role": role, "parts": parts }))
        .collect()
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
    let mut stand_in = Some(NO_SIGNATURE).filter(|_| !is_early(request));
    let parts = reply.content.iter().filter_map(|block| {
        let (mut part, signature) = match block {
            Block::Text {
                text,
                text_signature,
            } => (json!({ "text": text }), text_signature.as_deref()),
            Block::Thinking {
                thinking,
                thinking_signature,
                ..
            } => (
                json!({ "thought": true, "text": thinking }),
                thinking_signature.as_deref(),
            ),
            Block::ToolCall(call) => {
                let mut function = json!({ "name": call.name, "args": call.arguments });
                if has_ids(request) {
                    function["id"] = call.id.as_str().into();
                }
                (
                    json!({ "functionCall": function }),
                    call.thought_signature.as_deref().or(stand_in.take()),
                )
            }
        };
        match signature {
            Some(signature) => part["thoughtSignature"] = signature.into(),
            None if part["text"] == "" => return None,
            None => {}
        }
        Some(part)
    });
    parts.collect()
}
