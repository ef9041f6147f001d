//! Posts a request.

use std::time::Duration;

use pi::prelude::*;
use pi::provider::{ErrorKind, ProviderError, Request};
use pi::tokio::time::timeout;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, StatusCode, Url};
use serde::Deserialize;

use super::{Events, Headers, Outgoing, Payload, Prepared, Wire, failure};
use crate::client;

const MAX_ERROR_BYTES: usize = 64 << 10;
const DEFAULT_IDLE_TIMEOUT_MS: u64 = 300_000;

/// The part of the setting `retry` that is about time-outs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RetrySettings {
    provider: ProviderSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProviderSettings {
    timeout_ms: Option<u64>,
}

/// How long the server may be silent. There is no limit on a whole reply, because local models take
/// minutes.
fn idle_timeout(ctx: &Context) -> Result<Duration> {
    let config = ctx.config();
    let retry: RetrySettings = config.get("retry")?.unwrap_or_default();
    let milliseconds = match retry.provider.timeout_ms {
        Some(milliseconds) => milliseconds,
        None if config.settings()["httpIdleTimeoutMs"] == "disabled" => 0,
        None => config
            .get("httpIdleTimeoutMs")?
            .unwrap_or(DEFAULT_IDLE_TIMEOUT_MS),
    };
    if milliseconds == 0 {
        return Ok(Duration::MAX);
    }
    Ok(Duration::from_millis(milliseconds))
}

pub fn timed_out(idle_timeout: Duration) -> ProviderError {
    ProviderError::transient(format!(
        "the server sent nothing for {idle_timeout:?}; `httpIdleTimeoutMs` sets how long to wait"
    ))
}

/// The URL is left out of the cause, because it may hold credentials.
pub fn network_failure(what: &str, error: reqwest::Error) -> ProviderError {
    let error = pi::Error::new(error.without_url());
    ProviderError::transient(format!("{what}: {}", error.root_cause()))
}

/// Sends `payload`, with the provider hooks of extensions.
///
/// It is sent once. A server may have begun to work on a request that fails, so only the agent's
/// visible retries send it again.
pub async fn post<'a>(
    wire: &Wire,
    prepared: &Prepared<'a>,
    payload: Payload,
) -> Result<Events<'a>> {
    let request = prepared.request;
    let ctx = &request.context;
    let idle_timeout = idle_timeout(ctx)?;
    let Outgoing { url, headers, body } = outgoing(wire, prepared, payload).await?;

    let sending = client::for_url(ctx, &url)?
        .post(url.clone())
        .headers(header_map(headers)?)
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
        return Ok(Events::new(request, response, &*wire.framing, idle_timeout));
    }
    let body = error_body(response, idle_timeout).await;
    let mut failure = failure::of_response(status, &received, &body);
    let is_bare = status == StatusCode::BAD_REQUEST && body.trim().is_empty();
    if is_bare && prepared.compat.empty_error_means_overflow {
        failure.kind = ErrorKind::Overflow;
    }
    Err(failure.into())
}

/// Runs the hooks of extensions, and then signs what they have left.
async fn outgoing(wire: &Wire, prepared: &Prepared<'_>, payload: Payload) -> Result<Outgoing> {
    let request = prepared.request;
    let url = (wire.endpoint)(request)?;
    let mut headers = payload.headers;
    headers.insert("content-type".into(), "application/json".into());
    let user_agent = concat!("pi-rust/", env!("CARGO_PKG_VERSION"));
    // The builder's copy of this crate has a hash after a `+`.
    let user_agent = user_agent.split('+').next().unwrap_or(user_agent);
    headers.insert("user-agent".into(), user_agent.into());
    if let Some(name) = &prepared.compat.session_header {
        let id = match &request.cache_key {
            Some(key) => key.clone(),
            None => request.context.root().session()?.id(),
        };
        headers.insert(name.to_ascii_lowercase(), id);
    }
    headers.extend(wire.signer.key_headers(request));
    let mut headers = request.final_headers(headers).await?;
    for (name, item) in payload.list_items {
        add_list_item(headers.entry(name).or_default(), &item);
    }
    let body = request.final_body(payload.body).await?;
    let mut outgoing = Outgoing { url, headers, body };
    wire.signer.sign(request, &mut outgoing).await?;
    Ok(outgoing)
}

fn add_list_item(list: &mut String, item: &str) {
    if list.split(',').any(|present| present.trim() == item) {
        return;
    }
    if !list.is_empty() {
        list.push(',');
    }
    list.push_str(item);
}

pub fn base_url(request: &Request) -> Result<Url> {
    client::parse_url(&request.model.base_url).with_context(|| {
        let model = request.model.full_id();
        format!("the `baseUrl` of {model} must start with http:// or https://")
    })
}

/// Joins the model's base URL and `path`. Either may have a query.
pub fn under_base_url(request: &Request, path: &str) -> Result<Url> {
    Ok(join_url(base_url(request)?, path))
}

/// Adds `path` to the path of `url`. Either may have a query.
pub fn join_url(mut url: Url, path: &str) -> Url {
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    let joined = format!("{}&{query}", url.query().unwrap_or_default());
    match joined.trim_matches('&') {
        "" => url.set_query(None),
        query => url.set_query(Some(query)),
    }
    url
}

fn header_map(headers: Headers) -> Result<HeaderMap> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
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
