//! The settings of the screen.

use anyhow::Result;
use pi::config::Config;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DoubleEscape {
    #[default]
    Tree,
    Fork,
    None,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExitOutput {
    #[default]
    Transcript,
    ResumeHint,
}

#[derive(Default)]
pub struct Preferences {
    pub theme: String,
    pub hide_thinking_block: bool,
    pub is_quiet: bool,
    pub double_escape: DoubleEscape,
    pub exit_output: ExitOutput,
    pub external_editor: Option<String>,
}

impl Preferences {
    pub fn load(config: &Config) -> Result<Self> {
        Ok(Self {
            theme: config.get("theme")?.unwrap_or_else(|| "system".into()),
            hide_thinking_block: config.get("hideThinkingBlock")?.unwrap_or_default(),
            is_quiet: config.get("quietStartup")? == Some(Value::Bool(true)),
            double_escape: config.get("doubleEscapeAction")?.unwrap_or_default(),
            exit_output: config.get("fullscreenExitOutput")?.unwrap_or_default(),
            external_editor: config.get("externalEditor")?,
        })
    }
}
