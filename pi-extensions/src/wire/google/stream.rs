//! The chunks of streamed content. Text comes in pieces, and each call whole.

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, ErrorKind, ProviderError, Reply, Request};

use crate::wire::ending::Ending;
use crate::wire::http::{self, DONE, Events};
use crate::wire::{count, failure, field, text};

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
    request: &Request,
    mut events: Events<'_>,
    reply: &mut Reply,
) -> Result<StopReason> {
    let mut assembly = Assembly::default();
    loop {
        let chunk: Value = match events.next().await {
            Ok(Some(json)) if json == DONE => continue,
            Ok(Some(json)) => http::parse(&json)?,
            Ok(None) | Err(_) if assembly.ending.has_reason() => break,
            Ok(None) => return Err(events.cut_short()),
            Err(error) => return Err(error),
        };
        if !chunk["error"].is_null() {
            return Err(failure::in_stream(&chunk["error"]).into());
        }
        if let Some(cause) = chunk["promptFeedback"]["blockReason"].as_str() {
            let message = format!("the provider blocked the prompt ({cause})");
            return Err(ProviderError::new(ErrorKind::Refused, message).into());
        }
        reply.set_response_id(text(&chunk["responseId"]));
        if let Some(counts) = chunk.get("usageMetadata") {
            let usage = usage_of(counts);
            assembly.ending.set_usage(&usage);
            reply.set_usage(usage);
        }
        let Some(candidate) = field::list(&chunk["candidates"])?.first() else {
            continue;
        };
        let candidate = field::object(candidate)?;
        let content = field::object(&candidate["content"])?;
        for part in field::list(&content["parts"])? {
            assembly.add(field::object(part)?, reply).await?;
        }
        let reason = field::string(&candidate["finishReason"])?;
        assembly
            .ending
            .set_reason(reason, text(&candidate["finishMessage"]))?;
    }
    assembly.ending.stop_reason(request)
}

/// The prompt's count includes the cached tokens, and the reply's leaves out the thoughts.
fn usage_of(counts: &Value) -> Usage {
    let cached = count(&counts["cachedContentTokenCount"]);
    let input = count(&counts["promptTokenCount"]).saturating_sub(cached);
    let output =
        count(&counts["candidatesTokenCount"]).saturating_add(count(&counts["thoughtsTokenCount"]));
    Usage::new(input, output, cached, 0)
}

impl Assembly {
    async fn add(&mut self, part: &Value, reply: &mut Reply) -> Result<()> {
        let said = field::string(&part["text"])?;
        let signature = field::string(&part["thoughtSignature"])?;
        let call = field::object(&part["functionCall"])?;
        let block = if !call.is_null() {
            self.close(reply).await;
            self.ending.has_answer = true;
            let block = reply
                .begin_tool_call(text(&call["id"]), field::string(&call["name"])?)
                .await;
            reply.append(block, &call["args"].to_string()).await;
            block
        } else if !said.is_empty() || !signature.is_empty() {
            self.add_text(said, part["thought"] == true, reply).await
        } else {
            return Ok(());
        };
        // A signature covers the block so far, so it ends the block.
        if !signature.is_empty()
            && let Some(stored) = reply.signature_mut(block)
        {
            signature.clone_into(stored);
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
            None if is_thought => reply.begin_thinking(false).await,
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
