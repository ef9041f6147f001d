//! What a coding agent may send of `ResponseCreateParams` in `openai`.

#![expect(dead_code, reason = "deserializing is the check")]

use serde::Deserialize;
use serde_json::Value;

use crate::strict::shape::{Object, TextOr};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Body {
    model: String,
    input: TextOr<Object>,
    instructions: Option<String>,
    tools: Option<Vec<Tool>>,
    include: Option<Vec<String>>,
    max_output_tokens: Option<u64>,
    reasoning: Option<Reasoning>,
    previous_response_id: Option<String>,
    stream_options: Option<Object>,
    text: Option<Object>,
    truncation: Option<String>,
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
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reasoning {
    effort: Option<Effort>,
    summary: Option<Summary>,
    context: Option<String>,
    mode: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Summary {
    Auto,
    Concise,
    Detailed,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Tool {
    Function {
        name: String,
        parameters: Object,
        description: Option<String>,
        strict: Option<bool>,
        defer_loading: Option<bool>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Item {
    Message(Message),
    Reasoning {
        id: String,
        summary: Vec<Object>,
        content: Option<Vec<Object>>,
        encrypted_content: Option<String>,
        status: Option<String>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        arguments: String,
        id: Option<String>,
        namespace: Option<String>,
        status: Option<String>,
    },
    FunctionCallOutput {
        call_id: String,
        output: TextOr<InputPart>,
        id: Option<String>,
        status: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "role", rename_all = "snake_case", deny_unknown_fields)]
pub enum Message {
    System(Input),
    Developer(Input),
    User(Input),
    Assistant {
        content: TextOr<OutputPart>,
        id: Option<String>,
        status: Option<String>,
        phase: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    content: TextOr<InputPart>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum InputPart {
    InputText {
        text: String,
        prompt_cache_breakpoint: Option<Object>,
    },
    InputImage {
        image_url: String,
        detail: Option<String>,
        prompt_cache_breakpoint: Option<Object>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum OutputPart {
    OutputText {
        text: String,
        annotations: Vec<Object>,
        logprobs: Option<Vec<Object>>,
    },
    Refusal {
        refusal: String,
    },
}
