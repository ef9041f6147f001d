//! The chunks of streamed content. Text comes in pieces, and each call whole.

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, ErrorKind, ProviderError, Reply};
use serde::Deserialize;

use crate::wire::field::{self, Field, List, Object};
use crate::wire::{DONE, Ending, Events, Prepared, failure};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Chunk<'a> {
    candidates: List<Candidate<'a>>,
    response_id: Field<'a>,
    usage_metadata: Field<'a>,
    prompt_feedback: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Feedback<'a> {
    block_reason: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Candidate<'a> {
    content: Object<Turn<'a>>,
    finish_reason: Field<'a>,
    finish_message: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Turn<'a> {
    parts: List<Part<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Part<'a> {
    text: Field<'a>,
    thought: Field<'a>,
    thought_signature: Field<'a>,
    function_call: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Call<'a> {
    id: Field<'a>,
    name: Field<'a>,
    args: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Counts<'a> {
    prompt_token_count: Field<'a>,
    cached_content_token_count: Field<'a>,
    candidates_token_count: Field<'a>,
    thoughts_token_count: Field<'a>,
}

#[derive(Default)]
struct Assembly {
    /// The block that more text would continue.
    open: Option<OpenBlock>,
    ending: Ending,
}

#[derive(Clone, Copy)]
struct OpenBlock {
    block: BlockId,
    is_thought: bool,
}

pub async fn read(
    prepared: &Prepared<'_>,
    mut events: Events<'_>,
    reply: &mut Reply,
) -> Result<StopReason> {
    let mut assembly = Assembly::default();
    loop {
        let frame = match events.next().await {
            Ok(Some(frame)) if frame.data == DONE => continue,
            Ok(Some(frame)) => frame,
            Ok(None) | Err(_) if assembly.ending.has_reason() => break,
            Ok(None) => return Err(events.cut_short()),
            Err(error) => return Err(error),
        };
        let chunk: Chunk = field::parse(&frame.data)?;
        if !chunk.error.is_null() {
            return Err(failure::of_event(&frame.data));
        }
        if let Some(feedback) = chunk.prompt_feedback.optional::<Feedback>()
            && !feedback.block_reason.is_empty()
        {
            let cause = feedback.block_reason.label();
            let message = format!("the provider blocked the prompt ({cause})");
            return Err(ProviderError::new(ErrorKind::Refused, message).into());
        }
        reply.set_response_id(&chunk.response_id.label());
        if let Some(counts) = chunk.usage_metadata.optional() {
            let usage = usage_of(&counts);
            assembly.ending.set_usage(&usage);
            reply.set_usage(usage);
        }
        let Some(candidate) = chunk.candidates.items().next() else {
            continue;
        };
        let Object(turn) = &candidate.content;
        for part in turn.parts.items() {
            assembly.add(part, reply).await?;
        }
        let reason = candidate.finish_reason.string()?;
        assembly
            .ending
            .set_reason(&reason, &candidate.finish_message.label())?;
    }
    assembly.ending.stop_reason(prepared.request)
}

/// The prompt's count includes the cached tokens, and the reply's leaves out the thoughts.
fn usage_of(counts: &Counts) -> Usage {
    let cached = counts.cached_content_token_count.count();
    let input = counts.prompt_token_count.count().saturating_sub(cached);
    let thoughts = counts.thoughts_token_count.count();
    let output = counts
        .candidates_token_count
        .count()
        .saturating_add(thoughts);
    Usage::new(input, output, cached, 0)
}

impl Assembly {
    async fn add(&mut self, part: &Part<'_>, reply: &mut Reply) -> Result<()> {
        let said = part.text.string()?;
        let signature = part.thought_signature.string()?;
        let block = if !part.function_call.is_empty() {
            let call: Call = part.function_call.object()?;
            self.close(reply).await;
            self.ending.has_answer = true;
            let block = reply
                .begin_tool_call(&call.id.label(), &call.name.string()?)
                .await;
            reply.append(block, call.args.json()).await;
            block
        } else if !said.is_empty() || !signature.is_empty() {
            self.add_text(&said, part.thought.is_true(), reply).await
        } else {
            return Ok(());
        };
        // A signature covers the block so far, so it ends the block.
        if !signature.is_empty()
            && let Some(stored) = reply.signature_mut(block)
        {
            *stored = signature.into_owned();
            self.close(reply).await;
        }
        Ok(())
    }

    async fn add_text(&mut self, said: &str, is_thought: bool, reply: &mut Reply) -> BlockId {
        if self.open.is_some_and(|open| open.is_thought != is_thought) {
            self.close(reply).await;
        }
        let block = match self.open {
            Some(open) => open.block,
            None if is_thought => reply.begin_thinking(/* redacted */ false).await,
            None => reply.begin_text().await,
        };
        self.open = Some(OpenBlock { block, is_thought });
        if !is_thought && !said.is_empty() {
            self.ending.has_answer = true;
        }
        reply.append(block, said).await;
        block
    }

    async fn close(&mut self, reply: &mut Reply) {
        if let Some(open) = self.open.take() {
            reply.end(open.block).await;
        }
    }
}
