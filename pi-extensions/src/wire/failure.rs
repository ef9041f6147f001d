//! Tells from a server's error what can be done about it. All phrases here are in lower case.

use std::time::{Duration, SystemTime};

use pi::prelude::*;
use pi::provider::{ErrorKind, ProviderError};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

/// How servers say, in a message or a code, that a request is longer than the model takes.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",              // OpenAI, Cerebras
    "context length",                       // OpenAI, OpenRouter, Together, LM Studio, vLLM
    "context window",                       // OpenAI, LiteLLM, MiniMax
    "context_window_exceeded",              // Z.ai
    "context size",                         // llama.cpp, DS4
    "exceed_context_size",                  // llama.cpp
    "context limit",                        // Anthropic
    "prompt is too long",                   // Anthropic
    "request_too_large",                    // Anthropic
    "prompt too long",                      // Z.ai, Ollama
    "prompt exceeds max length",            // Z.ai in China
    "input is too long",                    // Amazon Bedrock
    "maximum prompt length",                // xAI
    "exceeds the maximum number of tokens", // Google
    "exceeded model token limit",           // Moonshot
    "reduce the length of the messages",    // Groq
    "too large for model",                  // Mistral
    "range of input length should be",      // DashScope
    "maximum allowed input length",         // Poolside
    "prompt token count of",                // GitHub Copilot
    "decoded body exceeds",                 // OpenCode Go
    "too many tokens",                      // Various gateways
    "token limit exceeded",                 // Various gateways
];

/// A limit on tokens in a period is often worded like an overflow, and Groq sends it with the
/// status 413.
const RATE_LIMIT: &[&str] = &[
    "rate limit",
    "rate_limit",
    "too many requests",
    "per min",
    "per day",
    "throttling",               // Amazon Bedrock, DashScope
    "wait before trying again", // Amazon Bedrock
];

/// Limits of a plan or an account, which last hours or until someone pays. They come with the
/// status of a rate limit.
const LASTING_LIMIT: &[&str] = &[
    "insufficient_quota",     // OpenAI
    "usage_limit_exceeded",   // Sign in with ChatGPT
    "usage_limit_reached",    // ChatGPT plans
    "usagelimiterror",        // OpenCode
    "usage limit reached",    // OpenCode, Z.ai
    "available balance",      // OpenCode
    "insufficient balance",   // Z.ai, Moonshot
    "exceeded_current_quota", // Moonshot
    "free-models-per-day",    // OpenRouter
    "out of budget",          // Various gateways
    "budget_exceeded",        // LiteLLM
];

/// Z.ai's code for a plan that is used up. Its message may be in Chinese.
const ZAI_PLAN_LIMIT: &str = "1308";

/// Failures of the key, the account or the model's name. Neither waiting nor another history mends
/// them.
const SETUP: &[&str] = &[
    "api key", // Google, xAI
    "api_key",
    "authentication",
    "unauthorized",
    "permission_error", // Anthropic
    "billing",
    "credit balance",            // Anthropic
    "api usage limits",          // Anthropic
    "insufficient_quota",        // OpenAI
    "insufficient balance",      // DeepSeek
    "insufficient credits",      // OpenRouter
    "arrearage",                 // DashScope
    "budget_exceeded",           // LiteLLM
    "data_residency",            // OpenAI
    "location is not supported", // Google
    "not_found_error",           // Anthropic
    "model_not_found",           // OpenAI
    "model_not_supported",       // GitHub Copilot
    "model_decommissioned",      // Groq
    "model not found",           // xAI
    "model not exist",           // DeepSeek
    "model does not exist",
    "invalid model",     // Mistral, LiteLLM
    "not a valid model", // OpenRouter
    "unknown model",     // Z.ai
];

/// How servers say that a content filter has blocked the prompt.
const CONTENT_FILTER: &[&str] = &[
    "content_filter",         // Azure, Moonshot
    "content_policy",         // OpenAI
    "input was flagged",      // OpenRouter, with the status 403
    "data_inspection_failed", // DashScope
];

/// Families of codes that stand for the status 400 in a stream, such as `invalid_prompt`,
/// `image_too_large` and `bio_policy`.
const BAD_REQUEST: &[&str] = &["invalid_", "image_", "_policy", "bad_request", "badrequest"];

/// A response whose status is not a success.
pub(super) fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> ProviderError {
    let error = pi::json::parse(body).unwrap_or_else(|_| Value::from(body));
    let retry_after = retry_after(headers).or_else(|| retry_delay(&error));
    let mut message = format!("{status}: {}", message_of(&error));
    if let Some(wait) = retry_after
        && wait.as_secs() > 0
    {
        message += &format!(" (the server asks for a wait of {} s)", wait.as_secs());
    }
    if let Some(target) = header(headers, "location") {
        message +=
            &format!(" (it redirects to {target}; the key is not sent on, so change the base URL)");
    }
    let kind = kind_of(status.as_u16(), &Wording::of(&error), retry_after);
    ProviderError::new(kind, message)
}

/// An error that arrives inside a stream that began well.
pub fn in_stream(error: &Value) -> ProviderError {
    let wording = Wording::of(error);
    let status = match client_error_status(error) {
        Some(status) => status,
        None if wording.is_about_setup()
            || wording.mentions(BAD_REQUEST)
            || wording.mentions(CONTENT_FILTER) =>
        {
            400
        }
        None => 500,
    };
    ProviderError::new(kind_of(status, &wording, None), message_of(error))
}

