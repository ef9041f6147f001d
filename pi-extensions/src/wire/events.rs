//! The events of a response, whatever their framing.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use pi::prelude::*;
use pi::provider::{ErrorKind, ProviderError, Request};
use pi::tokio::time::timeout;
use reqwest::Response;

use super::http::{network_failure, timed_out};
use super::{Bytes, Frame, Frames, Framing, failure};

/// Far more than an event with a whole reply in it, and a bound on what a broken server can make us
/// hold.
const MAX_EVENT_BYTES: usize = 32 << 20;

/// The data with which OpenAI ends a stream.
pub const DONE: &str = "[DONE]";

/// The events of a response.
pub struct Events<'a> {
    request: &'a Request,
    frames: Frames,
    meter: Arc<Meter>,
    has_begun: bool,
}

/// What [`Body`] has seen of the bytes that it passed to the parser of events.
#[derive(Default)]
struct Meter {
    bytes_since_event: AtomicUsize,
    first_chunk: OnceLock<Bytes>,
}

/// The body of a response, with limits on the server's silence and on the size of an event.
struct Body {
    response: Response,
    meter: Arc<Meter>,
    idle_timeout: Duration,
}

impl Body {
    /// The next chunk, and the body to read on from, as [`stream::try_unfold`] takes them.
    async fn next_chunk(mut self) -> Result<Option<(Bytes, Self)>, ProviderError> {
        let chunk = match timeout(self.idle_timeout, self.response.chunk()).await {
            Ok(Ok(Some(chunk))) => chunk,
            Ok(Ok(None)) => return Ok(None),
            Ok(Err(error)) => return Err(network_failure("the stream broke off", error)),
            Err(_) => return Err(timed_out(self.idle_timeout)),
        };
        self.meter.first_chunk.get_or_init(|| chunk.clone());
        let counter = &self.meter.bytes_since_event;
        let pending_bytes = counter.fetch_add(chunk.len(), Ordering::Relaxed);
        if pending_bytes > MAX_EVENT_BYTES {
            let message = "an event is larger than the limit of 32 MiB";
            return Err(ProviderError::new(ErrorKind::Final, message));
        }
        Ok(Some((chunk, self)))
    }
}

impl<'a> Events<'a> {
    pub(super) fn new(
        request: &'a Request,
        response: Response,
        framing: &dyn Framing,
        idle_timeout: Duration,
    ) -> Self {
        let meter = Arc::<Meter>::default();
        let body = Body {
            response,
            meter: meter.clone(),
            idle_timeout,
        };
        let chunks = Box::pin(stream::try_unfold(body, Body::next_chunk).fuse());
        Self {
            request,
            frames: framing.frames(chunks),
            meter,
            has_begun: false,
        }
    }

    /// Whether any event with JSON has arrived.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// The next event. Its data is [`DONE`], or text for [`parse`](super::field::parse). Events
    /// that hold no part of a reply are skipped.
    pub async fn next(&mut self) -> Result<Option<Frame>> {
        while let Some(frame) = self.frames.next().await {
            self.meter.bytes_since_event.store(0, Ordering::Relaxed);
            let Frame { name, data } = frame?;
            let trimmed = data.trim();
            if trimmed == DONE {
                return Ok(Some(Frame::new(name, DONE)));
            }
            if name == "error" {
                self.request.report_event(trimmed).await;
                let error = pi::json::parse(trimmed).unwrap_or_else(|_| trimmed.into());
                return Err(failure::in_stream(&error).into());
            }
            if trimmed.starts_with('{') {
                self.has_begun = true;
                self.request.report_event(trimmed).await;
                if let Cow::Owned(mended) = pi::json::mend_surrogates(&data) {
                    return Ok(Some(Frame::new(name, mended)));
                }
                return Ok(Some(Frame { name, data }));
            }
            if may_hold_content(&name) && !is_keep_alive(trimmed) {
                return Ok(Some(Frame { name, data }));
            }
        }
        Ok(None)
    }

    /// The failure of a stream that has ended before the reply did.
    pub fn cut_short(&self) -> pi::Error {
        if !self.has_begun
            && let Some(chunk) = self.meter.first_chunk.get()
        {
            let body = String::from_utf8_lossy(chunk);
            let json: Value = pi::json::parse(&body).unwrap_or_default();
            if !json["error"].is_null() {
                return failure::in_stream(&json).into();
            }
            let excerpt = pi::text::excerpt(body.trim(), 300);
            return ProviderError::transient(format!("the server sent no events, but: {excerpt}"))
                .into();
        }
        ProviderError::transient("the stream ended before the reply did").into()
    }

    /// Reads to the end of the response, without which the connection could not be used again.
    pub async fn finish(self) {
        let _ = timeout(Duration::from_millis(50), self.frames.count()).await;
    }
}

/// Whether one of the wire APIs sends parts of a reply in events of this name.
pub(super) fn may_hold_content(event_name: &str) -> bool {
    event_name.is_empty()
        || ["message", "content_block", "response."]
            .iter()
            .any(|start| event_name.starts_with(start))
}

/// Whether data that is no JSON object only keeps the connection open.
fn is_keep_alive(data: &str) -> bool {
    // Some gateways wrap the comments of the server behind them in events.
    if data.starts_with(": ") {
        return true;
    }
    let word = data
        .replace(['"', '[', ']', '-', '_', ':', ' '], "")
        .to_ascii_lowercase();
    matches!(
        word.as_str(),
        "" | "null" | "ping" | "pong" | "keepalive" | "heartbeat"
    )
}
