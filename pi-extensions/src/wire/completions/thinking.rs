//! The many ways in which a chat completion asks for thinking.

use std::collections::BTreeMap;

use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use crate::wire::Prepared;
use crate::wire::compat::ThinkingFormat;

#[derive(Default, Serialize)]
pub struct ThinkingFields<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Reasoning<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    enable_thinking: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chat_template_kwargs: Option<TemplateValues>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chat_template_args: Option<TemplateValues>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_mode: Option<&'a str>,
    /// The budget, under the name that `compat` gives.
    #[serde(flatten)]
    budget: BTreeMap<&'a str, u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Reasoning<'a> {
    Effort(&'a str),
    Enabled(bool),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Thinking<'a> {
    Enabled {
        #[serde(skip_serializing_if = "Option::is_none")]
        clear_thinking: Option<bool>,
    },
    Disabled,
    #[serde(untagged)]
    Level(&'a str),
}

#[derive(Serialize)]
#[serde(untagged)]
enum TemplateValues {
    Qwen {
        enable_thinking: bool,
        preserve_thinking: bool,
    },
    Configured(Map<String, Value>),
}

/// A value in `chatTemplateKwargs` or `chatTemplateArgs` that depends on the thinking level.
#[derive(Deserialize)]
struct Placeholder {
    #[serde(rename = "$var")]
    variable: Variable,
    #[serde(default, rename = "omitWhenOff")]
    omit_when_off: bool,
}

#[derive(Deserialize)]
enum Variable {
    #[serde(rename = "thinking.enabled")]
    Enabled,
    #[serde(rename = "thinking.effort")]
    Effort,
    #[serde(rename = "thinking.budget")]
    Budget,
}

/// The requested thinking, in each form that a server may take.
struct Setting<'a> {
    is_on: bool,
    word: Option<&'a str>,
    budget: Option<u64>,
}

impl Setting<'_> {
    /// Fills in the placeholders of a template, and leaves out those that have no value.
    fn fill_in(&self, template: &Map<String, Value>) -> Option<TemplateValues> {
        let mut filled = Map::new();
        for (name, value) in template {
            let Ok(placeholder) = Placeholder::deserialize(value) else {
                filled.insert(name.clone(), value.clone());
                continue;
            };
            if placeholder.omit_when_off && !self.is_on {
                continue;
            }
            let value: Value = match placeholder.variable {
                Variable::Enabled => self.is_on.into(),
                Variable::Effort => self.word.into(),
                Variable::Budget => self.budget.into(),
            };
            if !value.is_null() {
                filled.insert(name.clone(), value);
            }
        }
        if filled.is_empty() {
            return None;
        }
        Some(TemplateValues::Configured(filled))
    }
}

pub fn fields<'a>(prepared: &'a Prepared) -> Result<ThinkingFields<'a>> {
    use ThinkingFormat as Format;

    let model = &prepared.request.model;
    let compat = &prepared.compat;
    let mut fields = ThinkingFields::default();
    if !model.reasoning {
        return Ok(fields);
    }
    let is_on = prepared.is_thinking();
    let word = if is_on {
        Some(prepared.effort())
    } else {
        model.thinking_word(ThinkingLevel::Off)
    };
    let budget = match prepared.thinking_budget()? {
        tokens if is_on && tokens > 0 => Some(tokens),
        _ => None,
    };
    let setting = Setting {
        is_on,
        word,
        budget,
    };
    let format = compat.thinking_format;
    match format {
        Format::Openai => {}
        Format::Openrouter => fields.reasoning = Some(Reasoning::Effort(word.unwrap_or("none"))),
        Format::Deepseek | Format::Zai if !is_on => fields.thinking = Some(Thinking::Disabled),
        Format::Deepseek => {
            fields.thinking = Some(Thinking::Enabled {
                clear_thinking: None,
            })
        }
        Format::Zai => {
            fields.thinking = Some(Thinking::Enabled {
                clear_thinking: Some(false),
            })
        }
        Format::Together => fields.reasoning = Some(Reasoning::Enabled(is_on)),
        Format::Qwen => fields.enable_thinking = Some(is_on),
        Format::QwenChatTemplate => {
            fields.chat_template_kwargs = Some(TemplateValues::Qwen {
                enable_thinking: is_on,
                preserve_thinking: true,
            });
        }
        Format::ChatTemplate => {
            fields.chat_template_kwargs = setting.fill_in(&compat.chat_template_kwargs)
        }
        Format::Baseten => fields.chat_template_args = setting.fill_in(&compat.chat_template_args),
        Format::StringThinking => fields.thinking = Some(Thinking::Level(word.unwrap_or("none"))),
        Format::Mistral if model.thinking_level_map.is_empty() => {
            if is_on {
                fields.prompt_mode = Some("reasoning");
            }
        }
        Format::Mistral if is_on => {
            let own_word = model.thinking_word(prepared.request.thinking);
            fields.reasoning_effort = Some(own_word.unwrap_or("high"));
        }
        Format::Mistral => fields.reasoning_effort = word,
    }

    let supports_effort = compat.supports_reasoning_effort;
    let sends_effort = match format {
        Format::Openai | Format::Baseten => supports_effort != Some(false),
        Format::Deepseek | Format::Together => is_on && supports_effort != Some(false),
        Format::Openrouter | Format::Mistral => false,
        _ => is_on && supports_effort == Some(true),
    };
    if sends_effort {
        fields.reasoning_effort = word;
    }
    if let Some(tokens) = budget {
        if let Some(name) = &compat.thinking_token_budget_field {
            fields.budget.insert(name, tokens);
        } else if compat.supports_thinking_token_budget {
            fields.budget.insert("thinking_token_budget", tokens);
        }
    }
    Ok(fields)
}