/// The failure that an event tells of, in its field `error` or as a whole.
pub fn of_event(json: &str) -> pi::Error {
    let event: Value = pi::json::parse(json).unwrap_or_else(|_| json.into());
    match &event["error"] {
        error @ Value::Object(_) => in_stream(error).into(),
        _ => in_stream(&event).into(),
    }
}

fn kind_of(status: u16, wording: &Wording, retry_after: Option<Duration>) -> ErrorKind {
    let transient = ErrorKind::Transient { retry_after };
    match status {
        403 | 451 if wording.mentions(CONTENT_FILTER) => ErrorKind::Refused,
        401..=403 => ErrorKind::Final,
        _ if wording.is_about_lasting_limit() => ErrorKind::Final,
        429 => transient,
        400 | 413 | 422 | 500.. if wording.mentions(RATE_LIMIT) => transient,
        413 => ErrorKind::Overflow,
        _ if wording.mentions(OVERFLOW) && !wording.mentions(RATE_LIMIT) => ErrorKind::Overflow,
        400 | 422 if wording.is_about_setup() => ErrorKind::Final,
        400 | 422 => ErrorKind::Refused,
        408 | 409 | 425 | 500 | 502.. => transient,
        _ => ErrorKind::Final,
    }
}

/// Finds the status from 400 to 499 that many servers repeat in an error, as a number or as a
/// string.
fn client_error_status(error: &Value) -> Option<u16> {
    for fields in [error, &error["error"]] {
        for key in ["code", "status", "status_code"] {
            let status = match &fields[key] {
                Value::String(digits) => digits.parse(),
                other => other.to_string().parse(),
            };
            if let Ok(status @ 400..=499) = status {
                return Some(status);
            }
        }
    }
    None
}

/// The messages and codes of an error, in lower case. Gateways nest them at any depth.
struct Wording(String);

impl Wording {
    fn of(error: &Value) -> Self {
        let mut wording = Self(String::new());
        wording.add(error);
        wording
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) => {
                self.0.push_str(&text.to_ascii_lowercase());
                self.0.push('\n');
            }
            Value::Array(items) => {
                for item in items {
                    self.add(item);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    if key == "code" && field.is_number() {
                        self.add(&field.to_string().into());
                    }
                    // These fields quote the conversation, which may be about anything.
                    if !matches!(
                        key.as_str(),
                        "input" | "flagged_input" | "failed_generation"
                    ) {
                        self.add(field);
                    }
                }
            }
            _ => {}
        }
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }

    fn is_about_lasting_limit(&self) -> bool {
        self.mentions(LASTING_LIMIT) || self.0.lines().any(|line| line == ZAI_PLAN_LIMIT)
    }

    fn is_about_setup(&self) -> bool {
        self.mentions(SETUP) || self.names_a_missing_model()
    }

    /// Looks for "model NAME not found" and "model NAME does not exist".
    fn names_a_missing_model(&self) -> bool {
        for after_model in self.0.split("model ").skip(1) {
            if let Some((_name, rest)) = after_model.split_once(' ')
                && (rest.starts_with("not found") || rest.starts_with("does not exist"))
            {
                return true;
            }
        }
        false
    }
}

/// The error's message, and after it that of the provider behind a router.
fn message_of(error: &Value) -> String {
    let message = own_message(error);
    let metadata = &error.get("error").unwrap_or(error)["metadata"];
    let cause = match &metadata["raw"] {
        Value::Null => return message,
        Value::String(raw) => own_message(&pi::json::parse(raw).unwrap_or(raw.as_str().into())),
        raw => own_message(raw),
    };
    if message.contains(&cause) {
        return message;
    }
    match metadata["provider_name"].as_str() {
        Some(provider) => format!("{message} ({provider}: {cause})"),
        None => format!("{message} ({cause})"),
    }
}

fn own_message(error: &Value) -> String {
    let places = [
        &error["error"]["message"],
        &error["error"],
        &error["message"],
        &error["detail"],
        error,
    ];
    let text = match places.into_iter().find_map(Value::as_str) {
        Some(text) => text.to_owned(),
        None => error.to_string(),
    };
    let one_line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    pi::text::excerpt(&one_line, 1000).into()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(milliseconds) = header(headers, "retry-after-ms")
        && let Some(wait) = parse_milliseconds(milliseconds)
    {
        return Some(wait);
    }
    let value = header(headers, "retry-after")?;
    if let Some(wait) = parse_seconds(value) {
        return Some(wait);
    }
    let date = httpdate::parse_http_date(value).ok()?;
    date.duration_since(SystemTime::now()).ok()
}

/// Google puts the wait in the body, as in `"retryDelay": "12.5s"`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let details = error["error"]["details"].as_array()?;
    let delay = details
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    parse_seconds(delay.strip_suffix('s')?)
}

fn parse_seconds(number: &str) -> Option<Duration> {
    let seconds: f64 = number.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

fn parse_milliseconds(number: &str) -> Option<Duration> {
    let milliseconds: f64 = number.parse().ok()?;
    Duration::try_from_secs_f64(milliseconds / 1000.0).ok()
}
