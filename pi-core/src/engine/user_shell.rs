//! Shell commands that the user runs, with `!`, `!!` or over RPC.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use tokio_util::sync::CancellationToken;

use super::sanitize::Sanitizer;
use super::{AgentError, Conversation, HOST};
use crate::data::message::{self, BashExecution, Message};
use crate::engine::events::{ShellFlow, UserBash};
use crate::plain::process::ShellResult;

/// Runs `command` unless a `user_bash` handler does, and records it in the session.
pub async fn run(
    conversation: &Arc<Conversation>,
    command: String,
    exclude_from_context: bool,
    on_output: impl FnMut(&str),
) -> Result<ShellResult> {
    let cancel = conversation.activity.user_shell_cancellation();
    let mut event = UserBash {
        command,
        exclude_from_context,
    };
    let handled = cancel
        .run_until_cancelled(conversation.dispatch().run(&mut event))
        .await;
    let flow = handled
        .ok_or(AgentError::Aborted)?
        .context("the command did not run")?;
    let result = match flow {
        ShellFlow::Handled(result) => result,
        ShellFlow::Continue => execute(conversation, &event.command, &cancel, on_output).await?,
    };

    let execution = BashExecution {
        command: event.command,
        result: result.clone(),
        exclude_from_context: event.exclude_from_context,
        timestamp: message::now(),
    };
    conversation
        .history()
        .add_message(Message::BashExecution(execution))
        .await?;
    conversation.history().flush().await;
    Ok(result)
}

async fn execute(
    conversation: &Arc<Conversation>,
    command: &str,
    cancel: &CancellationToken,
    mut on_output: impl FnMut(&str),
) -> Result<ShellResult> {
    conversation.services.search_for_secrets();
    Sanitizer::new(&conversation.services).refresh_secrets(command);
    let context = conversation.context(&HOST);
    let mut command = context.environment_shell(command)?;
    command.is_outside_sandbox = true;
    let mut running = context.environment().processes.spawn(command)?;
    let services = conversation.services.clone();
    running.cut_with(move |text, cut| services.secrets.span_at(text, cut).end);
    let reading = async {
        while let Some(piece) = running.next().await? {
            on_output(piece);
            conversation.wait_for_reader().await;
        }
        anyhow::Ok(())
    };
    match cancel.run_until_cancelled(reading).await {
        Some(finished) => finished?,
        None => running.stop().await,
    }
    Ok(running.finish())
}
