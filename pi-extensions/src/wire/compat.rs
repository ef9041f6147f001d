//! How a server departs from its wire API. `docs/wire.md` describes each option.

use pi::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Map;

/// Reads a model's `compat` options into `T`, for a codec that has options of its own. An option
/// that is null counts as absent.
pub fn read<T: DeserializeOwned>(model: &Model) -> Result<T> {
    let mut options = model.compat.clone();
    options.retain(|_, value| !value.is_null());
    pi::json::typed(&options.into(), "compat").with_context(|| model.full_id())
}

/// The options that the built-in codecs read. Others are ignored.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Compat {
    /// How many tools a request may declare.
    pub max_tools: Option<usize>,
    /// Whether the status 400 without a body means that the prompt is too long.
    pub empty_error_means_overflow: bool,
    /// A header that carries the session's id in every request.
    pub session_header: Option<String>,
    /// Whether to send the headers that keep a conversation on one machine.
    pub send_session_affinity_headers: Option<bool>,
    /// Which headers those are.
    pub session_affinity_format: AffinityFormat,
    /// Whether to send `prompt_cache_key`.
    pub prompt_cache_key_mode: CacheKeyMode,
    /// Whether a reasoning model gets its system prompt in the role `developer`.
    pub supports_developer_role: bool,
    /// Whether the server takes `store`.
    pub supports_store: bool,
    /// Whether a chat completion's tools take `strict`.
    pub supports_strict_mode: bool,
    /// Whether the server takes `stream_options`.
    pub supports_usage_in_streaming: Option<bool>,
    /// Whether each stream has a finish reason.
    pub supports_finish_reason: Option<bool>,
    /// Whether the server takes `reasoning_effort`.
    pub supports_reasoning_effort: Option<bool>,
    /// Whether the server takes `max_output_tokens`.
    pub supports_max_output_tokens: Option<bool>,
    /// The field for the limit on a reply.
    pub max_tokens_field: MaxTokensField,
    /// Whether a tool result needs the tool's name.
    pub requires_tool_result_name: bool,
    /// Whether a reply must stand between tool results and a user's message.
    pub requires_assistant_after_tool_result: bool,
    /// Whether a reply without text needs `""` in place of null.
    pub requires_non_null_assistant_content: bool,
    /// Whether a history with tool calls needs `tools`, even if that is empty.
    pub requires_tools_with_tool_history: bool,
    /// Whether thinking goes back as text.
    pub requires_thinking_as_text: bool,
    /// Whether each earlier reply needs `reasoning_content`.
    pub requires_reasoning_content_on_assistant_messages: bool,
    /// Whether a call's id must be nine letters and digits.
    pub requires_mistral_tool_ids: bool,
    /// The field in which thinking goes back, whichever it came in.
    pub reasoning_replay_field: Option<ReasoningField>,
    /// How a chat completion asks for thinking.
    pub thinking_format: ThinkingFormat,
    /// The template of `chat_template_kwargs`.
    pub chat_template_kwargs: Map<String, Value>,
    /// The template of `chat_template_args`.
    pub chat_template_args: Map<String, Value>,
    /// The field that takes a thinking budget.
    pub thinking_token_budget_field: Option<String>,
    /// Whether `thinking_token_budget` is that field.
    pub supports_thinking_token_budget: bool,
    /// How a chat completion marks what to cache.
    pub cache_control_format: Option<CacheControlFormat>,
    /// Sent as `provider`.
    pub open_router_routing: Option<Value>,
    /// Sent as `providerOptions.gateway`.
    pub vercel_gateway_routing: Option<Value>,
    /// Sent as `priority`.
    pub vllm_priority: Option<serde_json::Number>,
    /// Whether to send `tool_stream` with tools.
    pub zai_tool_stream: bool,
    /// Whether Claude takes an effort in place of a budget.
    pub force_adaptive_thinking: bool,
    /// Marks the Claude models that bind signed thinking to all that precedes it.
    pub supports_mid_convo_effort: bool,
    /// Whether thinking without a signature goes back.
    pub allow_empty_signature: bool,
    /// Whether a tool takes `cache_control`.
    pub supports_cache_control_on_tools: Option<bool>,
    /// Whether a tool takes `eager_input_streaming`.
    pub supports_eager_tool_input_streaming: Option<bool>,
    /// How Gemini takes its thinking setting.
    pub thinking_config: Option<ThinkingConfig>,
    /// Whether Gemini's calls and results carry ids.
    pub requires_tool_call_id: Option<bool>,
}

impl Compat {
    /// The options of `model`.
    pub fn of(model: &Model) -> Result<Self> {
        read(model)
    }
}

/// The headers that keep a conversation on one machine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AffinityFormat {
    /// OpenAI's.
    #[default]
    Openai,
    /// OpenAI's, without the one that is named for the session.
    OpenaiNosession,
    /// `x-session-id`.
    Openrouter,
}

/// When `prompt_cache_key` is sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CacheKeyMode {
    /// On the Responses API only.
    #[default]
    Auto,
    /// Whenever the request has a cache key.
    Enabled,
    /// Never.
    Disabled,
}

/// The field for the limit on a chat completion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MaxTokensField {
    /// The older name, which OpenAI's reasoning models refuse.
    #[default]
    MaxTokens,
    /// The newer name, which many other servers overlook.
    MaxCompletionTokens,
}

/// A field of a chat message that holds reasoning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReasoningField {
    /// `reasoning_content`.
    ReasoningContent,
    /// `reasoning`.
    Reasoning,
    /// `reasoning_text`.
    ReasoningText,
}

impl ReasoningField {
    /// The field's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::ReasoningContent => "reasoning_content",
            Self::Reasoning => "reasoning",
            Self::ReasoningText => "reasoning_text",
        }
    }
}

/// How a chat completion asks for thinking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ThinkingFormat {
    /// `reasoning_effort`.
    #[default]
    Openai,
    /// `reasoning.effort`.
    Openrouter,
    /// `thinking.type`.
    #[serde(alias = "ant-ling")]
    Deepseek,
    /// `thinking.type` and `thinking.clear_thinking`.
    Zai,
    /// `reasoning.enabled`.
    Together,
    /// `enable_thinking`.
    Qwen,
    /// `chat_template_kwargs.enable_thinking`.
    QwenChatTemplate,
    /// `chat_template_kwargs`, from a template.
    ChatTemplate,
    /// `chat_template_args`, from a template.
    Baseten,
    /// The level as `thinking`.
    StringThinking,
    /// `reasoning_effort` for a model with a `thinkingLevelMap`, and otherwise `prompt_mode`.
    Mistral,
}

/// How a chat completion marks what to cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CacheControlFormat {
    /// With `cache_control`.
    Anthropic,
}

/// How Gemini takes its thinking setting.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ThinkingConfig {
    /// As a word.
    Level,
    /// As a number of tokens.
    Budget,
}
