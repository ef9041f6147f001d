//! The events of a streamed reply.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, Reply};
use serde::Deserialize;

use crate::wire::{Ending, Events, Prepared, field};

/// One of the fields is set, or none for an event that we do not use.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    content_block_start: Option<BlockEvent>,
    content_block_delta: Option<BlockEvent>,
    content_block_stop: Option<BlockEvent>,
    message_stop: Option<MessageStop>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BlockEvent {
    #[serde(default)]
    content_block_index: u64,
    start: Option<Piece>,
    delta: Option<Piece>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Piece {
    text: Option<String>,
    tool_use: Option<ToolUse>,
    reasoning_content: Option<Reasoning>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolUse {
    tool_use_id: String,
    name: String,
    input: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reasoning {
    text: Option<String>,
    signature: Option<String>,
    redacted_content: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MessageStop {
    stop_reason: String,
}

#[derive(Deserialize)]
struct Metadata {
    usage: Option<Counts>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Thinking,
    Redacted,
    Text,
    Call,
}

#[derive(Default)]
struct Assembly {
    /// The blocks that have not stopped, by their index and kind.
    open: BTreeMap<(u64, Kind), BlockId>,
    ending: Ending,
}

pub async fn read(
    prepared: &Prepared<'_>,
    mut events: Events<'_>,
    reply: &mut Reply,
) -> Result<StopReason> {
    let mut assembly = Assembly::default();
    // The usage follows the stop reason, and counts even if that reason is a failure.
    let mut stop_reason = None;
    loop {
        let frame = match events.next().await {
            Ok(Some(frame)) => frame,
            Ok(None) | Err(_) if stop_reason.is_some() => break,
            Ok(None) => return Err(events.cut_short()),
            Err(error) => return Err(error),
        };
        let event: Event = field::parse(&frame.data)?;
        if let Some(start) = event.content_block_start {
            assembly.begin(start, reply).await;
        } else if let Some(delta) = event.content_block_delta {
            let added = assembly.add(delta, reply).await;
            added.map_err(|problem| field::damaged(problem, &frame.data))?;
        } else if let Some(stop) = event.content_block_stop {
            assembly.end(stop.content_block_index, reply).await;
        } else if let Some(stop) = event.message_stop {
            stop_reason = Some(stop.stop_reason);
        } else if let Some(counts) = event.metadata.and_then(|metadata| metadata.usage) {
            assembly.set_usage(&counts, reply);
            if stop_reason.is_some() {
                break;
            }
        }
    }
    events.finish().await;
    let mut ending = assembly.ending;
    match stop_reason.as_deref().unwrap_or_default() {
        "guardrail_intervened" => ending.set_reason("content_filter", "A guardrail intervened.")?,
        "content_filtered" => ending.set_reason("content_filter", "")?,
        other => ending.set_reason(other, "")?,
    }
    ending.stop_reason(prepared.request)
}

impl Assembly {
    /// Only a call has a start. Text and thinking begin with their first delta.
    async fn begin(&mut self, event: BlockEvent, reply: &mut Reply) {
        if let Some(call) = event.start.and_then(|start| start.tool_use) {
            self.ending.has_answer = true;
            let block = reply.begin_tool_call(&call.tool_use_id, &call.name).await;
            let key = (event.content_block_index, Kind::Call);
            self.open.insert(key, block);
        }
    }

    async fn add(&mut self, event: BlockEvent, reply: &mut Reply) -> Result<()> {
        let index = event.content_block_index;
        let Some(delta) = event.delta else {
            return Ok(());
        };
        if let Some(text) = delta.text
            && !text.is_empty()
        {
            self.ending.has_answer = true;
            let block = self.block(index, Kind::Text, reply).await?;
            reply.append(block, &text).await;
        }
        if let Some(call) = delta.tool_use {
            let block = self.block(index, Kind::Call, reply).await?;
            reply.append(block, &call.input).await;
        }
        let Some(reasoning) = delta.reasoning_content else {
            return Ok(());
        };
        if let Some(text) = reasoning.text {
            let block = self.block(index, Kind::Thinking, reply).await?;
            reply.append(block, &text).await;
        }
        if let Some(piece) = reasoning.signature {
            let block = self.block(index, Kind::Thinking, reply).await?;
            if let Some(signature) = reply.signature_mut(block) {
                signature.push_str(&piece);
            }
        }
        if let Some(piece) = reasoning.redacted_content {
            let block = self.block(index, Kind::Redacted, reply).await?;
            if let Some(signature) = reply.signature_mut(block) {
                // Each piece has its own padding, so the bytes are joined and not the text.
                let mut bytes = BASE64_STANDARD.decode(&*signature)?;
                BASE64_STANDARD.decode_vec(piece, &mut bytes)?;
                *signature = BASE64_STANDARD.encode(bytes);
            }
        }
        Ok(())
    }

    async fn block(&mut self, index: u64, kind: Kind, reply: &mut Reply) -> Result<BlockId> {
        if let Some(block) = self.open.get(&(index, kind)) {
            return Ok(*block);
        }
        let block = match kind {
            Kind::Text => reply.begin_text().await,
            Kind::Thinking => reply.begin_thinking(/* redacted */ false).await,
            Kind::Redacted => reply.begin_thinking(/* redacted */ true).await,
            Kind::Call => bail!("arguments belong to no call"),
        };
        self.open.insert((index, kind), block);
        Ok(block)
    }

    async fn end(&mut self, index: u64, reply: &mut Reply) {
        for kind in [Kind::Thinking, Kind::Redacted, Kind::Text, Kind::Call] {
            if let Some(block) = self.open.remove(&(index, kind)) {
                reply.end(block).await;
            }
        }
    }

    fn set_usage(&mut self, counts: &Counts, reply: &mut Reply) {
        let usage = Usage::new(
            counts.input_tokens.unwrap_or_default(),
            counts.output_tokens.unwrap_or_default(),
            counts.cache_read_input_tokens.unwrap_or_default(),
            counts.cache_write_input_tokens.unwrap_or_default(),
        );
        self.ending.set_usage(&usage);
        reply.set_usage(usage);
    }
}
