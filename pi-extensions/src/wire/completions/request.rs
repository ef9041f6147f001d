//! The body of a chat completion.

use std::hash::BuildHasher;

use pi::message::{AssistantMessage, Block};
use pi::prelude::*;
use pi::provider::{Request, ToolDeclaration};

use super::REASONING_FIELDS;
use crate::wire::body::{self, Group};
use crate::wire::{compat, effort, openai, schema, text, thinking_budget};

pub fn body(request: &Request) -> Result<Vec<u8>> {
    let is_official = openai::is_official(request);
    let mut fields = json!({ "model": request.model.id, "stream": true });
    if compat(request, "supportsUsageInStreaming") != false {
        fields["stream_options"] = json!({ "include_usage": true });
    }
    // OpenAI's reasoning models refuse the older name, and many other servers overlook the newer
    // one.
    let usual_limit = if is_official || request.model.base_url.contains(".azure.com") {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let limit_field = compat(request, "maxTokensField").as_str();
    fields[limit_field.unwrap_or(usual_limit)] = request.max_tokens.into();
    let supports_store = compat(request, "supportsStore").as_bool();
    if supports_store.unwrap_or(is_official) {
        fields["store"] = false.into();
    }
    if !request.tools.is_empty() || needs_empty_tool_list(request) {
        fields["tools"] = request.tools.iter().map(declaration).collect();
    }
    if request.model.reasoning {
        add_thinking(&mut fields, request)?;
    }
    for (option, field) in [
        ("openRouterRouting", "provider"),
        ("vllmPriority", "priority"),
        ("zaiToolStream", "tool_stream"),
    ] {
        if let Some(value) = request.model.compat.get(option) {
            fields[field] = value.clone();
        }
    }
    if let Some(routing) = request.model.compat.get("vercelGatewayRouting") {
        fields["providerOptions"] = json!({ "gateway": routing });
    }
    openai::add_options(&mut fields, request);

    let mut system = openai::system_items(request);
    mark_for_cache(request, &mut system);
    body::build(
        request,
        &fields,
        "messages",
        &system,
        |group| encode(request, group),
        |items| mark_for_cache(request, items),
    )
}

/// Some servers refuse tool results in a request without the field `tools`.
fn needs_empty_tool_list(request: &Request) -> bool {
    let mut messages = request.messages.iter();
    compat(request, "requiresToolsWithToolHistory") == true
        && messages.any(|message| message.as_tool_result().is_some())
}

fn declaration(tool: &ToolDeclaration) -> Value {
    let function = json!({
        "name": tool.name,
        "description": tool.description,
        "parameters": schema::standard(&tool.parameters),
    });
    json!({ "type": "function", "function": function })
}

fn add_thinking(fields: &mut Value, request: &Request) -> Result<()> {
    let is_on = request.thinking != ThinkingLevel::Off;
    let word = if is_on {
        Some(effort(request))
    } else {
        request.model.thinking_word(ThinkingLevel::Off)
    };
    let budget = thinking_budget(request)?;
    let switch = if is_on { "enabled" } else { "disabled" };
    // Fills in the `$var` placeholders of a `compat` option, and leaves out what has no value.
    let fill_in = |option: &str| -> Value {
        let mut filled = json!({});
        let Some(template) = compat(request, option).as_object() else {
            return filled;
        };
        for (name, value) in template {
            let value = match text(&value["$var"]) {
                "thinking.enabled" => is_on.into(),
                "thinking.effort" => word.into(),
                "thinking.budget" if is_on => budget.into(),
                "thinking.budget" => Value::Null,
                _ => value.clone(),
            };
            if !value.is_null() {
                filled[name] = value;
            }
        }
        filled
    };
    let format = compat(request, "thinkingFormat")
        .as_str()
        .unwrap_or("openai");
    match format {
        "openai" => {}
        "openrouter" => fields["reasoning"] = json!({ "effort": word.unwrap_or("none") }),
        "deepseek" | "ant-ling" | "zai" => fields["thinking"] = json!({ "type": switch }),
        "together" => fields["reasoning"] = json!({ "enabled": is_on }),
        "qwen" => fields["enable_thinking"] = is_on.into(),
        "qwen-chat-template" => {
            fields["chat_template_kwargs"] =
                json!({ "enable_thinking": is_on, "preserve_thinking": true })
        }
        "chat-template" => fields["chat_template_kwargs"] = fill_in("chatTemplateKwargs"),
        "baseten" => fields["chat_template_args"] = fill_in("chatTemplateArgs"),
        "string-thinking" => fields["thinking"] = word.unwrap_or("none").into(),
        other => bail!(
            "`compat.thinkingFormat` of {} is `{other}`, which is no known format",
            request.model.full_id()
        ),
    }
    let usually_has_effort = matches!(
        format,
        "openai" | "deepseek" | "ant-ling" | "together" | "baseten"
    );
    let supports_effort = compat(request, "supportsReasoningEffort").as_bool();
    let has_effort = supports_effort.unwrap_or(usually_has_effort) && format != "openrouter";
    if has_effort
        && (is_on || format == "openai")
        && let Some(word) = word
    {
        fields["reasoning_effort"] = word.into();
    }
    if is_on && let Some(field) = budget_field(request) {
        fields[field] = budget.into();
    }
    Ok(())
}

/// The field in which the server takes a thinking budget, if it does.
fn budget_field(request: &Request) -> Option<&str> {
    if let Some(field) = compat(request, "thinkingTokenBudgetField").as_str() {
        return Some(field);
    }
    if compat(request, "supportsThinkingTokenBudget") == true {
        return Some("thinking_token_budget");
    }
    None
}

/// Marks the last item as the end of what to cache, for gateways in front of Anthropic's models.
fn mark_for_cache(request: &Request, items: &mut [Value]) {
    if compat(request, "cacheControlFormat") != "anthropic" || request.cache_key.is_none() {
        return;
    }
    let Some(item) = items.last_mut() else {
        return;
    };
    let content = &mut item["content"];
    if content.is_string() {
        *content = json!([{ "type": "text", "text": content.take() }]);
    }
    if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }
}

