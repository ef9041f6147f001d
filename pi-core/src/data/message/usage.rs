//! Tokens and what they cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// The tokens of one or more replies. The four counts do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Usage {
    /// Prompt tokens that were neither read from the cache nor written to it.
    pub input: u64,
    /// Reply tokens, thinking included.
    pub output: u64,
    /// Prompt tokens read from the provider's cache.
    pub cache_read: u64,
    /// Prompt tokens written to the provider's cache.
    pub cache_write: u64,
    /// The sum of the four.
    pub total_tokens: u64,
    /// The price of those tokens.
    #[serde(deserialize_with = "crate::plain::json::or_default")]
    pub cost: Cost,
}

impl Usage {
    /// Token counts that have no price yet.
    pub fn new(input: u64, output: u64, cache_read: u64, cache_write: u64) -> Self {
        let total_tokens = [input, output, cache_read, cache_write]
            .into_iter()
            .fold(0, u64::saturating_add);
        Self {
            input,
            output,
            cache_read,
            cache_write,
            total_tokens,
            cost: Cost::default(),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let (a, b) = (self.cost, other.cost);
        *self = Self::new(
            self.input.saturating_add(other.input),
            self.output.saturating_add(other.output),
            self.cache_read.saturating_add(other.cache_read),
            self.cache_write.saturating_add(other.cache_write),
        );
        self.cost = Cost {
            input: a.input + b.input,
            output: a.output + b.output,
            cache_read: a.cache_read + b.cache_read,
            cache_write: a.cache_write + b.cache_write,
            total: a.total + b.total,
        };
    }
}

/// US dollars, split like the tokens of [`Usage`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Cost {
    /// For uncached prompt tokens.
    pub input: f64,
    /// For reply tokens.
    pub output: f64,
    /// For reading the cache.
    pub cache_read: f64,
    /// For writing the cache.
    pub cache_write: f64,
    /// The sum.
    pub total: f64,
}
