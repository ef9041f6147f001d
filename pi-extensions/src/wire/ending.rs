//! Decides from a finish reason whether a reply is whole, cut or failed.
//!
//! Gateways pass one vendor's reasons through another's API, so all wire APIs share one table.

use pi::message::{StopReason, Usage};
use pi::prelude::*;
use pi::provider::{ErrorKind, ProviderError, Request};

/// What a stream has said so far about how its reply ends.
#[derive(Default)]
pub struct Ending {
    /// Whether any text or tool call has arrived. Thinking does not count.
    pub has_answer: bool,
    finish: Option<Finish>,
    prompt_tokens: u64,
}

/// If a server sends several reasons, the greatest holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finish {
    Normal,
    ToolCalls,
    TokenLimit,
    WindowFull,
}

impl Ending {
    /// Takes a finish reason, and fails unless it is known to leave a usable reply. `detail` is the
    /// server's explanation, if it gave one.
    pub fn set_reason(&mut self, reason: &str, detail: &str) -> Result<()> {
        // Nearly every event has none.
        if reason.is_empty() {
            return Ok(());
        }
        let failure = |kind, what: &str| {
            let message = format!("{what} ({reason}). {detail}");
            Err(ProviderError::new(kind, message.trim_end()).into())
        };
        let finish = match reason.to_ascii_lowercase().as_str() {
            // The reply goes on.
            "null" | "none" | "finish_reason_unspecified" => return Ok(()),
            // OpenAI and Google.
            "stop" | "completed" => Finish::Normal,
            // Anthropic.
            "end_turn" | "stop_sequence" => Finish::Normal,
            // Together, Text Generation Inference, Cohere, Baidu and various gateways.
            "eos" | "eos_token" | "complete" | "normal" | "end" => Finish::Normal,
            "tool_calls" | "tool_call" | "function_call" | "tool_use" => Finish::ToolCalls,
            "length" | "max_tokens" | "max_output_tokens" | "continuation" => Finish::TokenLimit,
            // Anthropic, Z.ai and Mistral.
            "model_context_window_exceeded" | "model_length" => Finish::WindowFull,
            "content_filter" | "refusal" | "sensitive" | "safety" | "blocklist"
            | "prohibited_content" | "spii" | "model_armor" => {
                if self.has_answer {
                    return failure(
                        ErrorKind::Final,
                        "the provider's content filter stopped the reply",
                    );
                }
                return failure(
                    ErrorKind::Refused,
                    "the provider's content filter blocked the prompt",
                );
            }
            "missing_thought_signature" => {
                return failure(ErrorKind::Refused, "the provider refused the history");
            }
            _ => {
                return failure(
                    ErrorKind::Transient { retry_after: None },
                    "the provider did not finish the reply",
                );
            }
        };
        self.finish = self.finish.max(Some(finish));
        Ok(())
    }

    /// Takes the token counts, which tell a full window from a long reply.
    pub fn set_usage(&mut self, usage: &Usage) {
        self.prompt_tokens = usage
            .input
            .saturating_add(usage.cache_read)
            .saturating_add(usage.cache_write);
    }

    /// Whether a finish reason has arrived.
    pub fn has_reason(&self) -> bool {
        self.finish.is_some()
    }

    /// The outcome of a stream that has come to its end.
    pub fn stop_reason(&self, request: &Request) -> Result<StopReason> {
        let is_window_full = match self.finish {
            None | Some(Finish::Normal) => return Ok(StopReason::Stop),
            Some(Finish::ToolCalls) => return Ok(StopReason::ToolUse),
            // Xiaomi cuts a long prompt down to the window, and then reports that the reply hit the
            // token limit.
            Some(Finish::TokenLimit) => {
                let nearly_the_window = request.model.context_window / 100 * 99;
                self.prompt_tokens >= nearly_the_window
            }
            Some(Finish::WindowFull) => true,
        };
        if is_window_full && !self.has_answer {
            let message =
                "the conversation fills the model's context window, and leaves no room for a reply";
            return Err(ProviderError::new(ErrorKind::Overflow, message).into());
        }
        Ok(StopReason::Length)
    }
}
