//! Server-sent events, as the HTML standard defines them.
//!
//! The crate `sse-stream` is not used: the version that the MCP client brings fails a stream on an
//! unknown or repeated field, which the standard allows and gateways send.

use std::mem;

use futures_util::{StreamExt, future, stream};

use super::{Bytes, Chunks, Frame, Frames, Framing};

const BOM: &[u8] = "\u{feff}".as_bytes();

/// Server-sent events.
pub struct Sse;

impl Framing for Sse {
    fn frames(&self, chunks: Chunks) -> Frames {
        // Some servers do not end their last event.
        let blank_line = stream::once(future::ok(Bytes::from_static(b"\n\n")));
        let mut parser = Parser::default();
        Box::pin(chunks.chain(blank_line).flat_map(move |chunk| {
            let mut frames = Vec::new();
            match chunk {
                Ok(chunk) => parser.push(&chunk, |frame| frames.push(Ok(frame))),
                Err(error) => frames.push(Err(error)),
            }
            stream::iter(frames)
        }))
    }
}

#[derive(Default)]
struct Parser {
    /// The start of a line whose end has not arrived.
    unfinished_line: Vec<u8>,
    /// Whether the last byte was a carriage return, with which a line feed makes one line end.
    follows_return: bool,
    name: String,
    data: Option<String>,
}

impl Parser {
    fn push(&mut self, chunk: &[u8], mut emit: impl FnMut(Frame)) {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk) {
            let line = &chunk[start..end];
            start = end + 1;
            let is_second_half = self.follows_return && line.is_empty() && chunk[end] == b'\n';
            self.follows_return = chunk[end] == b'\r';
            if is_second_half {
                continue;
            }
            if self.unfinished_line.is_empty() {
                self.read_line(line, &mut emit);
            } else {
                let mut whole_line = mem::take(&mut self.unfinished_line);
                whole_line.extend_from_slice(line);
                self.read_line(&whole_line, &mut emit);
            }
        }
        if start < chunk.len() {
            self.unfinished_line.extend_from_slice(&chunk[start..]);
            self.follows_return = false;
        }
    }

    /// Comments and other fields are passed over.
    fn read_line(&mut self, line: &[u8], emit: &mut impl FnMut(Frame)) {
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
            let name = mem::take(&mut self.name);
            emit(Frame::new(name, self.data.take().unwrap_or_default()));
        }
    }
}

fn text_of(value: &[u8]) -> String {
    let value = value.strip_prefix(b" ").unwrap_or(value);
    let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(value);
    text.into_owned()
}
