//! The body of a chat completion.

use std::hash::BuildHasher;

use pi::message::{AssistantMessage, Block};
use pi::prelude::*;
use pi::provider::Request;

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
    fields[compat(request, "maxTokensField")
        .as_str()
        .unwrap_or(usual_limit)] = request.max_tokens.into();
    if compat(request, "supportsStore")
        .as_bool()
        .unwrap_or(is_official)
    {
        fields["store"] = false.into();
    }
    let has_results = || {
        request
            .messages
            .iter()
            .any(|message| message.as_tool_result().is_some())
    };
    if !request.tools.is_empty()
        || (compat(request, "requiresToolsWithToolHistory") == true && has_results())
    {
        let declare = |tool: &pi::provider::ToolDeclaration| {
            let function = json!({
                "name": tool.name,
                "description": tool.description,
                "parameters": schema::standard(&tool.parameters),
            });
            json!({ "type": "function", "function": function })
        };
        fields["tools"] = request.tools.iter().map(declare).collect();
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

    let marks_cache = |items: &mut [Value]| {
        let is_marked =
            compat(request, "cacheControlFormat") == "anthropic" && request.cache_key.is_some();
        if let Some(last) = items.last_mut().filter(|_| is_marked) {
            mark_for_cache(&mut last["content"]);
        }
    };
    let system = Some(&request.system_prompt).filter(|prompt| !prompt.is_empty());
    let mut system = Vec::from_iter(
        system.map(|prompt| json!({ "role": openai::system_role(request), "content": prompt })),
    );
    marks_cache(&mut system);
    let follows_results = |group: Group| {
        let before = request
            .messages
            .element_offset(&group[0])
            .and_then(|at| request.messages.get(at.checked_sub(1)?));
        before.is_some_and(|before| before.as_tool_result().is_some())
    };
    body::build(
        request,
        &fields,
        "messages",
        &system,
        |group| encode(request, group, follows_results(group)),
        marks_cache,
    )
}

fn add_thinking(fields: &mut Value, request: &Request) -> Result<()> {
    let is_on = request.thinking != ThinkingLevel::Off;
    let word = if is_on {
        Some(effort(request))
    } else {
        request.model.thinking_word(ThinkingLevel::Off)
    };
    let (budget, switch) = (
        thinking_budget(request)?,
        if is_on { "enabled" } else { "disabled" },
    );
    let fill_in = |option: &str| -> Value {
        let value_of = |value: &Value| match text(&value["$var"]) {
            "thinking.enabled" => is_on.into(),
            "thinking.effort" => word.into(),
            "thinking.budget" => is_on.then_some(budget).into(),
            _ => value.clone(),
        };
        let given = compat(request, option).as_object().into_iter().flatten();
        given
            .map(|(name, value)| (name.clone(), value_of(value)))
            .filter(|(_, value)| !value.is_null())
            .collect()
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
    let has_effort = compat(request, "supportsReasoningEffort")
        .as_bool()
        .unwrap_or(usually_has_effort)
        && format != "openrouter";
    if let Some(word) = word.filter(|_| has_effort && (is_on || format == "openai")) {
        fields["reasoning_effort"] = word.into();
    }
    let alias =
        (compat(request, "supportsThinkingTokenBudget") == true).then_some("thinking_token_budget");
    if let Some(field) = compat(request, "thinkingTokenBudgetField")
        .as_str()
        .or(alias)
        .filter(|_| is_on)
    {
        fields[field] = budget.into();
    }
    Ok(())
}

fn mark_for_cache(content: &mut Value) {
    if content.is_string() {
        *content = json!([{ "type": "text", "text": content.take() }]);
    }
    if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }
}

fn encode(request: &Request, group: Group, follows_results: bool) -> Vec<Value> {
    let bridge = || {
        (compat(request, "requiresAssistantAfterToolResult") == true)
            .then(|| json!({ "role": "assistant", "content": "Noted." }))
    };
    let (mut items, mut images) = (Vec::new(), Vec::new());
    for message in group {
        match &**message {
            Message::User(user) => items.extend(
                bridge()
                    .filter(|_| follows_results)
                    .into_iter()
                    .chain([user_item(&user.content)]),
            ),
            Message::Assistant(reply) => items.push(assistant_item(request, reply)),
            Message::ToolResult(result) => {
                let text = Some(message.text())
                    .filter(|text| !text.is_empty())
                    .unwrap_or_else(|| "[No text.]".into());
                let mut item = json!({ "role": "tool", "tool_call_id": call_id(request, &result.tool_call_id), "content": text });
                if compat(request, "requiresToolResultName") == true {
                    item["name"] = result.tool_name.as_str().into();
                }
                items.push(item);
                images.extend(
                    result
                        .content
                        .iter()
                        .filter(|part| part.as_text().is_none())
                        .cloned(),
                );
            }
            _ => {}
        }
    }
    // A tool message takes text only.
    if !images.is_empty() {
        images.insert(0, Content::text("The images from the tool results:"));
        items.extend(bridge().into_iter().chain([user_item(&images)]));
    }
    items
}

/// Mistral takes only ids of nine letters and digits.
fn call_id(request: &Request, id: &str) -> String {
    let fits = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if fits || compat(request, "requiresMistralToolIds") != true {
        return id.into();
    }
    format!(
        "{:09x}",
        fnv::FnvBuildHasher::default().hash_one(id) & 0xf_ffff_ffff
    )
}

fn user_item(content: &[Content]) -> Value {
    let part = |part: &Content| match part {
        Content::Text { text } => json!({ "type": "text", "text": text }),
        Content::Image { data, mime_type } => {
            json!({ "type": "image_url", "image_url": { "url": openai::data_url(mime_type, data) } })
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
    let (mut item, mut said, mut calls) =
        (json!({ "role": "assistant" }), reply.text(), Vec::new());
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
                    item[signature] = (text(&item[signature]).to_owned() + thinking).into()
                }
                _ => {}
            },
            Block::ToolCall(call) => {
                let function =
                    json!({ "name": call.name, "arguments": call.arguments.to_string() });
                let mut encoded = json!({ "id": call_id(request, &call.id), "type": "function", "function": function });
                let extra = call
                    .thought_signature
                    .as_deref()
                    .and_then(|signature| pi::json::parse::<Value>(signature).ok());
                if let Some(extra) =
                    extra.filter(|extra| extra.is_object() && extra.get("type").is_none())
                {
                    encoded["extra_content"] = extra;
                }
                calls.push(encoded);
            }
            _ => {}
        }
    }
    item["content"] = (!said.is_empty()
        || compat(request, "requiresNonNullAssistantContent") == true)
        .then_some(said)
        .into();
    if !calls.is_empty() {
        item["tool_calls"] = calls.into();
    }
    item
}
