//! The settings that the agent itself reads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::data::model::{Model, ThinkingLevel};

/// The longest wait that a server may ask for, unless `maxRetryDelayMs` is set.
const DEFAULT_MAX_RETRY_DELAY_MS: u64 = 60_000;
const DEFAULT_RESERVE_TOKENS: u64 = 16_384;
const DEFAULT_KEEP_RECENT_TOKENS: u64 = 20_000;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CoreSettings {
    pub default_provider: Option<String>,
    pub default_model: Option<String>,
    pub default_thinking_level: Option<ThinkingLevel>,
    pub model_thinking_levels: BTreeMap<String, ThinkingLevel>,
    pub enabled_models: Vec<String>,
    pub default_project_trust: DefaultTrust,
    pub steering_mode: QueueMode,
    pub follow_up_mode: QueueMode,
    pub session_dir: Option<PathBuf>,
    pub shell_path: Option<PathBuf>,
    pub shell_command_prefix: Option<String>,
    /// Variables with a provider's credentials that commands may inherit all the same.
    pub shell_pass_env: Vec<String>,
    pub mask_secrets: Option<bool>,
    pub enable_skill_commands: Option<bool>,
    pub retry: Retry,
    pub compaction: Compaction,
    pub images: Images,
    // These lists are read file by file through `Config::lists`. They stand here to have their
    // types checked.
    #[serde(rename = "defaultTools")]
    _default_tools: Vec<String>,
    #[serde(rename = "skills")]
    _skills: Vec<String>,
    #[serde(rename = "prompts")]
    _prompts: Vec<String>,
    #[serde(rename = "themes")]
    _themes: serde::de::IgnoredAny,
    #[serde(rename = "packages")]
    _packages: serde::de::IgnoredAny,
    #[serde(rename = "extensions")]
    _extensions: serde::de::IgnoredAny,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DefaultTrust {
    #[default]
    Ask,
    Always,
    Never,
}

/// How many queued messages are delivered at each opportunity.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QueueMode {
    /// All of them.
    All,
    /// The oldest.
    #[default]
    OneAtATime,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Images {
    pub block_images: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Retry {
    pub enabled: bool,
    max_retries: u32,
    base_delay_ms: u64,
    max_agent_delay_ms: u64,
    provider: ProviderRetry,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ProviderRetry {
    max_retries: u32,
    max_retry_delay_ms: Option<u64>,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            enabled: true,
            max_retries: 3,
            base_delay_ms: 2000,
            max_agent_delay_ms: 60_000,
            provider: ProviderRetry::default(),
        }
    }
}

impl Retry {
    /// Upstream's provider-level retries are silent. Here they add to the visible ones.
    pub fn max_retries(&self) -> u32 {
        self.max_retries.saturating_add(self.provider.max_retries)
    }

    /// How long to wait before retry number `attempt`, from 1. `None` if there are to be no more,
    /// or if the server asks for a longer wait than the user allows.
    pub fn delay(&self, attempt: u32, asked: Option<Duration>) -> Option<Duration> {
        let back_off = self
            .base_delay_ms
            .saturating_mul(2_u64.saturating_pow(attempt - 1))
            .min(self.max_agent_delay_ms);
        let asked = asked.unwrap_or_default();
        let limit_ms = self
            .provider
            .max_retry_delay_ms
            .unwrap_or(DEFAULT_MAX_RETRY_DELAY_MS);
        // A limit of zero means that there is none.
        let is_too_long = limit_ms != 0 && asked > Duration::from_millis(limit_ms);
        if attempt > self.max_retries() || is_too_long {
            return None;
        }
        Some(asked.max(Duration::from_millis(back_off)))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Compaction {
    pub enabled: Option<bool>,
    reserve_tokens: Option<u64>,
    keep_recent_tokens: Option<u64>,
    model_overrides: BTreeMap<String, Compaction>,
}

impl Compaction {
    fn value(&self, model: &Model, field: fn(&Self) -> Option<u64>) -> Option<u64> {
        // The first test saves building the model's id in the usual case.
        if !self.model_overrides.is_empty()
            && let Some(overrides) = self.model_overrides.get(&model.full_id())
        {
            return field(overrides).or(field(self));
        }
        field(self)
    }

    /// The context size above which to compact. The default reserve shrinks for a small window,
    /// which it would otherwise take whole.
    pub fn threshold(&self, model: &Model) -> u64 {
        let window = model.context_window;
        let reserve = match self.value(model, |settings| settings.reserve_tokens) {
            Some(configured) if configured < window => configured,
            _ => DEFAULT_RESERVE_TOKENS.min(window / 4),
        };
        window - reserve
    }

    /// How many recent tokens stay as they are. The default is at most half the threshold, so that
    /// compacting frees some.
    pub fn keep_recent(&self, model: &Model) -> u64 {
        self.value(model, |settings| settings.keep_recent_tokens)
            .unwrap_or(DEFAULT_KEEP_RECENT_TOKENS.min(self.threshold(model) / 2))
    }
}
