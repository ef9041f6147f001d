//! Server-sent events, as the HTML standard defines them.
//!
//! The crate `sse-stream` is not used: the version that the MCP client brings fails a stream on an
//! unknown or repeated field, which the standard allows and gateways send.

use std::mem;
use std::task::{Poll, ready};

use bytes::Buf;
use futures_util::{StreamExt, future, stream};

use super::{Bytes, Chunks, Frame, Frames, Framing};

const BOM: &[u8] = "\u{feff}".as_bytes();

/// Server-sent events.
pub struct Sse;

impl Framing for Sse {
    fn frames(&self, chunks: Chunks) -> Frames {
        // Some servers do not end their last event.
        let blank_line = stream::once(future::ok(Bytes::from_static(b"\n\n")));
        let mut chunks = chunks.chain(blank_line);
        let mut parser = Parser::default();
        Box::pin(stream::poll_fn(move |context| {
            loop {
                if let Some(frame) = parser.next_frame() {
                    return Poll::Ready(Some(Ok(frame)));
                }
                match ready!(chunks.poll_next_unpin(context)) {
                    Some(Ok(chunk)) => parser.unread = chunk,
                    Some(Err(error)) => return Poll::Ready(Some(Err(error))),
                    None => return Poll::Ready(None),
                }
            }
        }))
    }
}

#[derive(Default)]
struct Parser {
    /// The rest of the latest chunk.
    unread: Bytes,
    /// The start of a line, from earlier chunks.
    line_start: Vec<u8>,
    /// Whether the last byte was a carriage return, with which a line feed makes one line end.
    follows_return: bool,
    event: Event,
}

impl Parser {
    /// Reads on to the end of an event, or else to the end of the chunk.
    fn next_frame(&mut self) -> Option<Frame> {
        while let Some(&first) = self.unread.first() {
            if mem::take(&mut self.follows_return) && first == b'\n' {
                self.unread.advance(1);
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', &self.unread) else {
                self.line_start
                    .extend_from_slice(&mem::take(&mut self.unread));
                break;
            };
            let frame = if self.line_start.is_empty() {
                self.event.add_line(&self.unread[..end])
            } else {
                self.line_start.extend_from_slice(&self.unread[..end]);
                self.event.add_line(&mem::take(&mut self.line_start))
            };
            self.follows_return = self.unread[end] == b'\r';
            self.unread.advance(end + 1);
            if frame.is_some() {
                return frame;
            }
        }
        None
    }
}

/// The fields that have arrived since the last blank line.
#[derive(Default)]
struct Event {
    name: String,
    data: Option<String>,
}

impl Event {
    /// A blank line completes the event. Comments and other fields are passed over.
    fn add_line(&mut self, line: &[u8]) -> Option<Frame> {
        let line = line.strip_prefix(BOM).unwrap_or(line);
        if let Some(value) = line.strip_prefix(b"data:") {
            match &mut self.data {
                Some(data) => {
                    data.push('\n');
                    data.push_str(&text_of(value));
                }
                None => self.data = Some(text_of(value)),
            }
        } else if let Some(value) = line.strip_prefix(b"event:") {
            self.name = text_of(value);
        } else if line.is_empty() && (self.data.is_some() || !self.name.is_empty()) {
            let event = mem::take(self);
            return Some(Frame::new(event.name, event.data.unwrap_or_default()));
        }
        None
    }
}

fn text_of(value: &[u8]) -> String {
    let value = value.strip_prefix(b" ").unwrap_or(value);
    let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(value);
    text.into_owned()
}
