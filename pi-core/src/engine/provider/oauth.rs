//! Logins that extensions bring.

use anyhow::Result;

use crate::data::model::Model;
use crate::engine::Context;
use crate::models::{Renewal, Tokens};
use crate::plain::BoxFuture;

/// How the user logs in to a provider. The agent saves the tokens, and has them renewed by one
/// process at a time.
pub trait OAuth: Send + Sync + 'static {
    /// Takes the user through the login, with notices and dialogs.
    fn login(&self, context: Context) -> BoxFuture<'_, Result<Tokens>>;

    /// Gets new tokens for old ones. It has 30 seconds.
    fn refresh(&self, old: Tokens) -> BoxFuture<'_, Result<Tokens>>;

    /// The key that requests carry.
    fn key(&self, tokens: &Tokens) -> String {
        tokens.access.clone()
    }

    /// Changes the provider's models for this login, for example to the address of the user's
    /// region.
    fn adjust_models(&self, models: &mut Vec<Model>, tokens: &Tokens) {
        let _ = (models, tokens);
    }
}

impl<T: OAuth> Renewal for T {
    fn refresh(&self, old: Tokens) -> BoxFuture<'_, Result<Tokens>> {
        OAuth::refresh(self, old)
    }

    fn key(&self, tokens: &Tokens) -> String {
        OAuth::key(self, tokens)
    }

    fn adjust_models(&self, models: &mut Vec<Model>, tokens: &Tokens) {
        OAuth::adjust_models(self, models, tokens);
    }
}
