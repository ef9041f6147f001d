//! Posts a request and reads the server-sent events of its response.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use pi::prelude::*;
use pi::provider::{ErrorKind, ProviderError, Request};
use pi::tokio::time::timeout;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url};
use serde::Deserialize;
use sse_stream::SseByteStream;

use super::{failure, field};
use crate::client;

/// Far more than an event with a whole reply in it, and a bound on what a broken server can make us
/// hold.
const MAX_EVENT_BYTES: usize = 32 << 20;

const MAX_ERROR_BYTES: usize = 64 << 10;

/// The data with which OpenAI ends a stream.
pub const DONE: &str = "[DONE]";

/// How long the server may be silent. There is no limit on a whole reply, because local models take
/// minutes.
fn idle_timeout(ctx: &Context) -> Result<Duration> {
    if ctx.config().settings()["httpIdleTimeoutMs"] == "disabled" {
        return Ok(Duration::MAX);
    }
    let milliseconds = ctx.config().get("httpIdleTimeoutMs")?.unwrap_or(300_000);
    if milliseconds == 0 {
        return Ok(Duration::MAX);
    }
    Ok(Duration::from_millis(milliseconds))
}

fn timed_out(idle_timeout: Duration) -> ProviderError {
    ProviderError::transient(format!(
        "the server sent nothing for {idle_timeout:?}; `httpIdleTimeoutMs` sets how long to wait"
    ))
}

/// The URL is left out of the cause, because it may hold credentials.
fn network_failure(what: &str, error: reqwest::Error) -> ProviderError {
    let error = pi::Error::new(error.without_url());
    ProviderError::transient(format!("{what}: {}", error.root_cause()))
}

/// Sends `body` to `path` under the model's base URL, with the provider hooks of extensions.
///
/// It is sent once. A server may have begun to work on a request that fails, so only the agent's
/// visible retries send it again.
pub async fn post<'a>(
    request: &'a Request,
    path: &str,
    headers: BTreeMap<String, String>,
    body: Vec<u8>,
) -> Result<Events<'a>> {
    let ctx = &request.context;
    let idle_timeout = idle_timeout(ctx)?;
    let url = endpoint(request, path)?;
    let headers = header_map(request, headers).await?;
    let body = request.final_body(body).await?;

    let sending = client::for_url(ctx, &url)?
        .post(url.clone())
        .headers(headers)
        .body(body)
        .send();
    let response = match timeout(idle_timeout, sending).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) if error.is_connect() => {
            let what = format!("cannot reach {}", client::origin(&url));
            return Err(network_failure(&what, error).into());
        }
        Ok(Err(error)) => {
            // The server may be one that closes its connections without notice. Without TLS a new
            // connection costs next to nothing, so one such failure is reason enough to stop
            // reusing them.
            if url.scheme() == "http" {
                client::stop_reusing_connections(ctx, &url)?;
            }
            let what = format!("no response came from {}", client::origin(&url));
            return Err(network_failure(&what, error).into());
        }
        Err(_) => return Err(timed_out(idle_timeout).into()),
    };
    // llama.cpp closes the connection after each stream, although its `Keep-Alive` header says that
    // it will not. The request after a quick tool call would race with that.
    if let Some(server) = response.headers().get("server")
        && server == "llama.cpp"
    {
        client::stop_reusing_connections(ctx, &url)?;
    }

    let status = response.status();
    let received = response.headers().clone();
    let as_text = |(name, value): (&HeaderName, &HeaderValue)| {
        let value = String::from_utf8_lossy(value.as_bytes());
        (name.to_string(), value.into())
    };
    request
        .report_response(status.as_u16(), || received.iter().map(as_text).collect())
        .await;
    if status.is_success() {
        return Ok(Events::new(request, response, idle_timeout));
    }
    let body = error_body(response, idle_timeout).await;
    Err(failure::of_response(status, &received, &body).into())
}

