//! Posts a request and reads the server-sent events of its response.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};

use pi::prelude::*;
use pi::provider::{ProviderError, Request};
use pi::tokio::time::timeout;
use reqwest::Response;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use sse_stream::SseByteStream;

use super::failure;
use crate::client;

/// Far more than an event with a whole reply in it, and a bound on what a broken server can make us hold.
const MAX_EVENT_BYTES: usize = 32 << 20;

/// How long the server may be silent. There is no limit on a whole reply, because local models take minutes.
fn patience(ctx: &Context) -> Result<Duration> {
    if ctx.config().settings()["httpIdleTimeoutMs"] == "disabled" {
        return Ok(Duration::MAX);
    }
    Ok(match ctx.config().get("httpIdleTimeoutMs")?.unwrap_or(300_000) {
        0 => Duration::MAX,
        milliseconds => Duration::from_millis(milliseconds),
    })
}

fn silence(patience: Duration) -> ProviderError {
    ProviderError::transient(format!(
        "the server sent nothing for {patience:?}; `httpIdleTimeoutMs` sets how long to wait"
    ))
}

/// The URL is left out of the cause, because it may hold credentials.
fn broken(what: &str, error: reqwest::Error) -> ProviderError {
    ProviderError::transient(format!("{what}: {}", pi::Error::new(error.without_url()).root_cause()))
}

/// Sends `body` to `path` under the model's base URL, with the provider hooks of extensions.
pub async fn post<'a>(
    request: &'a Request,
    path: &str,
    mut headers: BTreeMap<String, String>,
    body: Vec<u8>,
) -> Result<Events<'a>> {
    let (model, patience) = (&request.model, patience(&request.context)?);
    let url = client::parse_url(&model.base_url);
    let mut url =
        url.with_context(|| format!("the `baseUrl` of {} must start with http:// or https://", model.full_id()))?;
    let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    let query = [url.query(), query].into_iter().flatten().collect::<Vec<_>>().join("&");
    url.set_query(Some(&*query).filter(|query| !query.is_empty()));

    headers.insert("content-type".into(), "application/json".into());
    headers.insert("user-agent".into(), concat!("pi-rust/", env!("CARGO_PKG_VERSION")).into());
    let mut sent = HeaderMap::new();
    for (name, value) in request.final_headers(headers).await? {
        let pair = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value).ok());
        sent.extend([pair.with_context(|| format!("the header `{name}` has a character that HTTP does not allow"))?]);
    }
    let (body, client) = (Bytes::from(request.final_body(body).await?), client::for_url(&request.context, &url)?);
    let send = || client.post(url.clone()).headers(sent.clone()).body(body.clone()).send();
    // A server may close a kept connection just as we use it again. llama.cpp closes it after each stream.
    let sending = async {
        match send().await {
            Err(error) if !error.is_connect() => send().await,
            outcome => outcome,
        }
    };
    let unreachable = |error| broken(&format!("cannot reach {}", url.origin().ascii_serialization()), error);
    let mut response = timeout(patience, sending).await.map_err(|_| silence(patience))?.map_err(unreachable)?;

    let (status, received) = (response.status(), response.headers().clone());
    let as_text = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
    };
    request.report_response(status.as_u16(), || received.iter().map(as_text).collect()).await;
    if status.is_success() {
        return Ok(Events::new(request, response, patience));
    }
    let mut body = Vec::new();
    while let Ok(Ok(Some(chunk))) = timeout(patience, response.chunk()).await
        && body.len() < 64 << 10
    {
        body.extend_from_slice(&chunk);
    }
    Err(failure::of_response(status, &received, &String::from_utf8_lossy(&body)).into())
}

type Chunks = Pin<Box<dyn Stream<Item = Result<Bytes, ProviderError>> + Send>>;

/// The events of a response.
pub struct Events<'a> {
    request: &'a Request,
    events: SseByteStream<Chunks>,
    meter: Arc<Meter>,
    has_begun: bool,
}

#[derive(Default)]
struct Meter {
    bytes_since_event: AtomicUsize,
    first_chunk: OnceLock<Bytes>,
}

impl<'a> Events<'a> {
    fn new(request: &'a Request, response: Response, patience: Duration) -> Self {
        let meter = Arc::<Meter>::default();
        let chunks = stream::try_unfold((response, meter.clone()), move |(mut response, meter)| async move {
            let chunk = timeout(patience, response.chunk()).await.map_err(|_| silence(patience))?;
            let Some(chunk) = chunk.map_err(|error| broken("the stream broke off", error))? else { return Ok(None) };
            meter.first_chunk.get_or_init(|| chunk.clone());
            if meter.bytes_since_event.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_EVENT_BYTES {
                return Err(ProviderError::new(
                    pi::provider::ErrorKind::Final,
                    "an event is larger than the limit of 32 MiB",
                ));
            }
            Ok(Some((chunk, (response, meter))))
        });
        // Some servers do not end their last event.
        let chunks: Chunks = Box::pin(chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])));
        Self { request, events: SseByteStream::new(chunks), meter, has_begun: false }
    }

    /// The JSON of the next event, or `[DONE]`. Comments, and events that are empty or null, are passed over.
    pub async fn next(&mut self) -> Result<Option<String>> {
        while let Some(event) = self.events.next().await {
            self.meter.bytes_since_event.store(0, Ordering::Relaxed);
            let event = event.map_err(|error| match error {
                sse_stream::Error::Body(cause) => {
                    cause.downcast().map_or_else(|other| ProviderError::transient(other.to_string()), |ours| *ours)
                }
                other => ProviderError::transient(format!("the stream is damaged: {other}")),
            })?;
            let data = event.data.unwrap_or_default();
            match data.trim_start() {
                done if done.trim_end() == "[DONE]" => return Ok(Some("[DONE]".into())),
                other if event.event.as_deref() == Some("error") => {
                    self.request.report_event(other).await;
                    return Err(failure::in_stream(&pi::json::parse(other).unwrap_or_else(|_| other.into())).into());
                }
                json if json.starts_with('{') => {
                    self.has_begun = true;
                    self.request.report_event(json).await;
                    return Ok(Some(match pi::json::mend_surrogates(&data) {
                        std::borrow::Cow::Owned(mended) => mended,
                        std::borrow::Cow::Borrowed(_) => data,
                    }));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// The failure of a stream that has ended before the reply did.
    pub fn cut_short(&self) -> pi::Error {
        let body = self.meter.first_chunk.get().filter(|_| !self.has_begun).map(|chunk| String::from_utf8_lossy(chunk));
        match body.map(|body| (pi::json::parse::<Value>(&body).unwrap_or_default(), body)) {
            Some((json, _)) if !json["error"].is_null() => failure::in_stream(&json),
            Some((_, body)) => ProviderError::transient(format!(
                "the server sent no events, but: {}",
                pi::text::excerpt(body.trim(), 300)
            )),
            None => ProviderError::transient("the stream ended before the reply did"),
        }
        .into()
    }

    /// Reads to the end of the response, without which the connection could not be used again.
    #[cfg(any(feature = "anthropic-messages", feature = "openai-completions", feature = "openai-responses"))]
    pub async fn finish(self) {
        let _ = timeout(Duration::from_millis(50), self.events.count()).await;
    }
}

/// Parses an event. One that is not valid JSON may have held part of a tool call, so the reply cannot be used.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    let damaged =
        |error| ProviderError::transient(format!("the stream is damaged ({error}): {}", pi::text::excerpt(json, 200)));
    Ok(serde_json::from_str(json).map_err(damaged)?)
}
