//! The parts of `ConverseStreamRequest` in `@aws-sdk/client-bedrock-runtime` that we send.

#![expect(dead_code, reason = "deserializing is the check")]

use serde::Deserialize;

use crate::strict::shape::Object;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Body {
    messages: Vec<Message>,
    system: Option<Vec<SystemBlock>>,
    inference_config: Option<InferenceConfig>,
    tool_config: Option<ToolConfig>,
    additional_model_request_fields: Option<Object>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct InferenceConfig {
    max_tokens: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    role: Role,
    content: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Role {
    User,
    Assistant,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum SystemBlock {
    Text(String),
    CachePoint(CachePoint),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum CachePoint {
    Default,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
enum Block {
    Text(String),
    Image(Image),
    CachePoint(CachePoint),
    ReasoningContent(Reasoning),
    ToolUse {
        tool_use_id: String,
        name: String,
        input: Object,
    },
    ToolResult {
        tool_use_id: String,
        content: Vec<ResultBlock>,
        status: Option<Status>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum ResultBlock {
    Text(String),
    Image(Image),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Status {
    Success,
    Error,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Image {
    format: ImageFormat,
    source: ImageSource,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum ImageFormat {
    Gif,
    Jpeg,
    Png,
    Webp,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum ImageSource {
    Bytes(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
enum Reasoning {
    ReasoningText {
        text: String,
        signature: Option<String>,
    },
    RedactedContent(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolConfig {
    tools: Vec<Tool>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
enum Tool {
    ToolSpec {
        name: String,
        description: Option<String>,
        input_schema: Schema,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Schema {
    Json(Object),
}
