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
    /// The part that is in the session's cost already, as that of a reply from `ctx.ask` is. It
    /// goes along when usages are added up, so that a result which reports it does not count it
    /// again.
    #[serde(skip)]
    pub(crate) counted: Counted,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Counted {
    /// In the order of [`Usage::new`].
    tokens: [u64; 4],
    cost: Cost,
}

impl Usage {
    /// Token counts that have no price yet.
    pub fn new(input: u64, output: u64, cache_read: u64, cache_write: u64) -> Self {
        let mut usage = Self {
            input,
            output,
            cache_read,
            cache_write,
            ..Self::default()
        };
        usage.total_tokens = usage.sum_of_counts();
        usage
    }

    /// Notes that all of these tokens have been added to the session's cost.
    pub(crate) fn mark_counted(&mut self) {
        self.counted = Counted {
            tokens: [self.input, self.output, self.cache_read, self.cache_write],
            cost: self.cost,
        };
    }

    /// What is yet to be added to the session's cost, if anything is.
    pub(crate) fn uncounted(self) -> Option<Self> {
        let counted = self.counted;
        if counted == Counted::default() {
            return Some(self);
        }
        let [input, output, cache_read, cache_write] = counted.tokens;
        let mut rest = Self::new(
            self.input.saturating_sub(input),
            self.output.saturating_sub(output),
            self.cache_read.saturating_sub(cache_read),
            self.cache_write.saturating_sub(cache_write),
        );
        if rest.total_tokens == 0 {
            return None;
        }
        let dollars = |part: fn(&Cost) -> f64| (part(&self.cost) - part(&counted.cost)).max(0.0);
        rest.cost = Cost {
            input: dollars(|cost| cost.input),
            output: dollars(|cost| cost.output),
            cache_read: dollars(|cost| cost.cache_read),
            cache_write: dollars(|cost| cost.cache_write),
            total: dollars(|cost| cost.total),
        };
        Some(rest)
    }

    fn sum_of_counts(&self) -> u64 {
        self.input
            .saturating_add(self.output)
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_write)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        for (own, added) in self.counted.tokens.iter_mut().zip(other.counted.tokens) {
            *own = own.saturating_add(added);
        }
        self.counted.cost += other.counted.cost;
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.total_tokens = self.sum_of_counts();
        self.cost += other.cost;
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.total += other.total;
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
