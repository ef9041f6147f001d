//! AWS's binary framing, `application/vnd.amazon.eventstream`.

use std::collections::BTreeMap;
use std::fmt::Display;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_types::event_stream::Message;
use bytes::BytesMut;
use futures_util::{StreamExt, stream};
use pi::provider::ProviderError;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::wire::{Chunks, Frame, Frames, Framing};

/// AWS's event streams. An event's data is `{"TYPE": PAYLOAD}`, as in AWS's SDKs, and an exception
/// is a frame named `error`.
pub struct EventStream;

impl Framing for EventStream {
    fn frames(&self, chunks: Chunks) -> Frames {
        let reader = Reader {
            chunks,
            buffer: BytesMut::new(),
            decoder: MessageFrameDecoder::new_with_size_limits(),
        };
        Box::pin(stream::try_unfold(reader, Reader::next_frame).fuse())
    }
}

struct Reader {
    chunks: Chunks,
    buffer: BytesMut,
    decoder: MessageFrameDecoder,
}

impl Reader {
    /// The next frame, and the reader to go on with, as [`stream::try_unfold`] takes them.
    async fn next_frame(mut self) -> Result<Option<(Frame, Self)>, ProviderError> {
        loop {
            let decoded = self.decoder.decode_frame(&mut self.buffer);
            if let DecodedFrame::Complete(message) = decoded.map_err(damaged)? {
                return Ok(Some((frame(&message)?, self)));
            }
            match self.chunks.next().await {
                Some(chunk) => self.buffer.extend_from_slice(&chunk?),
                None => return Ok(None),
            }
        }
    }
}

#[derive(Deserialize)]
struct Exception {
    #[serde(alias = "Message")]
    message: String,
}

/// An exception, with the status that it would have had as a response.
#[derive(Serialize)]
struct Failure {
    message: String,
    status: u16,
}

fn frame(message: &Message) -> Result<Frame, ProviderError> {
    let payload = message.payload();
    match header(message, ":message-type") {
        "event" => {
            let name = header(message, ":event-type");
            let payload: &RawValue = serde_json::from_slice(payload).map_err(damaged)?;
            let data = serde_json::to_string(&BTreeMap::from([(name, payload)]));
            Ok(Frame::new(name, data.map_err(damaged)?))
        }
        "exception" => {
            let text = match serde_json::from_slice::<Exception>(payload) {
                Ok(exception) => exception.message,
                Err(_) => String::from_utf8_lossy(payload).into(),
            };
            error_frame(header(message, ":exception-type"), &text)
        }
        "error" => error_frame(
            header(message, ":error-code"),
            header(message, ":error-message"),
        ),
        _ => Err(damaged("a message has no known type")),
    }
}

fn error_frame(name: &str, text: &str) -> Result<Frame, ProviderError> {
    let status = match name.to_ascii_lowercase().as_str() {
        "validationexception" => 400,
        "accessdeniedexception" => 403,
        "resourcenotfoundexception" => 404,
        "throttlingexception" => 429,
        _ => 500,
    };
    let message = format!("{name}: {text}");
    let data = serde_json::to_string(&Failure { message, status });
    Ok(Frame::new("error", data.map_err(damaged)?))
}

/// The text of a header, which is empty if there is none.
fn header<'a>(message: &'a Message, name: &str) -> &'a str {
    for header in message.headers() {
        if header.name().as_str() == name
            && let Ok(text) = header.value().as_string()
        {
            return text.as_str();
        }
    }
    ""
}

fn damaged(problem: impl Display) -> ProviderError {
    ProviderError::transient(format!("the stream is damaged: {problem}"))
}
