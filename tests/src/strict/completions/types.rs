//! What a coding agent may send of `ChatCompletionCreateParams` in `openai`, and the fields
//! that upstream's `compat` options add for other vendors.

#![expect(dead_code, reason = "deserializing is the check")]

use serde::Deserialize;
use serde_json::Value;

use crate::strict::shape::{Object, TextOr};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Body {
    model: String,
    messages: Vec<Message>,
    tools: Option<Vec<Tool>>,
    max_tokens: Option<u64>,
    max_completion_tokens: Option<u64>,
    reasoning_effort: Option<String>,
    stream_options: Option<StreamOptions>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    response_format: Option<Object>,
    seed: Option<i64>,
    stop: Option<TextOr<String>>,
    verbosity: Option<String>,
    prompt_cache_key: Option<String>,
    prompt_cache_options: Option<Object>,
    prompt_cache_retention: Option<String>,
    metadata: Option<Object>,
    parallel_tool_calls: Option<bool>,
    safety_identifier: Option<String>,
    service_tier: Option<String>,
    store: Option<bool>,
    stream: Option<bool>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    tool_choice: Option<Value>,
    user: Option<String>,

    // Thinking, as other vendors ask for it.
    reasoning: Option<Object>,
    thinking: Option<Value>,
    enable_thinking: Option<bool>,
    chat_template_kwargs: Option<Object>,
    chat_template_args: Option<Object>,
    thinking_token_budget: Option<u64>,
    thinking_budget: Option<u64>,
    thinking_budget_tokens: Option<u64>,
    prompt_mode: Option<String>,

    // Their routing, streaming and sampling.
    provider: Option<Object>,
    #[serde(rename = "providerOptions")]
    provider_options: Option<Object>,
    session_id: Option<String>,
    usage: Option<Object>,
    priority: Option<i64>,
    tool_stream: Option<bool>,
    top_k: Option<i64>,
    min_p: Option<f64>,
    repetition_penalty: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StreamOptions {
    include_usage: Option<bool>,
    include_obfuscation: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case", deny_unknown_fields)]
enum Message {
    System {
        content: TextOr<TextPart>,
        name: Option<String>,
    },
    Developer {
        content: TextOr<TextPart>,
        name: Option<String>,
    },
    User {
        content: TextOr<UserPart>,
        name: Option<String>,
    },
    Assistant(Assistant),
    Tool {
        content: TextOr<TextPart>,
        tool_call_id: String,
        name: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Assistant {
    content: Option<TextOr<AssistantPart>>,
    tool_calls: Option<Vec<Call>>,
    name: Option<String>,
    refusal: Option<String>,

    // Other vendors' reasoning.
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    reasoning_text: Option<String>,
    reasoning_opaque: Option<String>,
    reasoning_details: Option<Vec<Object>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum TextPart {
    Text(Text),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum UserPart {
    Text(Text),
    ImageUrl {
        image_url: ImageUrl,
        cache_control: Option<Object>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum AssistantPart {
    Text(Text),
    Refusal { refusal: String },
    Thinking { thinking: Vec<TextPart> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Text {
    text: String,
    cache_control: Option<Object>,
    prompt_cache_breakpoint: Option<Object>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ImageUrl {
    url: String,
    detail: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    Function {
        id: String,
        function: CalledFunction,
        extra_content: Option<Object>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CalledFunction {
    name: String,
    arguments: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Tool {
    Function {
        function: Function,
        cache_control: Option<Object>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Object>,
    strict: Option<bool>,
}
