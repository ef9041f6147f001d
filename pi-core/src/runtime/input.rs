//! What happens to input before a run: commands, `input` handlers, expansion and queues.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::{Runtime, catch_panic_async, steps};
use crate::agent::{AgentEvent, Disposition, Prompt};
use crate::events::{Input, InputFlow, InputSource};
use crate::message::{Content, Message};
use crate::registry::Registered;
use crate::resources::split_command;
use crate::{Command, CommandContext, Delivery};

impl Runtime {
    /// Without `may_start`, a message that comes while the agent is idle waits for the next run.
    pub async fn submit(self: &Arc<Self>, prompt: Prompt, may_start: bool) -> Result<Disposition> {
        let Prompt {
            text,
            images,
            source,
            delivery,
        } = prompt;
        // An extension's text may quote anything, so it invokes nothing.
        let is_typed = source != InputSource::Extension;
        if let Some((name, arguments)) = split_command(&text).filter(|_| is_typed)
            && let Some(command) = { self.tables.read().commands.find(name)? }
        {
            ensure!(may_start, "/{name} is a command, which cannot be queued");
            self.run_command(&command, arguments)
                .await
                .with_context(|| format!("/{name} failed"))?;
            return Ok(Disposition::Handled);
        }

        let mut input = Input {
            text,
            images,
            source,
            delivery: delivery.filter(|_| !self.activity.is_idle()),
        };
        if self
            .dispatch(&mut input)
            .await
            .context("the input was not sent")?
            == InputFlow::Handled
        {
            return Ok(Disposition::Handled);
        }
        let resources = self.resources.read().clone();
        let text = if is_typed {
            resources.expand(&input.text)?.unwrap_or(input.text)
        } else {
            input.text
        };
        ensure!(
            !text.trim().is_empty() || !input.images.is_empty(),
            "the prompt is empty"
        );
        let content = [Content::text(text)].into_iter().chain(input.images);
        self.send(Arc::new(Message::user(content)), delivery, may_start)
    }

    pub fn send(
        self: &Arc<Self>,
        message: Arc<Message>,
        delivery: Option<Delivery>,
        may_start: bool,
    ) -> Result<Disposition> {
        self.ensure_live()?;
        self.shared.steps.ensure_not_aborted()?;
        self.model()?;
        let Some(first) = self.activity.offer(message, delivery, may_start)? else {
            self.publish_queue();
            return Ok(Disposition::Queued);
        };
        self.start_run(first);
        Ok(Disposition::Started)
    }

    /// Adds a message that asks for no reply: now, or after the turn that is under way.
    pub async fn add_message(self: &Arc<Self>, message: Message) -> Result<()> {
        match self.activity.hold_if_busy(Arc::new(message)) {
            Some(message) => self.commit(message).await.map(drop),
            None => Ok(()),
        }
    }

    pub fn publish_queue(&self) {
        self.publish(&AgentEvent::QueueUpdate(&self.activity.queued(false)));
    }

    pub async fn run_command(
        self: &Arc<Self>,
        command: &Registered<Command>,
        arguments: &str,
    ) -> Result<()> {
        let context = CommandContext(self.context(command.extension));
        let cancel = self.shared.commands.lock().clone();
        let mut running = pin!(catch_panic_async(async {
            (command.item.run)(arguments.into(), context).await
        }));
        let running = poll_fn(|task| {
            self.shared.steps.name_command(&command.item.name);
            self.shared
                .steps
                .poll(command.extension, steps::COMMAND, running.as_mut(), task)
        });
        let result = cancel
            .run_until_cancelled(running)
            .await
            .context("it was aborted")?;
        // A reload that hands over to a rebuilt binary has no new context to give, and ends its
        // command with an error.
        let result = if self.shared.restart_requested.is_cancelled() {
            Ok(())
        } else {
            result
        };
        result.with_context(|| format!("in the extension `{}`", command.extension.name()))
    }
}
