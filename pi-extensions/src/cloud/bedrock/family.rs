//! Tells what a model supports from its id and name. The id of an application inference profile
//! says nothing, so there the name decides.

use pi::prelude::*;

const CLAUDE_5: &[&str] = &["opus-5", "sonnet-5", "haiku-5", "fable-5"];

/// A model's id and name, in lower case and with `-` between words.
pub struct Family(String);

impl Family {
    pub fn of(model: &Model) -> Self {
        let both = format!("{}\n{}", model.id, model.name).to_lowercase();
        Self(both.replace([' ', '_', '.', ':'], "-"))
    }

    pub fn is_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.0.contains(name))
    }

    pub fn is_claude(&self) -> bool {
        self.is_any(&["claude"])
    }

    pub fn takes_cache_points(&self) -> bool {
        // `-4-` stands for every model of the fourth generation.
        let older = ["-4-", "claude-3-7-sonnet", "claude-3-5-haiku"];
        self.is_claude() && (self.is_any(CLAUDE_5) || self.is_any(&older))
    }

    /// Whether a signature is bound to all that precedes its thinking.
    pub fn binds_thinking(&self) -> bool {
        self.is_any(CLAUDE_5) || self.is_any(&["opus-4-7", "opus-4-8"])
    }

    /// Whether it takes an effort in place of a budget.
    pub fn thinks_adaptively(&self) -> bool {
        self.binds_thinking() || self.is_any(&["opus-4-6", "sonnet-4-6"])
    }
}
