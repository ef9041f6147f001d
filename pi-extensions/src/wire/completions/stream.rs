//! The chunks of a chat completion.

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, Reply};
use serde::Deserialize;

use super::calls::{Calls, SentCall};
use super::tags::ThinkTags;
use super::{IN_PARTS, REASONING_FIELDS};
use crate::wire::field::{self, Field, List, Object};
use crate::wire::openai::CacheCounts;
use crate::wire::{DONE, Ending, Events, Prepared, bill, failure, openai};

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Chunk<'a> {
    id: Field<'a>,
    choices: List<Choice<'a>>,
    usage: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Choice<'a> {
    delta: Object<Delta<'a>>,
    finish_reason: Field<'a>,
    usage: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Delta<'a> {
    content: Field<'a>,
    refusal: Field<'a>,
    reasoning_content: Field<'a>,
    reasoning: Field<'a>,
    reasoning_text: Field<'a>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: List<SentCall<'a>>,
    /// The older form of a single tool call.
    function_call: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Part<'a> {
    text: Field<'a>,
    thinking: List<Part<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Counts<'a> {
    prompt_tokens: Field<'a>,
    completion_tokens: Field<'a>,
    prompt_tokens_details: Field<'a>,
    /// DeepSeek's place for the cached tokens.
    prompt_cache_hit_tokens: Field<'a>,
    /// Moonshot's place for them.
    cached_tokens: Field<'a>,
}

#[derive(Default)]
struct Assembly {
    calls: Calls,
    tags: ThinkTags,
    thinking: Option<BlockId>,
    /// OpenRouter's signed and encrypted reasoning, which has to go back as it came.
    details: Vec<Value>,
    ending: Ending,
}

pub async fn read(
    prepared: &Prepared<'_>,
    mut events: Events<'_>,
    reply: &mut Reply,
) -> Result<StopReason> {
    let mut assembly = Assembly::default();
    loop {
        let frame = match events.next().await {
            Ok(Some(frame)) if frame.data == DONE => break,
            Ok(Some(frame)) => frame,
            // The reply is whole. Only its token counts may be missing.
            Ok(None) | Err(_) if assembly.ending.has_reason() => break,
            Ok(None) if prepared.compat.supports_finish_reason == Some(false) => break,
            Ok(None) => return Err(events.cut_short()),
            Err(error) => return Err(error),
        };
        let chunk = field::parse(&frame.data)?;
        assembly.add_chunk(&chunk, reply).await?;
    }
    if !events.has_begun() {
        return Err(events.cut_short());
    }
    events.finish().await;
    assembly.ending.has_answer |= assembly.tags.flush(reply).await;
    let stop_reason = assembly.ending.stop_reason(prepared.request)?;
    assembly.keep_details(reply).await;
    Ok(stop_reason)
}

fn usage_of(counts: &Counts) -> Usage {
    let mut cache: CacheCounts = counts.prompt_tokens_details.optional().unwrap_or_default();
    for other_place in [counts.prompt_cache_hit_tokens, counts.cached_tokens] {
        if cache.cached_tokens.count() == 0 {
            cache.cached_tokens = other_place;
        }
    }
    openai::usage(
        counts.prompt_tokens.count(),
        counts.completion_tokens.count(),
        &cache,
    )
}

impl Assembly {
    async fn add_chunk(&mut self, chunk: &Chunk<'_>, reply: &mut Reply) -> Result<()> {
        if !chunk.error.is_null() {
            return Err(failure::in_stream(&chunk.error.value()?).into());
        }
        reply.set_response_id(&chunk.id.label());
        self.update_usage(chunk.usage, reply);
        let Some(choice) = chunk.choices.items().next() else {
            return Ok(());
        };
        if chunk.usage.is_empty() {
            self.update_usage(choice.usage, reply);
        }
        let Object(delta) = &choice.delta;
        self.add_delta(delta, reply).await?;
        self.ending.set_reason(&choice.finish_reason.string()?, "")
    }

    fn update_usage(&mut self, sent: Field, reply: &mut Reply) {
        let Some(counts) = sent.optional() else {
            return;
        };
        let usage = usage_of(&counts);
        self.ending.set_usage(&usage);
        reply.set_usage(usage);
        bill::apply(sent, reply);
    }

    async fn add_delta(&mut self, delta: &Delta<'_>, reply: &mut Reply) -> Result<()> {
        let thoughts = [
            &delta.reasoning_content,
            &delta.reasoning,
            &delta.reasoning_text,
        ];
        for (field, thought) in REASONING_FIELDS.into_iter().zip(thoughts) {
            if !thought.is_empty() {
                self.add_thinking(&thought.string()?, field.name(), reply)
                    .await;
                // A server that fills several fields says the same in each.
                break;
            }
        }
        for detail in delta.reasoning_details.iter().flatten() {
            self.add_detail(detail);
        }

        if delta.content.is_list() {
            self.add_parts(&delta.content.list()?, reply).await?;
        } else {
            self.add_text(&delta.content.string()?, reply).await;
        }
        self.add_text(&delta.refusal.string()?, reply).await;

        let mut pieces = delta.tool_calls.items().peekable();
        let has_list = pieces.peek().is_some();
        if !has_list && delta.function_call.is_empty() {
            return Ok(());
        }
        self.tags.flush(reply).await;
        for piece in pieces {
            self.calls.add(piece, reply).await?;
        }
        if !has_list {
            let older_form = SentCall::of_function(delta.function_call);
            self.calls.add(&older_form, reply).await?;
        }
        self.ending.has_answer |= !self.calls.is_empty();
        Ok(())
    }

    /// Mistral sends content as a list of parts.
    async fn add_parts(&mut self, parts: &List<Part<'_>>, reply: &mut Reply) -> Result<()> {
        for part in parts.items() {
            for thought in part.thinking.items() {
                self.add_thinking(&thought.text.string()?, IN_PARTS, reply)
                    .await;
            }
            self.add_text(&part.text.string()?, reply).await;
        }
        Ok(())
    }

    async fn add_thinking(&mut self, thought: &str, origin: &str, reply: &mut Reply) {
        let Some(block) = reply.thinking(thought).await else {
            return;
        };
        self.thinking = Some(block);
        if let Some(signature) = reply.signature_mut(block) {
            origin.clone_into(signature);
        }
    }

    async fn add_text(&mut self, said: &str, reply: &mut Reply) {
        if !said.is_empty() {
            self.ending.has_answer |= self.tags.add(said, reply).await;
        }
    }

    /// Text and summaries come in pieces, which belong together while their type and index stay the
    /// same.
    fn add_detail(&mut self, detail: &Value) {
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
                    so_far.push_str(value.as_str().unwrap_or_default());
                } else {
                    last.insert(key.clone(), value.clone());
                }
            }
        } else {
            self.details.push(detail.clone());
        }
    }

    async fn keep_details(self, reply: &mut Reply) {
        if self.details.is_empty() {
            return;
        }
        let block = match self.thinking {
            Some(block) => block,
            None => reply.begin_thinking(/* redacted */ true).await,
        };
        if let Some(signature) = reply.signature_mut(block) {
            *signature = Value::from(self.details).to_string();
        }
    }
}
