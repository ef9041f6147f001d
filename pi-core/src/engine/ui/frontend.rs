//! What a front end implements.

use std::time::Duration;

use serde::Serialize;

use super::{Permission, Visual};
use crate::engine::Extension;
use crate::plain::BoxFuture;

/// How the agent is being run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// The terminal UI.
    Tui,
    /// Driven by a program, over RPC.
    Rpc,
    /// Driven by an editor, over the Agent Client Protocol.
    Acp,
    /// Serving its tools to MCP clients, with no model of its own.
    Mcp,
    /// One run, printed as JSON events.
    Json,
    /// One run, printed as text.
    Print,
    /// Inside another program, or a test.
    Embedded,
}

/// Shows dialogs and notices to the user. The agent enforces time-outs and cancellation.
pub trait Frontend: Send + Sync + 'static {
    /// Which front end this is.
    fn mode(&self) -> Mode {
        Mode::Embedded
    }

    /// Whether somebody can answer dialogs. If not, `ask` is never called.
    fn has_ui(&self) -> bool {
        false
    }

    /// Whether it draws components. If not, it drops most changes of the screen.
    fn has_screen(&self) -> bool {
        false
    }

    /// Shows a dialog and waits for the answer. Dropping the future withdraws it. `timeout` is for
    /// display.
    fn ask(&self, dialog: Dialog, timeout: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        let _ = (dialog, timeout);
        Box::pin(async { None })
    }

    /// Asks for a permission. The default shows it as a list, whose first option is the refusal.
    fn ask_permission(
        &self,
        permission: Permission,
        timeout: Option<Duration>,
    ) -> BoxFuture<'_, Option<Answer>> {
        self.ask(permission.as_list(), timeout)
    }

    /// If the front end's reader has fallen behind, a future that completes when it has caught up.
    /// The agent waits for it before it makes more output. Running tools, time-outs and aborts do
    /// not wait.
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        None
    }

    /// Shows something that needs no answer.
    fn show(&self, update: Update);

    /// Changes the screen for an extension. A front end that has none drops the change.
    fn change(&self, extension: &'static Extension, visual: Visual) {
        let _ = (extension, visual);
    }

    /// What is in the user's editor.
    fn editor_text(&self) -> String {
        String::new()
    }
}

/// The front end of an agent that has none: it shows nothing and answers nothing.
pub struct NoFrontend;

impl Frontend for NoFrontend {
    fn show(&self, _: Update) {}
}

/// A question to the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "method", rename_all = "lowercase")]
#[expect(
    missing_docs,
    reason = "the fields are the arguments of the methods of `Ui`"
)]
#[non_exhaustive]
pub enum Dialog {
    /// Choose one of the options.
    Select {
        title: String,
        options: Vec<String>,
        #[serde(skip)]
        selected: usize,
    },
    /// Yes or no.
    Confirm { title: String, message: String },
    /// One line of text.
    Input {
        title: String,
        placeholder: String,
        #[serde(skip)]
        is_secret: bool,
    },
    /// Several lines of text.
    Editor { title: String, prefill: String },
    /// An extension's own component. It reaches the front end through `change`, and never through
    /// `ask`.
    Custom { title: String },
}

impl Dialog {
    /// The title.
    pub fn title(&self) -> &str {
        match self {
            Self::Select { title, .. }
            | Self::Confirm { title, .. }
            | Self::Input { title, .. }
            | Self::Editor { title, .. }
            | Self::Custom { title } => title,
        }
    }
}

/// The user's answer to a [`Dialog`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// The option that was chosen, or the text that was typed.
    Text(String),
    /// The place of the option that was chosen.
    Chosen(usize),
    /// Yes or no.
    Confirmed(bool),
}

impl Answer {
    pub(super) fn text(_: &Dialog, answer: Option<Self>) -> Option<String> {
        if let Some(Self::Text(text)) = answer {
            Some(text)
        } else {
            None
        }
    }

    /// The position of the option that the answer names, if the dialog is a list that has it.
    pub(super) fn position(dialog: &Dialog, answer: Option<Self>) -> Option<usize> {
        let Dialog::Select { options, .. } = dialog else {
            return None;
        };
        match answer? {
            Self::Text(text) => options.iter().position(|option| *option == text),
            Self::Chosen(index) if index < options.len() => Some(index),
            _ => None,
        }
    }

    /// Like [`position`](Self::position), but gives the option's text.
    pub(super) fn option(dialog: &Dialog, answer: Option<Self>) -> Option<String> {
        let Dialog::Select { options, .. } = dialog else {
            return None;
        };
        let index = Self::position(dialog, answer)?;
        Some(options[index].clone())
    }
}

impl From<bool> for Answer {
    fn from(is_yes: bool) -> Self {
        Self::Confirmed(is_yes)
    }
}

impl From<&str> for Answer {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// Something to show that needs no answer. Its text may hold anything, so a terminal needs
/// `text::printable`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "the fields are the arguments of the methods of `Ui`"
)]
pub enum Update {
    /// A message.
    Notice { level: Level, message: String },
    /// A text for the footer, or `None` to remove it.
    Status { key: String, text: Option<String> },
    /// Lines to show next to the editor, or `None` to remove them.
    Widget {
        key: String,
        placement: Placement,
        lines: Option<Vec<String>>,
    },
    /// The window's title.
    Title(String),
    /// New content for the editor.
    EditorText(String),
}

/// How serious a notice is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// For information.
    Info,
    /// Something may be wrong.
    Warning,
    /// Something has failed.
    Error,
}

/// Where a widget goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// Above the editor.
    #[default]
    AboveEditor,
    /// Below the editor.
    BelowEditor,
    /// At the top of the conversation, in place of the greeting.
    Header,
    /// In place of the footer.
    Footer,
    /// In place of the indicator that the agent is working. It has one line.
    Working,
}
