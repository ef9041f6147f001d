//! What happens to input before a run: commands, `input` handlers, templates and the queues.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::{AgentError, Command, CommandContext, Conversation, Delivery, run, steps};
use crate::data::message::{Content, Message};
use crate::data::resources::split_command;
use crate::engine::events::{Input, InputFlow, InputSource};
use crate::engine::registry::Registered;
use crate::plain::catch_panic_async;

/// Input from the user.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Prompt {
    /// The text, which may be a slash command.
    pub text: String,
    /// Attached images.
    pub images: Vec<Content>,
    /// Where it came from.
    pub source: InputSource,
    /// How to queue it if the agent is busy. Without this, a busy agent refuses it.
    pub delivery: Option<Delivery>,
}

impl Prompt {
    /// A prompt with this text.
    pub fn new(text: impl Into<String>) -> Self {
        text.into().into()
    }

    /// Attaches an image.
    #[must_use]
    pub fn image(mut self, image: Content) -> Self {
        self.images.push(image);
        self
    }

    /// Says how to queue it if the agent is busy.
    #[must_use]
    pub fn delivery(self, delivery: Delivery) -> Self {
        Self {
            delivery: Some(delivery),
            ..self
        }
    }
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

/// What became of a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Disposition {
    /// It started a run.
    Started,
    /// It waits in a queue.
    Queued,
    /// A command or an `input` handler dealt with it.
    Handled,
}

/// The way into a conversation.
#[derive(Clone, Copy)]
pub struct Inbox<'a> {
    conversation: &'a Arc<Conversation>,
    /// Without this, a message that comes while the agent is idle waits for the next run.
    may_start_run: bool,
}

impl<'a> Inbox<'a> {
    pub fn new(conversation: &'a Arc<Conversation>) -> Self {
        Self {
            conversation,
            may_start_run: true,
        }
    }

    pub fn queue_only(conversation: &'a Arc<Conversation>) -> Self {
        Self {
            conversation,
            may_start_run: false,
        }
    }

    pub async fn submit(self, prompt: Prompt) -> Result<Disposition> {
        let conversation = self.conversation;
        let Prompt {
            text,
            images,
            source,
            delivery,
        } = prompt;
        // An extension's text may quote anything, so it invokes no command and no template.
        let is_typed = source != InputSource::Extension;
        if is_typed && let Some((name, arguments)) = split_command(&text) {
            let resources = conversation.services.resources.read().clone();
            let command = conversation
                .services
                .tables
                .read()
                .commands
                .find(name, &resources)?;
            if let Some(command) = command {
                ensure!(
                    self.may_start_run,
                    "/{name} is a command, which cannot be queued"
                );
                let result = self.run_command(&command, arguments).await;
                result.with_context(|| format!("/{name} failed"))?;
                return Ok(Disposition::Handled);
            }
        }

        let mut input = Input {
            text,
            images,
            source,
            delivery,
        };
        if conversation.activity.is_idle() {
            input.delivery = None;
        }
        let flow = conversation
            .dispatch()
            .run(&mut input)
            .await
            .context("the input was not sent")?;
        if flow == InputFlow::Handled {
            return Ok(Disposition::Handled);
        }

        let mut text = input.text;
        let resources = conversation.services.resources.read().clone();
        if is_typed && let Some(expanded) = resources.expand(&text)? {
            text = expanded;
        } else if source == InputSource::Interactive {
            self.refuse_unknown_command(&text)?;
        }
        ensure!(
            !text.trim().is_empty() || !input.images.is_empty(),
            "the prompt is empty"
        );
        let mut content = vec![Content::text(text)];
        content.extend(input.images);
        self.send(Message::user(content), delivery)
    }

    /// A word after a slash is meant as a command, unless it is a path.
    fn refuse_unknown_command(self, text: &str) -> Result<()> {
        let Some((name, _)) = split_command(text) else {
            return Ok(());
        };
        let is_word = name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_:".contains(c));
        if !is_word || std::path::Path::new("/").join(name).exists() {
            return Ok(());
        }
        let commands = self.conversation.context(&super::HOST).commands();
        let advice = match crate::plain::text::closest(
            name,
            commands.iter().map(|command| command.name.as_str()),
        ) {
            Some(meant) => format!("Did you mean /{meant}?"),
            None => "To send it to the model, put something in front of the slash.".into(),
        };
        anyhow::bail!("there is no command /{name}. {advice}")
    }

    /// Starts a run with `message`, or queues it.
    pub fn send(self, message: Message, delivery: Option<Delivery>) -> Result<Disposition> {
        let conversation = self.conversation;
        conversation.services.ensure_live()?;
        conversation.services.program.steps.ensure_not_aborted()?;
        // Without a model the message is refused now, while the user can still get it back.
        conversation.selector().model()?;
        let activity = &conversation.activity;
        match activity.offer(Arc::new(message), delivery, self.may_start_run)? {
            Some(prompt) => {
                run::start(conversation, prompt);
                Ok(Disposition::Started)
            }
            None => {
                conversation.publish_queues();
                Ok(Disposition::Queued)
            }
        }
    }

    pub async fn run_command(self, command: &Registered<Command>, arguments: &str) -> Result<()> {
        let program = &self.conversation.services.program;
        let context = CommandContext(self.conversation.context(command.extension));
        let mut running = pin!(catch_panic_async(async {
            (command.item.run)(arguments.into(), context).await
        }));
        let watched = poll_fn(|task| {
            program.steps.name_command(&command.item.name);
            program
                .steps
                .poll(command.extension, steps::COMMAND, running.as_mut(), task)
        });
        let finished = program
            .command_cancellation()
            .run_until_cancelled(watched)
            .await;
        let result = finished.ok_or(AgentError::Aborted)?;
        // A reload that hands over to a rebuilt binary has no new context to give, so it ends its
        // command with an error that is no failure.
        if program.restart_requested.is_cancelled() {
            return Ok(());
        }
        // To the user, a built-in command is the program's own.
        if command.item.is_builtin {
            return result;
        }
        result.with_context(|| format!("in the extension `{}`", command.extension.name()))
    }
}
