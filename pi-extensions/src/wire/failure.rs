//! Tells from a server's complaint what can be done about it.

use std::time::{Duration, SystemTime};

use pi::prelude::*;
use pi::provider::{ErrorKind, ProviderError};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

/// How vendors and local servers say, in a message or a code, that a request is longer than the model takes.
const OVERFLOW: [&str; 15] = [
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "exceed_context_size",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "exceeded model token limit",
    "reduce the length of the messages",
    "too large for model",
    "request_too_large",
];

/// A limit on tokens a minute is often worded like an overflow.
const RATE_LIMIT: [&str; 4] = ["rate limit", "rate_limit", "too many requests", "per minute"];

/// Failures that waiting does not mend, whatever status they come with.
const FINAL: [&str; 9] = [
    "insufficient_quota",
    "billing_error",
    "authentication_error",
    "permission_error",
    "not_found_error",
    "data_residency",
    // Families of codes, such as `invalid_prompt`, `image_too_large` and `bio_policy`.
    "invalid_",
    "image_",
    "_policy",
];

/// A response whose status is not a success.
pub fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> ProviderError {
    let complaint = pi::json::parse(body).unwrap_or_else(|_| Value::from(body));
    let retry_after = retry_after(headers).or_else(|| retry_delay(&complaint));
    let mut message = format!("{status}: {}", message_of(&complaint));
    if let Some(wait) = retry_after.filter(|wait| wait.as_secs() > 0) {
        message += &format!(" (the server asks for a wait of {} s)", wait.as_secs());
    }
    if let Some(target) = headers.get("location").and_then(|target| target.to_str().ok()) {
        message += &format!(" (it redirects to {target}; the key is not sent on, so change the base URL)");
    }
    let kind = match status.as_u16() {
        401 | 403 => ErrorKind::Final,
        429 if body.contains("insufficient_quota") => ErrorKind::Final,
        429 => ErrorKind::Transient { retry_after },
        _ if is_overflow(body) => ErrorKind::Overflow,
        408 | 409 | 425 | 500 | 502.. => ErrorKind::Transient { retry_after },
        _ => ErrorKind::Final,
    };
    ProviderError::new(kind, message)
}

/// An error that arrives inside a stream that began well.
pub fn in_stream(error: &Value) -> ProviderError {
    let whole = error.to_string();
    let kind = match error["code"].as_u64() {
        _ if is_overflow(&whole) => ErrorKind::Overflow,
        Some(400..=404) => ErrorKind::Final,
        _ if mentions(&whole, &FINAL) && !mentions(&whole, &RATE_LIMIT) => ErrorKind::Final,
        _ => ErrorKind::Transient { retry_after: None },
    };
    ProviderError::new(kind, message_of(error))
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn is_overflow(text: &str) -> bool {
    mentions(text, &OVERFLOW) && !mentions(text, &RATE_LIMIT)
}

fn message_of(complaint: &Value) -> String {
    let places =
        [&complaint["error"]["message"], &complaint["error"], &complaint["message"], &complaint["detail"], complaint];
    let text = places.into_iter().find_map(Value::as_str).map_or_else(|| complaint.to_string(), Into::into);
    pi::text::excerpt(&text.split_whitespace().collect::<Vec<_>>().join(" "), 1000).into()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let in_units =
        |name, per_second: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok();
    let until_date = || httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(SystemTime::now()).ok();
    in_units("retry-after-ms", 1000.0).or_else(|| in_units("retry-after", 1.0)).or_else(until_date)
}

/// Google puts the wait in the body, as in `"retryDelay": "12.5s"`.
fn retry_delay(complaint: &Value) -> Option<Duration> {
    let delay = complaint["error"]["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
