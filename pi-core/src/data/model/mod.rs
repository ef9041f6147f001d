//! Descriptions of models.

mod thinking;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::thinking::ThinkingLevel;
use crate::data::message::{Cost, Usage};

/// A model, with the fields that `models.json` has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Model {
    /// The id that the API takes.
    pub id: String,
    /// The name that the user sees. Left empty, it is the id.
    pub name: String,
    /// The provider's id, which the registry fills in.
    pub provider: String,
    /// The wire API. Left empty, it is the provider's.
    pub api: String,
    /// Where to send requests. Left empty, it is the provider's.
    pub base_url: String,
    /// Whether the model can think.
    pub reasoning: bool,
    /// `text`, and `image` if it reads those.
    pub input: Vec<String>,
    /// Prices.
    pub cost: Prices,
    /// How many tokens a request and its reply may have together.
    pub context_window: u64,
    /// How many tokens a reply may have.
    pub max_tokens: u64,
    /// The provider's word for each thinking level, or `None` for a level that the model lacks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub thinking_level_map: BTreeMap<ThinkingLevel, Option<String>>,
    /// How many seconds the provider keeps a prompt in its cache, under the key `short`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub prompt_cache: BTreeMap<String, f64>,
    /// Headers to add to requests. They may hold credentials, so they are never serialised.
    #[serde(skip_serializing)]
    pub headers: BTreeMap<String, String>,
    /// Fields to add to the body of requests to OpenAI-compatible APIs.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub sampling_params: Map<String, Value>,
    /// More such fields for single thinking levels, which win over `sampling_params`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sampling_params_by_thinking_level: BTreeMap<ThinkingLevel, Map<String, Value>>,
    /// How the server departs from its wire API.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub compat: Map<String, Value>,
}

impl Default for Model {
    fn default() -> Self {
        Self::new("")
    }
}

impl Model {
    /// A free text model with a context of 128,000 tokens and replies of up to 16,384.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            name: String::new(),
            provider: String::new(),
            api: String::new(),
            base_url: String::new(),
            reasoning: false,
            input: vec!["text".into()],
            cost: Prices::default(),
            context_window: 128_000,
            max_tokens: 16_384,
            thinking_level_map: BTreeMap::new(),
            prompt_cache: BTreeMap::new(),
            headers: BTreeMap::new(),
            sampling_params: Map::new(),
            sampling_params_by_thinking_level: BTreeMap::new(),
            compat: Map::new(),
        }
    }

    /// Sets the name that the user sees.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Sets how many tokens a request and its reply may have together.
    #[must_use]
    pub fn context_window(self, context_window: u64) -> Self {
        Self {
            context_window,
            ..self
        }
    }

    /// Sets how many tokens a reply may have.
    #[must_use]
    pub fn max_tokens(self, max_tokens: u64) -> Self {
        Self { max_tokens, ..self }
    }

    /// Says that the model can think.
    #[must_use]
    pub fn reasoning(self) -> Self {
        Self {
            reasoning: true,
            ..self
        }
    }

    /// Says that the model reads images.
    #[must_use]
    pub fn images(self) -> Self {
        Self {
            input: vec!["text".into(), "image".into()],
            ..self
        }
    }

    /// Sets the prices, in US dollars for a million tokens.
    #[must_use]
    pub fn prices(self, input: f64, output: f64, cache_read: f64, cache_write: f64) -> Self {
        Self {
            cost: Prices {
                input,
                output,
                cache_read,
                cache_write,
                ..Prices::default()
            },
            ..self
        }
    }

    /// Names the wire API, in place of the provider's.
    #[must_use]
    pub fn api(self, api: impl Into<String>) -> Self {
        Self {
            api: api.into(),
            ..self
        }
    }

    /// Sets where requests go, in place of the provider's address.
    #[must_use]
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self {
            base_url: url.into(),
            ..self
        }
    }

    /// Adds a header to requests. The value is written like a provider's key.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// Sets one of the `compat` options of `models.json`.
    #[must_use]
    pub fn compat(mut self, option: impl Into<String>, value: impl Into<Value>) -> Self {
        self.compat.insert(option.into(), value.into());
        self
    }

    /// `provider/id`, as `--model` takes it.
    pub fn full_id(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    /// Whether the model reads images.
    pub fn reads_images(&self) -> bool {
        self.input.iter().any(|kind| kind == "image")
    }
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Prices {
    /// For uncached prompt tokens.
    pub input: f64,
    /// For reply tokens.
    pub output: f64,
    /// For reading the cache.
    pub cache_read: f64,
    /// For writing the cache.
    pub cache_write: f64,
    /// Prices for long prompts. The highest tier that a prompt passes applies to the whole request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Prices>,
    /// In a tier, the prompt size above which it applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens_above: Option<u64>,
}

impl Prices {
    /// What the tokens of `usage` cost.
    pub fn of(&self, usage: &Usage) -> Cost {
        let prompt = usage.total_tokens.saturating_sub(usage.output);
        let passed = self
            .tiers
            .iter()
            .filter(|tier| tier.input_tokens_above.is_some_and(|above| prompt > above));
        let prices = passed
            .max_by_key(|tier| tier.input_tokens_above)
            .unwrap_or(self);
        let dollars = |tokens: u64, price: f64| tokens as f64 * price / 1e6;
        let input = dollars(usage.input, prices.input);
        let output = dollars(usage.output, prices.output);
        let cache_read = dollars(usage.cache_read, prices.cache_read);
        let cache_write = dollars(usage.cache_write, prices.cache_write);
        Cost {
            input,
            output,
            cache_read,
            cache_write,
            total: input + output + cache_read + cache_write,
        }
    }
}
