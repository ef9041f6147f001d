//! How long a reply may be.

use crate::data::model::Model;

/// How much of the window is left unused, and the least that a reply may have.
const MARGIN_TOKENS: u64 = 1024;
/// Caution about the size of the prompt never limits a reply to less than this.
const USUAL_REPLY_TOKENS: u64 = 16_384;

/// What limits a reply, whichever model gives it.
#[derive(Clone, Copy)]
pub struct Room {
    pub prompt_tokens: u64,
    /// The part of `prompt_tokens` that no provider has counted.
    pub estimated_tokens: u64,
    /// A lower limit on the reply than the model's own.
    pub reply_limit: Option<u64>,
}

impl Room {
    /// Some servers refuse a request whose prompt and reply could together pass the window.
    pub fn max_tokens(self, model: &Model) -> u64 {
        // The margin is about 3% of the window.
        let margin = (model.context_window / 32).clamp(MARGIN_TOKENS, 4 * MARGIN_TOKENS);
        let taken = self.prompt_tokens.saturating_add(margin);
        let likely_room = model.context_window.saturating_sub(taken);
        // Digits and punctuation can take two or three times the tokens that are estimated.
        let sure_room = likely_room.saturating_sub(2 * self.estimated_tokens);
        let room = sure_room.max(likely_room.min(USUAL_REPLY_TOKENS));
        let limit = self.reply_limit.unwrap_or(u64::MAX).min(model.max_tokens);
        room.max(MARGIN_TOKENS).min(limit)
    }
}
