//! Reads the fields of an event that hold part of the reply.
//!
//! Servers send null or an empty value of any type for "nothing". Any other value of the wrong type
//! is content that we cannot read. To skip it would leave a hole in the reply, so it is a failure
//! to retry.

use std::fmt::Display;

use pi::prelude::*;
use pi::provider::ProviderError;

/// The failure for an event, or a part of one, that cannot be read.
pub fn damaged(problem: impl Display, json: &str) -> pi::Error {
    let excerpt = pi::text::excerpt(json, 200);
    ProviderError::transient(format!("the stream is damaged ({problem}): {excerpt}")).into()
}

pub fn string(value: &Value) -> Result<&str> {
    match value {
        Value::String(text) => Ok(text),
        _ if is_empty(value) => Ok(""),
        _ => Err(damaged("expected a string", &value.to_string())),
    }
}

#[cfg(any(
    feature = "openai-completions",
    feature = "openai-responses",
    feature = "google-generative-ai"
))]
pub fn list(value: &Value) -> Result<&[Value]> {
    match value {
        Value::Array(items) => Ok(items),
        _ if is_empty(value) => Ok(&[]),
        _ => Err(damaged("expected a list", &value.to_string())),
    }
}

/// Returns an object that has fields, or else null.
pub fn object(value: &Value) -> Result<&Value> {
    match value {
        _ if is_empty(value) => Ok(&Value::Null),
        Value::Object(_) => Ok(value),
        _ => Err(damaged("expected an object", &value.to_string())),
    }
}

/// Returns the JSON text of a call's arguments, which some servers send as an object.
#[cfg(any(feature = "openai-completions", feature = "openai-responses"))]
pub fn arguments(value: &Value) -> Result<std::borrow::Cow<'_, str>> {
    if value.is_object() {
        return Ok(value.to_string().into());
    }
    Ok(string(value)?.into())
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) | Value::Number(_) => false,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}
