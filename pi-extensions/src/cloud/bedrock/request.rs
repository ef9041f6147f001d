//! The body of a request. The model's id is in the URL.

use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use super::family::Family;
use super::messages::{self, CachePoint, Encoder, Part, Role, Turn};
use super::thinking;
use crate::wire::body::{self, Items};
use crate::wire::{Payload, Prepared, compat};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    supports_reasoning_replay: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Part<'a>>,
    inference_config: InferenceConfig,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_config: Option<ToolConfig<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_model_request_fields: Option<thinking::Fields<'a>>,
    messages: &'a Items,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InferenceConfig {
    max_tokens: u64,
}

#[derive(Serialize)]
struct ToolConfig<'a> {
    tools: Vec<Tool<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Tool<'a> {
    ToolSpec {
        name: &'a str,
        /// The API refuses an empty one.
        #[serde(skip_serializing_if = "str::is_empty")]
        description: &'a str,
        input_schema: Schema<'a>,
    },
}

#[derive(Serialize)]
enum Schema<'a> {
    #[serde(rename = "json")]
    Declared(&'a Value),
    #[serde(rename = "json")]
    Empty {
        r#type: &'static str,
        properties: Map<String, Value>,
    },
}

pub fn payload(prepared: &Prepared) -> Result<Payload> {
    let request = prepared.request;
    let family = Family::of(&request.model);
    let options: Options = compat::read(&request.model)?;
    let encoder = Encoder {
        tools: &prepared.tools,
        is_claude: family.is_claude(),
        replays_reasoning: options.supports_reasoning_replay != Some(false),
    };
    let forces_cache = request.variable("AWS_BEDROCK_FORCE_CACHE").as_deref() == Some("1");
    let caches = request.cache_key.is_some() && (family.takes_cache_points() || forces_cache);

    let mark_last = |turns: &mut [Turn]| {
        for turn in turns {
            if caches && turn.role == Role::User {
                turn.content.push(Part::CachePoint(CachePoint::Default));
            }
        }
    };
    let encode = |group| Vec::from_iter(encoder.turn(group));
    let messages = body::items(prepared, &[], encode, mark_last)?;
    let mut system = Vec::new();
    if let Some(prompt) = messages::text_part(&request.system_prompt) {
        system.push(prompt);
        if caches {
            system.push(Part::CachePoint(CachePoint::Default));
        }
    }
    let body = Body {
        system,
        inference_config: InferenceConfig {
            max_tokens: request.max_tokens,
        },
        tool_config: tool_config(prepared),
        additional_model_request_fields: thinking::fields(prepared, &family)?,
        messages: &messages,
    };
    Ok(Payload::new(body::serialize(&body, &messages)?))
}

fn tool_config<'a>(prepared: &'a Prepared) -> Option<ToolConfig<'a>> {
    let mut tools = Vec::new();
    for tool in prepared.tools.declarations() {
        tools.push(Tool::ToolSpec {
            name: &tool.name,
            description: tool.description.trim(),
            input_schema: Schema::Declared(&tool.parameters),
        });
    }
    if tools.is_empty() {
        let mut messages = prepared.request.messages.iter();
        if !messages.any(|message| message.as_tool_result().is_some()) {
            return None;
        }
        // The API refuses a history with calls unless at least one tool is declared.
        tools.push(Tool::ToolSpec {
            name: "no_tools",
            description: "No tools are available now. Do not call this.",
            input_schema: Schema::Empty {
                r#type: "object",
                properties: Map::new(),
            },
        });
    }
    Some(ToolConfig { tools })
}
