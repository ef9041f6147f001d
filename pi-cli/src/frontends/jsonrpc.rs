//! JSON-RPC messages on standard input. A line that is no message gets an error, and the reading goes on.

use std::io::{self, BufReader};
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::lines::{MAX_LINE_BYTES, read_line};
use crate::output::Output;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;
const MAX_READ_AHEAD: usize = 16;
/// How much of an oversized line is searched for its id.
const HEAD_BYTES: usize = 1024;

/// Reads on a thread, and passes on what `convert` makes of each message.
pub fn read_messages<T: Send + 'static>(
    output: Arc<Output>,
    convert: fn(Value) -> Result<T>,
) -> io::Result<mpsc::Receiver<T>> {
    let (sender, receiver) = mpsc::channel(MAX_READ_AHEAD);
    let mut input = BufReader::new(crate::platform::raw_stdin()?);
    let read = move || {
        while let Ok(Some(line)) = read_line(&mut input) {
            if line.trim_ascii().is_empty() {
                continue;
            }
            let converted = parse(&line).and_then(|message| {
                let id = if message.get("method").is_some() {
                    message["id"].clone()
                } else {
                    Value::Null
                };
                convert(message).map_err(|cause| error(&id, INVALID_REQUEST, &format!("{cause:#}")))
            });
            match converted {
                Ok(message) => {
                    if sender.blocking_send(message).is_err() {
                        break;
                    }
                }
                Err(refusal) => output.send(format!("{refusal}\n").into_bytes()),
            }
        }
    };
    std::thread::Builder::new()
        .name("json-rpc input".into())
        .spawn(read)?;
    Ok(receiver)
}

/// The error is the response to send.
fn parse(line: &[u8]) -> Result<Value, Value> {
    if line.len() as u64 <= MAX_LINE_BYTES {
        return pi::json::parse(&pi::text::decode(line))
            .map_err(|cause| error(&Value::Null, PARSE_ERROR, &cause.to_string()));
    }
    const TOO_LONG: &str = "the message is longer than the limit of 64 MiB";
    let head = pi::text::decode(&line[..HEAD_BYTES]);
    let id_before = |key| {
        let (start, _) = head.split_once(key)?;
        let envelope: Value = pi::json::parse(&format!("{start}{key}:0}}")).ok()?;
        Some(envelope["id"].clone())
    };
    match id_before("\"result\"") {
        // This answers a request of ours, which must not wait for ever.
        Some(id) => Ok(error(&id, INTERNAL_ERROR, TOO_LONG)),
        None => Err(error(
            &id_before("\"params\"").unwrap_or_default(),
            INVALID_REQUEST,
            TOO_LONG,
        )),
    }
}

fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}
