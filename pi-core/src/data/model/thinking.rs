//! How hard a model thinks.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Model;

/// How hard a model thinks before it answers.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum ThinkingLevel {
    /// Not at all.
    #[default]
    Off,
    /// As little as it can.
    Minimal,
    /// A little.
    Low,
    /// The usual amount.
    Medium,
    /// A lot.
    High,
    /// More than `High`, on the models that offer it.
    Xhigh,
    /// As much as it can, on the models that offer it.
    Max,
}

impl ThinkingLevel {
    /// Every level, from the lowest.
    pub const ALL: [Self; 7] = [
        Self::Off,
        Self::Minimal,
        Self::Low,
        Self::Medium,
        Self::High,
        Self::Xhigh,
        Self::Max,
    ];

    /// The name that flags and settings use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

impl fmt::Display for ThinkingLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for ThinkingLevel {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        let found = Self::ALL.into_iter().find(|level| level.name() == name);
        found.ok_or_else(|| {
            anyhow::anyhow!(
                "the thinking levels are {}",
                Self::ALL.map(Self::name).join(", ")
            )
        })
    }
}

impl Model {
    /// The levels that this model offers, from the lowest.
    pub fn thinking_levels(&self) -> Vec<ThinkingLevel> {
        if !self.reasoning {
            return vec![ThinkingLevel::Off];
        }
        let offered = |level: &ThinkingLevel| match self.thinking_level_map.get(level) {
            Some(word) => word.is_some(),
            None => *level <= ThinkingLevel::High,
        };
        ThinkingLevel::ALL.into_iter().filter(offered).collect()
    }

    /// `wanted` if the model offers it, or else the next higher level that it does, or else its
    /// highest.
    pub fn clamp_thinking(&self, wanted: ThinkingLevel) -> ThinkingLevel {
        let levels = self.thinking_levels();
        let at_least_wanted = levels.iter().find(|level| **level >= wanted);
        let level = at_least_wanted.or(levels.last());
        level.copied().unwrap_or_default()
    }

    /// The provider's own word for `level`, if it has one.
    pub fn thinking_word(&self, level: ThinkingLevel) -> Option<&str> {
        self.thinking_level_map.get(&level)?.as_deref()
    }
}
