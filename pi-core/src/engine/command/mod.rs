//! Slash commands.

mod arguments;
mod words;

use std::any::TypeId;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;

use self::arguments::Syntax;
use crate::engine::ui::Key;
use crate::engine::{CommandContext, Context, Params};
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
    complete: Option<Arc<Complete>>,
    typing: Option<Typing>,
    pub(crate) is_builtin: bool,
}

/// What is known of the type of a command's arguments.
#[derive(Clone, Copy)]
struct Typing {
    schema: fn() -> Value,
    /// Whether it can be read from no value, as an `Option` can.
    is_optional: bool,
}

impl Typing {
    fn syntax(self) -> Syntax {
        Syntax::new((self.schema)(), self.is_optional)
    }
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
            typing: None,
            is_builtin: false,
        }
    }

    /// A command whose text is read into `P`, which also gives its usage and its completions.
    /// [`command`](macro@crate::command) describes how.
    pub fn typed<P: Params, F: Future<Output = Result<()>> + Send + 'static>(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(P, CommandContext) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::from_parts(
            name.into(),
            description.into(),
            P::schema,
            P::from_arguments,
            run,
        )
    }

    pub(crate) fn from_parts<P: 'static, F: Future<Output = Result<()>> + Send + 'static>(
        name: String,
        description: String,
        schema: fn() -> Value,
        read: fn(&Value) -> Result<P>,
        run: impl Fn(P, CommandContext) -> F + Send + Sync + 'static,
    ) -> Self {
        let is_text = TypeId::of::<P>() == TypeId::of::<String>();
        let is_optional = read(&Value::Null).is_ok();
        let typing = (!is_text).then_some(Typing {
            schema,
            is_optional,
        });
        let own_name = name.clone();
        let run: Arc<Run> = Arc::new(move |text, context| {
            let params = match parse(&own_name, typing, text, &context) {
                Ok(Some(arguments)) => read(&arguments),
                Ok(None) => return Box::pin(async { Ok(()) }),
                Err(error) => Err(error),
            };
            match params {
                Ok(params) => Box::pin(run(params, context)),
                Err(error) => Box::pin(async { Err(error) }),
            }
        });
        Self {
            name,
            description,
            run,
            complete: None,
            typing,
            is_builtin: false,
        }
    }

    /// What may follow the name, such as `<target> [--force]`. It is empty unless the arguments are
    /// typed.
    pub fn usage(&self) -> String {
        match self.typing {
            Some(typing) => typing.syntax().usage(),
            None => String::new(),
        }
    }

    /// What its own function offers for `typed`, or failing that what its arguments' type does.
    pub(crate) fn completions(&self, typed: &str, context: &Context) -> Vec<Completion> {
        let mut completions = Vec::new();
        if let Some(complete) = &self.complete {
            completions = complete(typed, context);
        }
        if completions.is_empty()
            && let Some(typing) = self.typing
        {
            completions = typing.syntax().complete(typed);
        }
        completions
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

    /// Has it give way to any other command, template or skill of its name. It is then `/builtin:NAME`.
    #[must_use]
    pub fn builtin(self) -> Self {
        Self {
            is_builtin: true,
            ..self
        }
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

/// The JSON of a command's arguments, or `None` if the user has asked for its help and got it.
fn parse(
    name: &str,
    typing: Option<Typing>,
    text: String,
    context: &Context,
) -> Result<Option<Value>> {
    let Some(typing) = typing else {
        return Ok(Some(text.into()));
    };
    let syntax = typing.syntax();
    if text.trim() == "--help" {
        context.ui().notify(syntax.help(name));
        return Ok(None);
    }
    match syntax.parse(&text) {
        Ok(arguments) => Ok(Some(arguments)),
        Err(error) => bail!("{error}\n{}", syntax.help(name)),
    }
}

/// A key that [`shortcut`](macro@crate::shortcut) or [`Context::add_shortcut`] has bound.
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
    /// What may follow the name, if that is known.
    pub usage: String,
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
