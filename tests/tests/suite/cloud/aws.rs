//! Bedrock's events, in AWS's binary framing.

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message as AwsMessage};

use crate::prelude::*;

/// The type of an event or an exception, and its payload.
pub type Event = (&'static str, Value);

pub fn encode(events: &[Event]) -> Vec<u8> {
    let header = |name, value: &'static str| Header::new(name, HeaderValue::String(value.into()));
    let mut bytes = Vec::new();
    for (name, payload) in events {
        let kind = if name.ends_with("Exception") {
            "exception"
        } else {
            "event"
        };
        let message = AwsMessage::new(payload.to_string())
            .add_header(header(":message-type".to_owned(), kind))
            .add_header(header(format!(":{kind}-type"), name));
        write_message_to(&message, &mut bytes).unwrap();
    }
    bytes
}

pub fn start_call(index: usize, id: &str, name: &str) -> Event {
    let start = json!({ "toolUse": { "toolUseId": id, "name": name } });
    let event = json!({ "contentBlockIndex": index, "start": start });
    ("contentBlockStart", event)
}

pub fn delta(index: usize, delta: Value) -> Event {
    let event = json!({ "contentBlockIndex": index, "delta": delta });
    ("contentBlockDelta", event)
}

pub fn stop(reason: &str) -> Event {
    ("messageStop", json!({ "stopReason": reason }))
}
