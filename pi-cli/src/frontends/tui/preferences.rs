//! The settings of the screen.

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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum TuiMode {
    /// The whole screen, with scrolling and selection of its own
    #[default]
    Fullscreen,
    /// Below the shell's output, with the terminal's own scrollback
    Regular,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Preferences {
    pub theme: Option<String>,
    pub hide_thinking_block: bool,
    /// `true`, `false` or `"header"`.
    quiet_startup: Value,
    pub double_escape_action: DoubleEscape,
    pub fullscreen_exit_output: ExitOutput,
    pub fullscreen_copy_on_select: Option<bool>,
    /// A number or `"auto"`.
    fullscreen_wheel_scroll_lines: Value,
    pub external_editor: Option<String>,
    pub tui_mode: TuiMode,
    pub autocomplete_max_visible: Option<usize>,
    pub notifications: Option<bool>,
    pub terminal: TerminalPreferences,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TerminalPreferences {
    pub show_images: Option<bool>,
    pub image_width_cells: Option<u16>,
    /// `"kitty"`, `"iterm2"`, `"auto"` or `false`.
    images: Value,
}

/// A value of several possible types, in lower case and without quotes.
fn word(value: &Value) -> String {
    value.to_string().trim_matches('"').trim().to_lowercase()
}

impl Preferences {
    pub fn shows_greeting(&self) -> bool {
        word(&self.quiet_startup) != "true"
    }

    pub fn lists_resources(&self) -> bool {
        self.shows_greeting() && word(&self.quiet_startup) != "header"
    }

    pub fn wheel_rows(&self) -> isize {
        word(&self.fullscreen_wheel_scroll_lines)
            .parse()
            .unwrap_or(3)
            .clamp(1, 100)
    }

    pub fn image_protocol(&self) -> String {
        word(&self.terminal.images)
    }
}
