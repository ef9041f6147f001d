//! The chunks of a chat completion.

use std::borrow::Cow;

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, Reply, Request};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::REASONING_FIELDS;
use super::calls::Calls;
use crate::wire::ending::Ending;
use crate::wire::http::{self, DONE, Events};
use crate::wire::{compat, count, failure, field, openai, text};

/// A field that is read only when it is needed. Servers send null for anything, and some send other
/// types than OpenAI.
#[derive(Clone, Copy, Default, Deserialize)]
struct Leaf<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Leaf<'a> {
    /// Does what [`field::string`] does, without a copy in the usual case.
    fn string(self) -> Result<Cow<'a, str>> {
        let Some(json) = self.0.map(RawValue::get) else {
            return Ok(Cow::default());
        };
        if let Some(rest) = json.strip_prefix('"')
            && let Some(plain) = rest.strip_suffix('"')
            && !plain.contains('\\')
        {
            return Ok(plain.into());
        }
        match self.value()? {
            Value::String(unescaped) => Ok(unescaped.into()),
            other => Ok(field::string(&other)?.to_owned().into()),
        }
    }

    fn value(self) -> Result<Value> {
        let Some(json) = self.0.map(RawValue::get) else {
            return Ok(Value::Null);
        };
        serde_json::from_str(json).map_err(|error| field::damaged(error, json))
    }

    fn is_list(self) -> bool {
        self.0.is_some_and(|json| json.get().starts_with('['))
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
    /// The older form of a single tool call.
    function_call: Option<Value>,
}

#[derive(Default)]
struct Assembly {
    calls: Calls,
    thinking: Option<BlockId>,
    /// OpenRouter's signed and encrypted reasoning, which has to go back as it came.
    details: Vec<Value>,
    ending: Ending,
}

pub async fn read(
    request: &Request,
    mut events: Events<'_>,
    reply: &mut Reply,
) -> Result<StopReason> {
    let mut assembly = Assembly::default();
    loop {
        let json = match events.next().await {
            Ok(Some(json)) if json == DONE => break,
            Ok(Some(json)) => json,
            // The reply is whole. Only its token counts may be missing.
            Ok(None) | Err(_) if assembly.ending.has_reason() => break,
            Ok(None) if compat(request, "supportsFinishReason") == false => break,
            Ok(None) => return Err(events.cut_short()),
            Err(error) => return Err(error),
        };
        assembly.add_chunk(http::parse(&json)?, reply).await?;
    }
    if !events.has_begun {
        return Err(events.cut_short());
    }
    events.finish().await;
    let stop_reason = assembly.ending.stop_reason(request)?;
    assembly.keep_details(reply).await;
    Ok(stop_reason)
}

fn usage_of(counts: &Value) -> Usage {
    let prompt = count(&counts["prompt_tokens"]);
    let output = count(&counts["completion_tokens"]);
    // DeepSeek has its own field for cached tokens.
    if let Some(cached) = counts.get("prompt_cache_hit_tokens") {
        return openai::usage(prompt, output, &json!({ "cached_tokens": cached }));
    }
    openai::usage(prompt, output, &counts["prompt_tokens_details"])
}

impl Assembly {
    async fn add_chunk(&mut self, chunk: Chunk<'_>, reply: &mut Reply) -> Result<()> {
        let error = chunk.error.value()?;
        if !error.is_null() {
            return Err(failure::in_stream(&error).into());
        }
        if let Ok(id) = chunk.id.string() {
            reply.set_response_id(&id);
        }
        let choices = chunk.choices.unwrap_or_default();
        let choice = choices.into_iter().flatten().next().unwrap_or_default();
        for leaf in [choice.usage, chunk.usage] {
            let counts = leaf.value()?;
            if counts.is_object() {
                let usage = usage_of(&counts);
                self.ending.set_usage(&usage);
                reply.set_usage(usage);
            }
        }
        let delta = choice.delta.unwrap_or_default();
        self.add_delta(delta, reply).await?;
        self.ending.set_reason(&choice.finish_reason.string()?, "")
    }

    async fn add_delta(&mut self, delta: Delta<'_>, reply: &mut Reply) -> Result<()> {
        for (name, leaf) in REASONING_FIELDS
            .into_iter()
            .zip([delta.reasoning_content, delta.reasoning])
        {
            if let Some(block) = reply.thinking(&leaf.string()?).await {
                self.thinking = Some(block);
                if let Some(signature) = reply.signature_mut(block) {
                    name.clone_into(signature);
                }
                // A server that fills both fields says the same in each.
                break;
            }
        }
        for detail in delta.reasoning_details.unwrap_or_default() {
            self.add_detail(detail);
        }

        if delta.content.is_list() {
            self.add_parts(&delta.content.value()?, reply).await?;
        } else {
            self.add_text(&delta.content.string()?, reply).await;
        }
        self.add_text(&delta.refusal.string()?, reply).await;

        let mut pieces = delta.tool_calls.unwrap_or_default();
        if pieces.is_empty()
            && let Some(function) = delta.function_call
        {
            pieces.push(json!({ "function": function }));
        }
        for piece in &pieces {
            self.calls.add(piece, reply).await?;
        }
        self.ending.has_answer |= !self.calls.is_empty();
        Ok(())
    }

    /// Mistral sends content as a list of parts.
    async fn add_parts(&mut self, parts: &Value, reply: &mut Reply) -> Result<()> {
        for part in field::list(parts)? {
            let part = field::object(part)?;
            for thought in field::list(&part["thinking"])? {
                let thought = field::object(thought)?;
                reply.thinking(field::string(&thought["text"])?).await;
            }
            self.add_text(field::string(&part["text"])?, reply).await;
        }
        Ok(())
    }

    async fn add_text(&mut self, said: &str, reply: &mut Reply) {
        self.ending.has_answer |= !said.is_empty();
        reply.text(said).await;
    }

    /// Text and summaries come in pieces, which belong together while their type and index stay the
    /// same.
    fn add_detail(&mut self, detail: Value) {
        if let Some(last) = self.details.last_mut()
            && last["type"] == detail["type"]
            && last["index"] == detail["index"]
            && detail["type"] != "reasoning.encrypted"
            && let Some(last) = last.as_object_mut()
            && let Some(fields) = detail.as_object()
        {
            for (key, value) in fields {
                if value.is_null() || value == "" {
                    continue;
                }
                if let Some(Value::String(so_far)) = last.get_mut(key)
                    && (key == "text" || key == "summary")
                {
                    so_far.push_str(text(value));
                } else {
                    last.insert(key.clone(), value.clone());
                }
            }
        } else {
            self.details.push(detail);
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
