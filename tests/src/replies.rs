//! Replies in the form of OpenAI's chat completions.

use serde_json::{Value, json};

use crate::server::Response;

/// A chunk with this delta.
pub fn delta(delta: Value) -> Value {
    json!({ "id": "c1", "choices": [{ "index": 0, "delta": delta }] })
}

/// The chunk that ends a reply.
pub fn finish(reason: &str) -> Value {
    let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5 });
    json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }], "usage": usage })
}

/// A reply of text, with a chunk for each word.
pub fn say(text: &str) -> Response {
    Response::events(words(text).chain([finish("stop")]))
}

/// A chunk for each word of `text`.
pub fn words(text: &str) -> impl Iterator<Item = Value> {
    text.split_inclusive(' ')
        .map(|word| delta(json!({ "content": word })))
}

/// A reply that calls one tool.
pub fn call(tool: &str, arguments: Value) -> Response {
    calls([(tool, arguments)])
}

/// A reply that calls several tools.
pub fn calls<'a>(batch: impl IntoIterator<Item = (&'a str, Value)>) -> Response {
    let chunks = batch.into_iter().enumerate().map(|(index, (name, arguments))| {
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        delta(json!({ "tool_calls": [{ "index": index, "id": format!("call_{index}"), "function": function }] }))
    });
    Response::events(chunks.chain([finish("tool_calls")]))
}
