//! The chunks of a chat completion.

use pi::message::StopReason;
use std::borrow::Cow;

use pi::prelude::*;
use pi::provider::{BlockId, ProviderError, Reply, Request};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::REASONING_FIELDS;
use super::calls::Calls;
use crate::wire::http::{self, Events};
use crate::wire::{compat, count, failure, openai, text};

/// A field that is read only when it is needed. Servers send null for anything, and some send other types than OpenAI.
#[derive(Clone, Copy, Default, Deserialize)]
struct Leaf<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Leaf<'a> {
    /// Empty if it is no string.
    fn text(self) -> Cow<'a, str> {
        let Some(json) = self.0.map(RawValue::get) else { return Cow::default() };
        match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(plain) if !plain.contains('\\') => plain.into(),
            _ => serde_json::from_str(json).unwrap_or_default(),
        }
    }

    fn value(self) -> Option<Value> {
        Some(serde_json::from_str(self.0?.get()).unwrap_or_default())
    }

    /// Empty if it is no list.
    fn list(self) -> Vec<Value> {
        let json = self.0.map(RawValue::get).filter(|json| json.starts_with('['));
        json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Chunk<'a> {
    id: Leaf<'a>,
    choices: Option<Vec<Option<Choice<'a>>>>,
    usage: Leaf<'a>,
    error: Leaf<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Choice<'a> {
    delta: Option<Delta<'a>>,
    finish_reason: Leaf<'a>,
    usage: Leaf<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Delta<'a> {
    content: Leaf<'a>,
    refusal: Leaf<'a>,
    reasoning_content: Leaf<'a>,
    reasoning: Leaf<'a>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Value>>,
}

#[derive(Default)]
struct Assembly {
    calls: Calls,
    thinking: Option<BlockId>,
    /// OpenRouter's signed and encrypted reasoning, which has to go back as it came.
    details: Vec<Value>,
}

pub async fn read(request: &Request, mut events: Events<'_>, reply: &mut Reply) -> Result<StopReason> {
    let (mut assembly, mut reason) = (Assembly::default(), None);
    loop {
        let json = match events.next().await {
            Ok(Some(json)) if json != "[DONE]" => json,
            Ok(Some(_)) => break,
            // The reply is whole. Only its token counts may be missing.
            Ok(None) | Err(_) if reason.is_some() => break,
            Ok(None) if compat(request, "supportsFinishReason") == false => break,
            Ok(None) => return Err(events.cut_short()),
            Err(error) => return Err(error),
        };
        let chunk: Chunk = http::parse(&json)?;
        if let Some(error) = chunk.error.value() {
            return Err(failure::in_stream(&error).into());
        }
        reply.set_response_id(&chunk.id.text());
        let choice = chunk.choices.into_iter().flatten().flatten().next().unwrap_or_default();
        if let Some(usage) = [chunk.usage, choice.usage].into_iter().filter_map(Leaf::value).find(Value::is_object) {
            let deepseek = usage.get("prompt_cache_hit_tokens").map(|cached| json!({ "cached_tokens": cached }));
            let details = deepseek.as_ref().unwrap_or(&usage["prompt_tokens_details"]);
            reply.set_usage(openai::usage(count(&usage["prompt_tokens"]), count(&usage["completion_tokens"]), details));
        }
        assembly.add(choice.delta.unwrap_or_default(), reply).await;
        reason = match &*choice.finish_reason.text() {
            "" => reason,
            "length" | "max_tokens" | "model_length" => Some(StopReason::Length),
            "content_filter" => bail!("the provider's content filter stopped the reply"),
            "error" | "network_error" => {
                return Err(ProviderError::transient("the provider ended the reply with an error").into());
            }
            _ => reason.or(Some(StopReason::Stop)),
        };
    }
    events.finish().await;
    assembly.keep_details(reply).await;
    Ok(reason.unwrap_or_default())
}

impl Assembly {
    async fn add(&mut self, delta: Delta<'_>, reply: &mut Reply) {
        // A server that fills both fields says the same in each.
        let mut reasoning =
            REASONING_FIELDS.into_iter().zip([delta.reasoning_content, delta.reasoning].map(Leaf::text));
        if let Some((field, thought)) = reasoning.find(|(_, thought)| !thought.is_empty()) {
            self.thinking = reply.thinking(&thought).await;
            if let Some(signature) = self.thinking.and_then(|block| reply.signature_mut(block)) {
                field.clone_into(signature);
            }
        }
        delta.reasoning_details.into_iter().flatten().for_each(|detail| self.add_detail(detail));
        // Mistral sends a list of parts.
        for part in delta.content.list() {
            for thought in part["thinking"].as_array().into_iter().flatten() {
                reply.thinking(text(&thought["text"])).await;
            }
            reply.text(text(&part["text"])).await;
        }
        reply.text(&delta.content.text()).await;
        reply.text(&delta.refusal.text()).await;
        for piece in delta.tool_calls.iter().flatten() {
            self.calls.add(piece, reply).await;
        }
    }

    /// Text and summaries come in pieces, which belong together while their type and index stay the same.
    fn add_detail(&mut self, mut detail: Value) {
        let continues = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail["type"] != "reasoning.encrypted"
        };
        let Some((Value::Object(last), Some(fields))) =
            self.details.last_mut().filter(continues).map(|last| (last, detail.as_object_mut()))
        else {
            return self.details.push(detail);
        };
        for (key, value) in std::mem::take(fields).into_iter().filter(|(_, value)| !value.is_null() && value != "") {
            match last.get_mut(&key) {
                Some(Value::String(so_far)) if key == "text" || key == "summary" => so_far.push_str(text(&value)),
                _ => drop(last.insert(key, value)),
            }
        }
    }

    async fn keep_details(self, reply: &mut Reply) {
        if self.details.is_empty() {
            return;
        }
        let block = match self.thinking {
            Some(block) => block,
            None => reply.begin_thinking(true).await,
        };
        if let Some(signature) = reply.signature_mut(block) {
            *signature = Value::from(self.details).to_string();
        }
    }
}
