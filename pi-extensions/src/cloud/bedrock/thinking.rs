//! How each family of models is asked to think, in `additionalModelRequestFields`.

use pi::prelude::*;
use serde::Serialize;

use super::endpoint;
use super::family::Family;
use crate::wire::Prepared;

/// Claude refuses a smaller budget.
const MIN_THINKING_TOKENS: u64 = 1024;

const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
const INTERLEAVED_THINKING_BETA: &str = "interleaved-thinking-2025-05-14";

#[derive(Serialize)]
#[serde(untagged)]
pub enum Fields<'a> {
    Claude {
        thinking: Thinking,
        #[serde(skip_serializing_if = "Option::is_none")]
        output_config: Option<Effort<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        anthropic_beta: Option<[&'static str; 1]>,
    },
    Nested {
        reasoning: Effort<'a>,
    },
    Flat {
        reasoning_effort: &'a str,
    },
}

#[derive(Serialize)]
pub struct Effort<'a> {
    effort: &'a str,
}

#[derive(Serialize)]
pub struct Thinking {
    #[serde(flatten)]
    mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    display: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_binding: Option<BlockBinding>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Mode {
    Adaptive,
    Enabled { budget_tokens: u64 },
}

/// Lets the server drop thinking whose prefix has changed, where it would refuse the request.
#[derive(Serialize)]
#[serde(tag = "prefix_mismatch_behavior", rename_all = "snake_case")]
enum BlockBinding {
    DropBlock,
}

pub fn fields<'a>(prepared: &Prepared<'a>, family: &Family) -> Result<Option<Fields<'a>>> {
    let request = prepared.request;
    if !request.model.reasoning {
        return Ok(None);
    }
    if !family.is_claude() && !family.is_any(&["gpt-"]) {
        let word = request.model.thinking_level_map.get(&request.thinking);
        let Some(Some(reasoning_effort)) = word else {
            return Ok(None);
        };
        return Ok(Some(Fields::Flat { reasoning_effort }));
    }
    if !prepared.is_thinking() {
        return Ok(None);
    }
    let effort = match prepared.effort() {
        "minimal" => "low",
        other => other,
    };
    if family.is_claude() {
        return claude(prepared, family, Effort { effort });
    }
    if family.is_any(&["gpt-oss"]) {
        let reasoning_effort = match effort {
            "xhigh" | "max" => "high",
            other => other,
        };
        return Ok(Some(Fields::Flat { reasoning_effort }));
    }
    let reasoning = Effort { effort };
    Ok(Some(Fields::Nested { reasoning }))
}

fn claude<'a>(
    prepared: &Prepared,
    family: &Family,
    effort: Effort<'a>,
) -> Result<Option<Fields<'a>>> {
    // GovCloud refuses `display` and `block_binding`.
    let region = endpoint::configured_region(prepared.request)?.unwrap_or_default();
    let is_gov_cloud =
        region.starts_with("us-gov-") || prepared.request.model.id.starts_with("us-gov.");
    let mut thinking = Thinking {
        mode: Mode::Adaptive,
        display: None,
        block_binding: None,
    };
    if !is_gov_cloud {
        thinking.display = Some("summarized");
    }
    if family.thinks_adaptively() {
        let mut anthropic_beta = None;
        if family.binds_thinking() && !is_gov_cloud {
            thinking.block_binding = Some(BlockBinding::DropBlock);
            anthropic_beta = Some([BINDING_BETA]);
        }
        return Ok(Some(Fields::Claude {
            thinking,
            output_config: Some(effort),
            anthropic_beta,
        }));
    }
    let budget_tokens = prepared.thinking_budget()?;
    if budget_tokens < MIN_THINKING_TOKENS {
        return Ok(None);
    }
    thinking.mode = Mode::Enabled { budget_tokens };
    Ok(Some(Fields::Claude {
        thinking,
        output_config: None,
        anthropic_beta: Some([INTERLEAVED_THINKING_BETA]),
    }))
}
