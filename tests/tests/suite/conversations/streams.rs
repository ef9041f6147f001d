//! One reply as each wire API streams it.

use fastrand::Rng;
use pi_tests::strict::Api;

use crate::cloud::aws;
use crate::prelude::*;

enum Block {
    Thinking,
    Text(&'static str),
    Call(&'static str, Value),
}

pub struct Reply {
    /// Sets this reply's ids and signatures apart from those of others.
    tag: u32,
    blocks: Vec<Block>,
}

impl Reply {
    pub fn new(tag: u32) -> Self {
        Self {
            tag,
            blocks: Vec::new(),
        }
    }

    pub fn thinking(mut self) -> Self {
        self.blocks.push(Block::Thinking);
        self
    }

    pub fn text(mut self, text: &'static str) -> Self {
        if !text.is_empty() {
            self.blocks.push(Block::Text(text));
        }
        self
    }

    pub fn call(mut self, tool: &'static str, arguments: Value) -> Self {
        self.blocks.push(Block::Call(tool, arguments));
        self
    }

    pub fn response(&self, api: Api) -> Response {
        let mut bytes = self.first_blocks(api, self.blocks.len());
        let has_calls = matches!(self.blocks.last(), Some(Block::Call(..)));
        bytes.extend(end(api, has_calls));
        Response::stream(bytes)
    }

    /// The stream up to the end of some block.
    pub fn unfinished(&self, api: Api, rng: &mut Rng) -> Response {
        let count = rng.usize(1..=self.blocks.len());
        Response::stream(self.first_blocks(api, count))
    }

    fn first_blocks(&self, api: Api, count: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (index, block) in self.blocks[..count].iter().enumerate() {
            let id = format!("{:08x}{index:04}", self.tag);
            bytes.extend(match api {
                Api::Anthropic => sse(&[anthropic(block, index, &id)]),
                Api::Completions => sse(&[completions(block, index)]),
                Api::Responses => sse(&[responses(block, index, &id)]),
                Api::Google => sse(&[google(block, &id)]),
                Api::Bedrock => aws::encode(&bedrock(block, index, &id)),
            });
        }
        bytes
    }
}

/// The events that follow the last block.
fn end(api: Api, has_calls: bool) -> Vec<u8> {
    let stop_reason = if has_calls { "tool_use" } else { "end_turn" };
    match api {
        Api::Anthropic => sse(&[
            json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason } }),
            json!({ "type": "message_stop" }),
        ]),
        Api::Completions => {
            let finish_reason = if has_calls { "tool_calls" } else { "stop" };
            sse(&[replies::finish(finish_reason)])
        }
        Api::Responses => {
            let response = json!({ "status": "completed" });
            sse(&[json!({ "type": "response.completed", "response": response })])
        }
        Api::Google => sse(&[json!({ "candidates": [{ "finishReason": "STOP" }] })]),
        Api::Bedrock => aws::encode(&[aws::stop(stop_reason)]),
    }
}

fn sse(events: &[Value]) -> Vec<u8> {
    let mut text = String::new();
    for event in events {
        text += &format!("data: {event}\n\n");
    }
    text.into_bytes()
}

fn anthropic(block: &Block, index: usize, id: &str) -> Value {
    let block = match block {
        Block::Thinking => json!({ "type": "thinking", "thinking": "Hmm.", "signature": id }),
        Block::Text(text) => json!({ "type": "text", "text": text }),
        Block::Call(name, input) => {
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input })
        }
    };
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn completions(block: &Block, index: usize) -> Value {
    replies::delta(match block {
        Block::Thinking => json!({ "reasoning_content": "Hmm." }),
        Block::Text(text) => json!({ "content": text }),
        Block::Call(name, arguments) => {
            // Kimi's ids repeat from reply to reply, and have characters that others refuse.
            let id = format!("functions.{name}:{index}");
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] })
        }
    })
}

fn responses(block: &Block, index: usize, id: &str) -> Value {
    let item = match block {
        Block::Thinking => json!({
            "type": "reasoning",
            "id": format!("rs_{id}"),
            "summary": [{ "type": "summary_text", "text": "Hmm." }],
            "encrypted_content": id,
        }),
        Block::Text(text) => json!({
            "type": "message",
            "id": format!("msg_{id}"),
            "role": "assistant",
            "content": [{ "type": "output_text", "text": text }],
        }),
        Block::Call(name, arguments) => json!({
            "type": "function_call",
            "id": format!("fc_{}", id.repeat(4)),
            "call_id": format!("call_{id}"),
            "name": name,
            "arguments": arguments.to_string(),
        }),
    };
    json!({ "type": "response.output_item.done", "output_index": index, "item": item })
}

fn google(block: &Block, id: &str) -> Value {
    let part = match block {
        Block::Thinking => json!({ "text": "Hmm.", "thought": true }),
        Block::Text(text) => json!({ "text": text }),
        Block::Call(name, args) => {
            json!({ "functionCall": { "name": name, "args": args }, "thoughtSignature": id })
        }
    };
    json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] })
}

fn bedrock(block: &Block, index: usize, id: &str) -> Vec<aws::Event> {
    let delta = |piece| aws::delta(index, piece);
    let mut events = match block {
        Block::Thinking => vec![
            delta(json!({ "reasoningContent": { "text": "Hmm." } })),
            delta(json!({ "reasoningContent": { "signature": id } })),
        ],
        Block::Text(text) => vec![delta(json!({ "text": text }))],
        Block::Call(name, input) => vec![
            aws::start_call(index, &format!("tooluse_{id}"), name),
            delta(json!({ "toolUse": { "input": input.to_string() } })),
        ],
    };
    events.push(("contentBlockStop", json!({ "contentBlockIndex": index })));
    events
}
