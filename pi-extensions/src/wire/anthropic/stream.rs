//! The events of a streamed message.

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, Reply, Request};

use crate::wire::ending::Ending;
use crate::wire::http::{self, DONE, Events};
use crate::wire::{count, failure, field, text};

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
    request: &Request,
    mut events: Events<'_>,
    reply: &mut Reply,
) -> Result<StopReason> {
    let mut assembly = Assembly::default();
    loop {
        let event: Value = match events.next().await {
            Ok(Some(json)) if json == DONE => continue,
            Ok(Some(json)) => http::parse(&json)?,
            Ok(None) | Err(_) if assembly.ending.has_reason() => break,
            Ok(None) => return Err(events.cut_short()),
            Err(error) => return Err(error),
        };
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => reply.set_response_id(text(&event["message"]["id"])),
            "content_block_start" => {
                let start = field::object(&event["content_block"])?;
                assembly.begin(index, start, reply).await?;
            }
            "content_block_delta" => {
                let delta = field::object(&event["delta"])?;
                assembly.add_delta(index, delta, reply).await?;
            }
            "content_block_stop" => {
                if let Some(block) = assembly.find(index).and_then(|started| started.block) {
                    reply.end(block).await;
                }
            }
            "message_delta" => {
                let delta = field::object(&event["delta"])?;
                let reason = field::string(&delta["stop_reason"])?;
                let detail = text(&delta["stop_details"]["explanation"]);
                assembly.ending.set_reason(reason, detail)?;
            }
            "message_stop" => break,
            "error" => return Err(failure::in_stream(event.get("error").unwrap_or(&event)).into()),
            "" if !event["error"].is_null() => return Err(failure::in_stream(&event).into()),
            "" if !event["delta"].is_null() => {
                return Err(field::damaged("a delta has no type", &event.to_string()));
            }
            _ => {}
        }
        assembly.update_usage(&event["message"]["usage"], reply);
        assembly.update_usage(&event["usage"], reply);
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
    assembly.ending.stop_reason(request)
}

impl Assembly {
    /// Blocks may overlap, and some servers give no index.
    fn find(&self, index: Option<u64>) -> Option<&Started> {
        self.blocks
            .iter()
            .rfind(|started| index.is_none() || started.index.is_none() || started.index == index)
    }

    async fn begin(&mut self, index: Option<u64>, start: &Value, reply: &mut Reply) -> Result<()> {
        let mut input = None;
        let block = match field::string(&start["type"])? {
            "text" => Some(reply.begin_text().await),
            "thinking" => Some(reply.begin_thinking(false).await),
            "redacted_thinking" => Some(reply.begin_thinking(true).await),
            "tool_use" => {
                self.ending.has_answer = true;
                if !field::object(&start["input"])?.is_null() {
                    input = Some(start["input"].to_string());
                }
                let name = field::string(&start["name"])?;
                Some(reply.begin_tool_call(text(&start["id"]), name).await)
            }
            _ => None,
        };
        if let Some(block) = block {
            self.append(block, start, reply).await?;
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
        delta: &Value,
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
        if !field::string(&delta["partial_json"])?.is_empty() {
            return Err(field::damaged(
                "arguments belong to no call",
                &delta.to_string(),
            ));
        }
        reply.thinking(field::string(&delta["thinking"])?).await;
        let said = field::string(&delta["text"])?;
        self.ending.has_answer |= !said.is_empty();
        reply.text(said).await;
        Ok(())
    }

    /// Takes a delta, or a block's start, which has its first content under the same names.
    async fn append(&mut self, block: BlockId, piece: &Value, reply: &mut Reply) -> Result<()> {
        let Some(fields) = piece.as_object() else {
            return Ok(());
        };
        for (name, value) in fields {
            match name.as_str() {
                "text" => {
                    let said = field::string(value)?;
                    self.ending.has_answer |= !said.is_empty();
                    reply.append(block, said).await;
                }
                "thinking" | "partial_json" => reply.append(block, field::string(value)?).await,
                "signature" | "data" => {
                    if let Some(signature) = reply.signature_mut(block) {
                        signature.push_str(field::string(value)?);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The counts are totals so far, and an event may leave any of them out.
    fn update_usage(&mut self, counts: &Value, reply: &mut Reply) {
        if !counts.is_object() {
            return;
        }
        let latest = |name: &str, earlier: u64| match count(&counts[name]) {
            0 => earlier,
            new => new,
        };
        self.usage = Usage::new(
            latest("input_tokens", self.usage.input),
            latest("output_tokens", self.usage.output),
            latest("cache_read_input_tokens", self.usage.cache_read),
            latest("cache_creation_input_tokens", self.usage.cache_write),
        );
        self.ending.set_usage(&self.usage);
        reply.set_usage(self.usage);
    }
}
