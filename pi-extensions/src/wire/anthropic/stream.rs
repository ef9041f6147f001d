//! The events of a streamed message.

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{BlockId, Reply};

use crate::wire::http::{self, Events};
use crate::wire::{count, failure, text};

const USAGE_FIELDS: [&str; 4] =
    ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

struct Open {
    index: Option<u64>,
    /// `None` for a type of block that we do not use, such as a server's own tool call.
    block: Option<BlockId>,
    /// Arguments that came with the block's start. They count only if none are streamed.
    input: Option<String>,
}

pub async fn read(mut events: Events<'_>, reply: &mut Reply) -> Result<StopReason> {
    let (mut blocks, mut tokens, mut reason) = (Vec::<Open>::new(), [0; 4], None);
    loop {
        let event: Value = match events.next().await {
            Ok(Some(json)) if json == "[DONE]" => continue,
            Ok(Some(json)) => http::parse(&json)?,
            Ok(None) | Err(_) if reason.is_some() => break,
            Ok(None) => return Err(events.cut_short()),
            Err(error) => return Err(error),
        };
        // Blocks may overlap, and some servers give no index.
        let index = event["index"].as_u64();
        let known = blocks.iter().rfind(|open| index.is_none() || open.index.is_none() || open.index == index);
        match text(&event["type"]) {
            "message_start" => reply.set_response_id(text(&event["message"]["id"])),
            "content_block_start" => blocks.push(begin(index, &event["content_block"], reply).await),
            "content_block_delta" => match known.map(|open| open.block) {
                Some(Some(block)) => add(block, &event["delta"], reply).await,
                Some(None) => {}
                None => reply.text(text(&event["delta"]["text"])).await,
            },
            "content_block_stop" => {
                if let Some(block) = known.and_then(|open| open.block) {
                    reply.end(block).await;
                }
            }
            "message_delta" => reason = stop_reason(&event["delta"])?.or(reason),
            "message_stop" => break,
            "error" => return Err(failure::in_stream(&event["error"]).into()),
            _ => {}
        }
        // The counts are totals so far, and an event may leave any of them out.
        if let Some(usage) = [&event["usage"], &event["message"]["usage"]].into_iter().find(|usage| usage.is_object()) {
            tokens = std::array::from_fn(|at| {
                Some(count(&usage[USAGE_FIELDS[at]])).filter(|new| *new > 0).unwrap_or(tokens[at])
            });
            reply.set_usage(Usage::new(tokens[0], tokens[1], tokens[2], tokens[3]));
        }
    }
    events.finish().await;
    for (block, input) in blocks.into_iter().filter_map(|open| open.block.zip(open.input)) {
        if reply.received(block).is_empty() {
            reply.append(block, &input).await;
        }
    }
    Ok(reason.unwrap_or_default())
}

async fn begin(index: Option<u64>, start: &Value, reply: &mut Reply) -> Open {
    let block = match text(&start["type"]) {
        "text" => Some(reply.begin_text().await),
        "thinking" => Some(reply.begin_thinking(false).await),
        "redacted_thinking" => Some(reply.begin_thinking(true).await),
        "tool_use" => Some(reply.begin_tool_call(text(&start["id"]), text(&start["name"])).await),
        _ => None,
    };
    if let Some(block) = block {
        add(block, start, reply).await;
    }
    Open {
        index,
        block,
        input: start["input"].as_object().filter(|input| !input.is_empty()).map(|_| start["input"].to_string()),
    }
}

/// Takes a delta, or a block's start, which has its first content under the same names.
async fn add(block: BlockId, piece: &Value, reply: &mut Reply) {
    for (field, value) in piece.as_object().into_iter().flatten() {
        match field.as_str() {
            "text" | "thinking" | "partial_json" => reply.append(block, text(value)).await,
            "signature" | "data" => drop(reply.signature_mut(block).map(|signature| signature.push_str(text(value)))),
            _ => {}
        }
    }
}

fn stop_reason(delta: &Value) -> Result<Option<StopReason>> {
    Ok(match text(&delta["stop_reason"]) {
        "" => None,
        "max_tokens" | "model_context_window_exceeded" => Some(StopReason::Length),
        "refusal" => bail!("the model declined to answer. {}", text(&delta["stop_details"]["explanation"])),
        _ => Some(StopReason::Stop),
    })
}
