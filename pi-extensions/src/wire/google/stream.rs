//! The chunks of streamed content. Text comes in pieces, and each call whole.

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, ProviderError, Reply};

use crate::wire::http::{self, Events};
use crate::wire::{count, failure, text};

pub async fn read(mut events: Events<'_>, reply: &mut Reply) -> Result<StopReason> {
    let (mut open, mut reason) = (None, None);
    loop {
        let chunk: Value = match events.next().await {
            Ok(Some(json)) if json == "[DONE]" => continue,
            Ok(Some(json)) => http::parse(&json)?,
            ended => return reason.ok_or_else(|| ended.err().unwrap_or_else(|| events.cut_short())),
        };
        if !chunk["error"].is_null() {
            return Err(failure::in_stream(&chunk["error"]).into());
        }
        if let Some(cause) = chunk["promptFeedback"]["blockReason"].as_str() {
            bail!("the provider blocked the prompt ({cause})");
        }
        reply.set_response_id(text(&chunk["responseId"]));
        if let Some(usage) = chunk.get("usageMetadata") {
            // The prompt's count includes the cached tokens, and the reply's leaves out the thoughts.
            let [prompt, cached, said, thought] =
                ["promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount", "thoughtsTokenCount"]
                    .map(|key| count(&usage[key]));
            reply.set_usage(Usage::new(prompt.saturating_sub(cached), said.saturating_add(thought), cached, 0));
        }
        let candidate = &chunk["candidates"][0];
        for part in candidate["content"]["parts"].as_array().into_iter().flatten() {
            add(part, &mut open, reply).await;
        }
        reason = match text(&candidate["finishReason"]) {
            "" | "FINISH_REASON_UNSPECIFIED" => reason,
            "STOP" => Some(StopReason::Stop),
            "MAX_TOKENS" => Some(StopReason::Length),
            slip @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE") => {
                return Err(ProviderError::transient(format!("the model's reply was not usable ({slip})")).into());
            }
            other => bail!("the provider stopped the reply ({other}). {}", text(&candidate["finishMessage"])),
        };
    }
}

/// `open` is the block that more text would continue, and whether it is thinking. A signature ends its block.
async fn add(part: &Value, open: &mut Option<(BlockId, bool)>, reply: &mut Reply) {
    let (said, signature, call) = (text(&part["text"]), text(&part["thoughtSignature"]), part.get("functionCall"));
    if said.is_empty() && signature.is_empty() && call.is_none() {
        return;
    }
    let is_thought = part["thought"] == true;
    if let Some((block, _)) = open.take_if(|(_, was_thought)| call.is_some() || *was_thought != is_thought) {
        reply.end(block).await;
    }
    let block = match (call, *open) {
        (Some(call), _) => reply.begin_tool_call(text(&call["id"]), text(&call["name"])).await,
        (None, Some((block, _))) => block,
        (None, None) if is_thought => reply.begin_thinking(false).await,
        (None, None) => reply.begin_text().await,
    };
    reply.append(block, &call.map_or(said.into(), |call| call["args"].to_string())).await;
    *open = (call.is_none() && signature.is_empty()).then_some((block, is_thought));
    if !signature.is_empty()
        && let Some(stored) = reply.signature_mut(block)
    {
        signature.clone_into(stored);
        reply.end(block).await;
    }
}