/// Joins the model's base URL and `path`. Either may have a query.
fn endpoint(request: &Request, path: &str) -> Result<Url> {
    let Some(mut url) = client::parse_url(&request.model.base_url) else {
        bail!(
            "the `baseUrl` of {} must start with http:// or https://",
            request.model.full_id()
        );
    };
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    let joined = format!("{}&{query}", url.query().unwrap_or_default());
    match joined.trim_matches('&') {
        "" => url.set_query(None),
        query => url.set_query(Some(query)),
    }
    Ok(url)
}

async fn header_map(request: &Request, mut headers: BTreeMap<String, String>) -> Result<HeaderMap> {
    headers.insert("content-type".into(), "application/json".into());
    headers.insert(
        "user-agent".into(),
        concat!("pi-rust/", env!("CARGO_PKG_VERSION")).into(),
    );
    let mut map = HeaderMap::new();
    for (name, value) in request.final_headers(headers).await? {
        let illegal = || anyhow!("the header `{name}` has a character that HTTP does not allow");
        let header_name = HeaderName::try_from(&name).map_err(|_| illegal())?;
        let header_value = HeaderValue::try_from(value).map_err(|_| illegal())?;
        map.insert(header_name, header_value);
    }
    Ok(map)
}

/// Reads as much of a failed response as arrives.
async fn error_body(mut response: Response, idle_timeout: Duration) -> String {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Ok(Some(chunk))) = timeout(idle_timeout, response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into()
}

type Chunks = Pin<Box<dyn Stream<Item = Result<Bytes, ProviderError>> + Send>>;

/// The events of a response.
pub struct Events<'a> {
    request: &'a Request,
    events: SseByteStream<Chunks>,
    meter: Arc<Meter>,
    /// Whether any event with JSON has arrived.
    pub has_begun: bool,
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
    fn new(request: &'a Request, response: Response, idle_timeout: Duration) -> Self {
        let meter = Arc::<Meter>::default();
        let body = Body {
            response,
            meter: meter.clone(),
            idle_timeout,
        };
        // Some servers do not end their last event.
        let blank_line = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        let chunks: Chunks = Box::pin(stream::try_unfold(body, Body::next_chunk).chain(blank_line));
        Self {
            request,
            events: SseByteStream::new(chunks),
            meter,
            has_begun: false,
        }
    }

    /// Returns [`DONE`], or the data of the next event for [`parse`]. Events that hold no part of a
    /// reply are skipped.
    pub async fn next(&mut self) -> Result<Option<String>> {
        while let Some(event) = self.events.next().await {
            self.meter.bytes_since_event.store(0, Ordering::Relaxed);
            let event = event.map_err(stream_failure)?;
            let name = event.event.as_deref().unwrap_or_default();
            let data = event.data.unwrap_or_default();
            let trimmed = data.trim();
            if trimmed == DONE {
                return Ok(Some(DONE.into()));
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
                    return Ok(Some(mended));
                }
                return Ok(Some(data));
            }
            if may_hold_content(name) && !is_keep_alive(trimmed) {
                return Ok(Some(data));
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
    #[cfg(any(
        feature = "anthropic-messages",
        feature = "openai-completions",
        feature = "openai-responses"
    ))]
    pub async fn finish(self) {
        let _ = timeout(Duration::from_millis(50), self.events.count()).await;
    }
}

fn stream_failure(error: sse_stream::Error) -> ProviderError {
    match error {
        sse_stream::Error::Body(cause) => match cause.downcast::<ProviderError>() {
            Ok(ours) => *ours,
            Err(other) => ProviderError::transient(other.to_string()),
        },
        other => ProviderError::transient(format!("the stream is damaged: {other}")),
    }
}

/// Whether one of the wire APIs sends parts of a reply in events of this name.
fn may_hold_content(event_name: &str) -> bool {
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

/// Parses an event. One that is no JSON object may have held text or part of a tool call, so the
/// reply cannot be used.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    if !json.trim_start().starts_with('{') {
        return Err(field::damaged("expected a JSON object", json));
    }
    serde_json::from_str(json).map_err(|error| field::damaged(error, json))
}
