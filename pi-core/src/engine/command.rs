//! Slash commands.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use crate::engine::ui::Key;
use crate::engine::{CommandContext, Context};
use crate::plain::BoxFuture;

type Run = dyn Fn(String, CommandContext) -> BoxFuture<'static, Result<()>> + Send + Sync;
type Complete = dyn Fn(&str, &Context) -> Vec<Completion> + Send + Sync;

/// A slash command. [`command`](macro@crate::command) builds one from a function; build one by hand
/// for [`Context::add_command`].
#[derive(Clone)]
pub struct Command {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) run: Arc<Run>,
    pub(crate) complete: Option<Arc<Complete>>,
}

impl Command {
    /// A command that calls `run` with the text after its name.
    pub fn new<F: Future<Output = Result<()>> + Send + 'static>(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(String, CommandContext) -> F + Send + Sync + 'static,
    ) -> Self {
        let run: Arc<Run> = Arc::new(move |text, context| Box::pin(run(text, context)));
        Self {
            name: name.into(),
            description: description.into(),
            run,
            complete: None,
        }
    }

    /// Offers completions for the argument text typed so far. It runs on each key, so it must be
    /// quick.
    #[must_use]
    pub fn complete(
        mut self,
        complete: impl Fn(&str, &Context) -> Vec<Completion> + Send + Sync + 'static,
    ) -> Self {
        self.complete = Some(Arc::new(complete));
        self
    }

    /// The command's own name, without the `:1` that it gets in a clash.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the command does.
    pub fn description(&self) -> &str {
        &self.description
    }
}

/// A key that [`shortcut`](macro@crate::shortcut) has bound.
#[derive(Clone)]
#[non_exhaustive]
pub struct Shortcut {
    /// The key.
    pub key: Key,
    /// What it runs, with no text.
    pub command: Command,
}

/// One way to complete what the user is typing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion {
    /// The text that replaces what was typed.
    pub value: String,
    /// Shown beside the value.
    pub description: String,
}

impl Completion {
    /// A completion with a description.
    pub fn new(value: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            description: description.into(),
        }
    }
}

impl<T: Into<String>> From<T> for Completion {
    fn from(value: T) -> Self {
        Self::new(value, "")
    }
}

/// Something that the user can type after a slash.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CommandInfo {
    /// What to type after the slash.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Which kind of command it is.
    pub source: CommandSource,
    /// The file that defines it.
    pub path: PathBuf,
}

/// Where a slash command comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CommandSource {
    /// An extension's command.
    Extension,
    /// A prompt template.
    Prompt,
    /// A skill.
    Skill,
}
