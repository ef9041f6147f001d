//! The wire APIs, and what they share.

#[cfg(feature = "anthropic-messages")]
pub mod anthropic;
mod body;
#[cfg(feature = "openai-completions")]
pub mod completions;
mod ending;
mod failure;
mod field;
#[cfg(feature = "google-generative-ai")]
pub mod google;
mod http;
#[cfg(feature = "openai-responses")]
pub mod responses;
mod schema;

use pi::prelude::*;
use pi::provider::Request;

/// One of the model's `compat` options, or null.
fn compat<'a>(request: &'a Request, option: &str) -> &'a Value {
    request.model.compat.get(option).unwrap_or(&Value::Null)
}

/// The provider's word for the requested thinking level.
fn effort(request: &Request) -> &str {
    request
        .model
        .thinking_word(request.thinking)
        .unwrap_or(request.thinking.name())
}

/// How many tokens the model may think for, on APIs that take a number. It leaves room for an
/// answer.
#[cfg(any(
    feature = "anthropic-messages",
    feature = "openai-completions",
    feature = "google-generative-ai"
))]
fn thinking_budget(request: &Request) -> Result<u64> {
    let level = request.thinking.min(ThinkingLevel::High);
    let budgets: Option<std::collections::BTreeMap<ThinkingLevel, u64>> =
        request.context.config().get("thinkingBudgets")?;
    let default = match level {
        ThinkingLevel::Off => 0,
        ThinkingLevel::Minimal => 1024,
        ThinkingLevel::Low => 2048,
        ThinkingLevel::Medium => 8192,
        _ => 16_384,
    };
    let budget = budgets
        .unwrap_or_default()
        .remove(&level)
        .unwrap_or(default);
    Ok(budget.min(request.max_tokens.saturating_sub(1024)))
}

/// A number in a provider's JSON, where a missing one means none.
fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// A string in a provider's JSON, where any other value means an empty one. Parts of the reply are
/// read with [`field`].
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(any(feature = "openai-completions", feature = "openai-responses"))]
mod openai;