fn encode(request: &Request, group: Group) -> Vec<Value> {
    let mut items = Vec::new();
    let mut images = Vec::new();
    for message in group {
        match &**message {
            Message::User(user) => {
                if follows_results(request, group) {
                    add_reply_to_results(request, &mut items);
                }
                items.push(user_item(&user.content));
            }
            Message::Assistant(reply) => items.push(assistant_item(request, reply)),
            Message::ToolResult(result) => {
                let mut text = message.text();
                if text.is_empty() {
                    text.push_str("[No text.]");
                }
                let id = call_id(request, &result.tool_call_id);
                let mut item = json!({ "role": "tool", "tool_call_id": id, "content": text });
                if compat(request, "requiresToolResultName") == true {
                    item["name"] = result.tool_name.as_str().into();
                }
                items.push(item);
                for part in &result.content {
                    if part.as_text().is_none() {
                        images.push(part.clone());
                    }
                }
            }
            _ => {}
        }
    }
    // A tool message takes text only.
    if !images.is_empty() {
        images.insert(0, Content::text("The images from the tool results:"));
        add_reply_to_results(request, &mut items);
        items.push(user_item(&images));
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
fn add_reply_to_results(request: &Request, items: &mut Vec<Value>) {
    if compat(request, "requiresAssistantAfterToolResult") == true {
        items.push(json!({ "role": "assistant", "content": "Noted." }));
    }
}

/// Mistral takes only ids of nine letters and digits.
fn call_id(request: &Request, id: &str) -> String {
    let fits = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if fits || compat(request, "requiresMistralToolIds") != true {
        return id.into();
    }
    let hash = fnv::FnvBuildHasher::default().hash_one(id);
    format!("{:09x}", hash & 0xf_ffff_ffff)
}

fn user_item(content: &[Content]) -> Value {
    let part = |part: &Content| match part {
        Content::Text { text } => json!({ "type": "text", "text": text }),
        Content::Image { data, mime_type } => {
            let url = openai::data_url(mime_type, data);
            json!({ "type": "image_url", "image_url": { "url": url } })
        }
    };
    let is_plain = content.iter().all(|part| part.as_text().is_some());
    let content: Value = if is_plain {
        Content::join_text(content).into()
    } else {
        content.iter().map(part).collect()
    };
    json!({ "role": "user", "content": content })
}

fn assistant_item(request: &Request, reply: &AssistantMessage) -> Value {
    let mut item = json!({ "role": "assistant" });
    let mut said = reply.text();
    let mut calls = Vec::new();
    if compat(request, "requiresReasoningContentOnAssistantMessages") == true {
        item["reasoning_content"] = "".into();
    }
    for block in &reply.content {
        match block {
            Block::Thinking { thinking, .. }
                if compat(request, "requiresThinkingAsText") == true =>
            {
                said = format!("<thinking>\n{thinking}\n</thinking>\n{said}");
            }
            Block::Thinking {
                thinking,
                thinking_signature: Some(signature),
                ..
            } => match pi::json::parse(signature) {
                Ok(details @ Value::Array(_)) => item["reasoning_details"] = details,
                _ if REASONING_FIELDS.contains(&signature.as_str()) => {
                    let earlier = text(&item[signature]);
                    item[signature] = format!("{earlier}{thinking}").into();
                }
                _ => {}
            },
            Block::ToolCall(call) => {
                let function =
                    json!({ "name": call.name, "arguments": call.arguments.to_string() });
                let id = call_id(request, &call.id);
                let mut encoded = json!({ "id": id, "type": "function", "function": function });
                if let Some(signature) = &call.thought_signature
                    && let Ok(extra @ Value::Object(_)) = pi::json::parse(signature)
                    && extra.get("type").is_none()
                {
                    encoded["extra_content"] = extra;
                }
                calls.push(encoded);
            }
            _ => {}
        }
    }
    let allows_null = compat(request, "requiresNonNullAssistantContent") != true;
    item["content"] = if said.is_empty() && allows_null {
        Value::Null
    } else {
        said.into()
    };
    if !calls.is_empty() {
        item["tool_calls"] = calls.into();
    }
    item
}
