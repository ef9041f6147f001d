//! The events of a streamed message.

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, Reply};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::wire::events::may_hold_content;
use crate::wire::field::{self, Field, Object};
use crate::wire::{DONE, Ending, Events, Prepared, bill, failure};

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Event<'a> {
    r#type: Field<'a>,
    index: Field<'a>,
    message: Field<'a>,
    content_block: Field<'a>,
    delta: Object<Delta<'a>>,
    usage: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct MessageStart<'a> {
    id: Field<'a>,
    usage: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct StopDetails<'a> {
    explanation: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct BlockStart<'a> {
    r#type: Field<'a>,
    id: Field<'a>,
    name: Field<'a>,
    input: Field<'a>,
}

/// What is added to a block or to the message. A block's start has its first content under the same
/// names.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Delta<'a> {
    text: Field<'a>,
    thinking: Field<'a>,
    partial_json: Field<'a>,
    signature: Field<'a>,
    data: Field<'a>,
    stop_reason: Field<'a>,
    stop_details: Field<'a>,
}

impl Delta<'_> {
    fn is_empty(&self) -> bool {
        let parts = [
            self.text,
            self.thinking,
            self.partial_json,
            self.signature,
            self.data,
            self.stop_reason,
        ];
        parts.into_iter().all(Field::is_empty)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Counts<'a> {
    input_tokens: Field<'a>,
    output_tokens: Field<'a>,
    cache_read_input_tokens: Field<'a>,
    cache_creation_input_tokens: Field<'a>,
}

#[derive(Default)]
struct Assembly {
    blocks: Vec<Started>,
    usage: Usage,
    ending: Ending,
}

struct Started {
    index: Option<u64>,
    /// `None` for a type of block that we do not use, such as a server's own tool call.
    block: Option<BlockId>,
    /// Arguments that came with the block's start. They count only if none are streamed.
    input: Option<String>,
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
        let event: Event = match field::parse(&frame.data) {
            Ok(event) => event,
            // An event that we do not know may give its fields other types.
            Err(_) if !may_hold_content(&frame.name) => continue,
            Err(error) => return Err(error),
        };
        let index = event.index.number();
        let Object(delta) = &event.delta;
        match &*event.r#type.label() {
            "message_start" => {
                let message: MessageStart = event.message.optional().unwrap_or_default();
                reply.set_response_id(&message.id.label());
                assembly.update_usage(message.usage, reply);
            }
            "content_block_start" => assembly.begin(index, event.content_block, reply).await?,
            "content_block_delta" => assembly.add_delta(index, delta, reply).await?,
            "content_block_stop" => {
                if let Some(block) = assembly.find(index).and_then(|started| started.block) {
                    reply.end(block).await;
                }
            }
            "message_delta" => {
                let details: StopDetails = delta.stop_details.optional().unwrap_or_default();
                let reason = delta.stop_reason.string()?;
                assembly
                    .ending
                    .set_reason(&reason, &details.explanation.label())?;
            }
            "message_stop" => break,
            "error" => return Err(failure::of_event(&frame.data)),
            "" if !event.error.is_null() => return Err(failure::of_event(&frame.data)),
            "" if !delta.is_empty() => {
                return Err(field::damaged("a delta has no type", &frame.data));
            }
            _ => {}
        }
        assembly.update_usage(event.usage, reply);
    }
    events.finish().await;
    for started in &assembly.blocks {
        if let Some(block) = started.block
            && let Some(input) = &started.input
            && reply.received(block).is_empty()
        {
            reply.append(block, input).await;
        }
    }
    assembly.ending.stop_reason(prepared.request)
}

impl Assembly {
    /// Blocks may overlap, and some servers give no index.
    fn find(&self, index: Option<u64>) -> Option<&Started> {
        self.blocks
            .iter()
            .rfind(|started| index.is_none() || started.index.is_none() || started.index == index)
    }

    async fn begin(
        &mut self,
        index: Option<u64>,
        content: Field<'_>,
        reply: &mut Reply,
    ) -> Result<()> {
        let start: BlockStart = content.object()?;
        let mut input = None;
        let block = match &*start.r#type.string()? {
            "text" => Some(reply.begin_text().await),
            "thinking" => Some(reply.begin_thinking(/* redacted */ false).await),
            "redacted_thinking" => Some(reply.begin_thinking(/* redacted */ true).await),
            "tool_use" => {
                self.ending.has_answer = true;
                if !start.input.is_empty() {
                    // This only checks that the arguments are JSON.
                    let _: IgnoredAny = field::parse(start.input.json())?;
                    input = Some(start.input.json().to_owned());
                }
                let name = start.name.string()?;
                Some(reply.begin_tool_call(&start.id.label(), &name).await)
            }
            _ => None,
        };
        if let Some(block) = block {
            self.append(block, &content.object()?, reply).await?;
        }
        self.blocks.push(Started {
            index,
            block,
            input,
        });
        Ok(())
    }

    async fn add_delta(
        &mut self,
        index: Option<u64>,
        delta: &Delta<'_>,
        reply: &mut Reply,
    ) -> Result<()> {
        if let Some(started) = self.find(index) {
            if let Some(block) = started.block {
                self.append(block, delta, reply).await?;
            }
            return Ok(());
        }
        // The block's start is missing. Text and thinking can do without it, but a call has its
        // name there.
        if !delta.partial_json.is_empty() {
            let arguments = delta.partial_json.json();
            return Err(field::damaged("arguments belong to no call", arguments));
        }
        reply.thinking(&delta.thinking.string()?).await;
        let said = delta.text.string()?;
        self.ending.has_answer |= !said.is_empty();
        reply.text(&said).await;
        Ok(())
    }

    async fn append(&mut self, block: BlockId, delta: &Delta<'_>, reply: &mut Reply) -> Result<()> {
        self.ending.has_answer |= !delta.text.is_empty();
        for content in [delta.text, delta.thinking, delta.partial_json] {
            if !content.is_null() {
                reply.append(block, &content.string()?).await;
            }
        }
        for opaque in [delta.signature, delta.data] {
            if !opaque.is_null()
                && let Some(signature) = reply.signature_mut(block)
            {
                signature.push_str(&opaque.string()?);
            }
        }
        Ok(())
    }

    /// The counts are totals so far, and an event may leave any of them out.
    fn update_usage(&mut self, usage: Field, reply: &mut Reply) {
        let Some(counts) = usage.optional::<Counts>() else {
            return;
        };
        let latest = |field: Field, earlier: u64| match field.count() {
            0 => earlier,
            new => new,
        };
        self.usage = Usage::new(
            latest(counts.input_tokens, self.usage.input),
            latest(counts.output_tokens, self.usage.output),
            latest(counts.cache_read_input_tokens, self.usage.cache_read),
            latest(counts.cache_creation_input_tokens, self.usage.cache_write),
        );
        self.ending.set_usage(&self.usage);
        reply.set_usage(self.usage);
        bill::apply(usage, reply);
    }
}
