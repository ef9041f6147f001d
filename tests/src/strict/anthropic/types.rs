//! What a coding agent may send of `MessageCreateParams` in `@anthropic-ai/sdk`, betas included.

#![expect(dead_code, reason = "deserializing is the check")]

use serde::Deserialize;
use serde_json::Value;

use crate::strict::shape::{Object, TextOr};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Body {
    model: String,
    max_tokens: u64,
    messages: Vec<Message>,
    system: Option<TextOr<SystemBlock>>,
    tools: Option<Vec<Tool>>,
    tool_choice: Option<ToolChoice>,
    thinking: Option<Thinking>,
    output_config: Option<OutputConfig>,
    cache_control: Option<CacheControl>,
    context_management: Option<Object>,
    fallbacks: Option<Value>,
    metadata: Option<Metadata>,
    service_tier: Option<String>,
    speed: Option<String>,
    stop_sequences: Option<Vec<String>>,
    stream: Option<bool>,
    temperature: Option<f64>,
    top_k: Option<u64>,
    top_p: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Metadata {
    user_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case", deny_unknown_fields)]
enum Message {
    User {
        content: TextOr<UserBlock>,
    },
    Assistant {
        content: TextOr<AssistantBlock>,
    },
    System {
        content: TextOr<SystemBlock>,
        clear_at: Option<String>,
        output_config: Option<OutputConfig>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum SystemBlock {
    Text(Text),
    ToolAddition {
        tool: Object,
        cache_control: Option<CacheControl>,
    },
    ToolRemoval {
        tool: Object,
        cache_control: Option<CacheControl>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum UserBlock {
    Text(Text),
    Image(Image),
    ToolResult {
        tool_use_id: String,
        content: Option<TextOr<ResultBlock>>,
        is_error: Option<bool>,
        cache_control: Option<CacheControl>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum ResultBlock {
    Text(Text),
    Image(Image),
    ToolReference {
        tool_name: String,
        cache_control: Option<CacheControl>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum AssistantBlock {
    Text(Text),
    Thinking {
        thinking: String,
        signature: String,
    },
    RedactedThinking {
        data: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Object,
        cache_control: Option<CacheControl>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Text {
    text: String,
    citations: Option<Vec<Object>>,
    cache_control: Option<CacheControl>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Image {
    source: Source,
    cache_control: Option<CacheControl>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Source {
    Base64 { media_type: String, data: String },
    Url { url: String },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum CacheControl {
    Ephemeral { ttl: Option<String> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    name: String,
    input_schema: Object,
    description: Option<String>,
    r#type: Option<String>,
    strict: Option<bool>,
    defer_loading: Option<bool>,
    eager_input_streaming: Option<bool>,
    input_examples: Option<Vec<Object>>,
    cache_control: Option<CacheControl>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum ToolChoice {
    Auto {
        disable_parallel_tool_use: Option<bool>,
    },
    Any {
        disable_parallel_tool_use: Option<bool>,
    },
    Tool {
        name: String,
        disable_parallel_tool_use: Option<bool>,
    },
    None {},
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Thinking {
    Enabled {
        budget_tokens: u64,
        display: Option<Display>,
        block_binding: Option<Binding>,
    },
    Adaptive {
        display: Option<Display>,
        block_binding: Option<Binding>,
    },
    Disabled {},
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Display {
    Summarized,
    Omitted,
    Updates,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Binding {
    prefix_mismatch_behavior: Option<Mismatch>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mismatch {
    Error,
    DropBlock,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OutputConfig {
    effort: Option<Effort>,
    format: Option<Object>,
    task_budget: Option<Object>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}
