//! What a coding agent may send of `GenerateContentParameters` in `@google/genai`.

#![expect(dead_code, reason = "deserializing is the check")]

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::strict::shape::Object;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Body {
    contents: Vec<Content>,
    system_instruction: Option<Content>,
    tools: Option<Vec<Tool>>,
    tool_config: Option<Object>,
    generation_config: Option<GenerationConfig>,
    safety_settings: Option<Vec<Object>>,
    cached_content: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Content {
    role: Option<Role>,
    parts: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    User,
    Model,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Part {
    text: Option<String>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    inline_data: Option<Blob>,
    function_call: Option<FunctionCall>,
    function_response: Option<FunctionResponse>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Blob {
    mime_type: String,
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct FunctionCall {
    id: Option<String>,
    name: String,
    args: Option<Object>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct FunctionResponse {
    id: Option<String>,
    name: String,
    response: Object,
    parts: Option<Vec<Part>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Tool {
    function_declarations: Vec<FunctionDeclaration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct FunctionDeclaration {
    name: String,
    description: Option<String>,
    parameters_json_schema: Option<Object>,
    parameters: Option<Schema>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Schema {
    r#type: Option<String>,
    any_of: Option<Vec<Schema>>,
    default: Option<Value>,
    description: Option<String>,
    r#enum: Option<Vec<String>>,
    example: Option<Value>,
    format: Option<String>,
    items: Option<Box<Schema>>,
    max_items: Option<Value>,
    max_length: Option<Value>,
    max_properties: Option<Value>,
    maximum: Option<f64>,
    min_items: Option<Value>,
    min_length: Option<Value>,
    min_properties: Option<Value>,
    minimum: Option<f64>,
    nullable: Option<bool>,
    pattern: Option<String>,
    properties: Option<BTreeMap<String, Schema>>,
    property_ordering: Option<Vec<String>>,
    required: Option<Vec<String>>,
    title: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct GenerationConfig {
    max_output_tokens: Option<u64>,
    thinking_config: Option<ThinkingConfig>,
    temperature: Option<f64>,
    top_k: Option<f64>,
    top_p: Option<f64>,
    seed: Option<i64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    stop_sequences: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ThinkingConfig {
    include_thoughts: Option<bool>,
    thinking_budget: Option<i64>,
    thinking_level: Option<ThinkingLevel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ThinkingLevel {
    Minimal,
    Low,
    Medium,
    High,
}
