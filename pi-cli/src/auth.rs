//! `pi auth`, which saves, removes and checks providers' credentials.

use std::fs::File;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use pi::ui::{Answer, Dialog, Frontend, Mode, Update};
use pi::{BoxFuture, CommandContext};
use serde_json::json;

use crate::args::{Args, AuthCommand};
use crate::commands::LoginMethod;
use crate::console::{self, Console};
use crate::launch::Launch;

pub async fn run(
    launch: Launch,
    command: &AuthCommand,
    args: &Args,
    mut stdout: File,
) -> Result<ExitCode> {
    let agent = launch
        .without_session()
        .start(|builder| builder.frontend(Arc::new(LinePrompter)))
        .await?;
    let status = run_command(command, args, agent.context(), &mut stdout).await;
    agent.shutdown().await;
    status
}

async fn run_command(
    command: &AuthCommand,
    args: &Args,
    context: CommandContext,
    stdout: &mut File,
) -> Result<ExitCode> {
    match command {
        AuthCommand::Login {
            name,
            by_key,
            browser,
        } => {
            let method = if *by_key {
                LoginMethod::Key
            } else if *browser {
                LoginMethod::Browser
            } else {
                LoginMethod::Usual
            };
            let is_saved = crate::commands::log_in(name, method, &context).await?;
            ensure!(is_saved, "no key was given");
        }
        AuthCommand::Logout { name } => crate::commands::logout(name.clone(), context).await?,
        AuthCommand::PrintApiKey => {
            let provider = named_provider(args, &context)?;
            let key = context.models().api_key(&provider).await?;
            let key = key.context("the provider needs no key")?;
            console::print(stdout, &key)?;
        }
        AuthCommand::Check { json } => {
            let provider = named_provider(args, &context)?;
            return check(&provider, *json, &context, stdout).await;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the provider that `--provider` or `--model` selects. The default model does not count.
fn named_provider(args: &Args, context: &CommandContext) -> Result<String> {
    let is_named = args.provider.is_some() || args.model.is_some();
    match context.model() {
        Some(model) if is_named => Ok(model.provider.clone()),
        _ => bail!("name the provider, with `--provider` or `--model`"),
    }
}

async fn check(
    provider: &str,
    as_json: bool,
    context: &CommandContext,
    stdout: &mut File,
) -> Result<ExitCode> {
    let (status, exit_code) = match context.models().api_key(provider).await {
        Ok(_) => ("ready", 0),
        Err(_) if !context.models().has_credentials(provider) => ("not_ready", 1),
        Err(_) => ("invalid", 2),
    };
    if as_json {
        let report = json!({ "status": status, "provider": provider });
        console::print(stdout, &report.to_string())?;
    } else {
        console::print(stdout, status)?;
    }
    Ok(ExitCode::from(exit_code))
}

/// Asks on standard error, and reads each answer as a line.
struct LinePrompter;

impl Frontend for LinePrompter {
    fn has_ui(&self) -> bool {
        true
    }

    fn ask(&self, dialog: Dialog, _: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        let answer = tokio::task::spawn_blocking(move || {
            console::print_stderr(&question_text(&dialog));
            read_answer(&dialog)
        });
        Box::pin(async { answer.await.ok()? })
    }

    fn show(&self, update: Update) {
        Console::new(Mode::Print).show(update);
    }
}

fn question_text(dialog: &Dialog) -> String {
    let mut text = dialog.title().to_owned();
    match dialog {
        Dialog::Select { options, .. } => {
            for (index, option) in options.iter().enumerate() {
                text += &format!("\n{}. {option}", index + 1);
            }
        }
        Dialog::Confirm { message, .. } => text += &format!("\n{message} [y/N]"),
        _ => {}
    }
    text
}

fn read_answer(dialog: &Dialog) -> Option<Answer> {
    let is_secret = matches!(
        dialog,
        Dialog::Input {
            is_secret: true,
            ..
        }
    );
    let line = if is_secret && std::io::stdin().is_terminal() {
        rpassword::read_password().ok()?
    } else {
        std::io::stdin().lines().next()?.ok()?
    };
    match dialog {
        Dialog::Select { .. } => {
            let number: usize = line.trim().parse().ok()?;
            let index = number.checked_sub(1)?;
            Some(Answer::Chosen(index))
        }
        Dialog::Confirm { .. } => Some(Answer::Confirmed(line.trim().starts_with(['y', 'Y']))),
        _ => Some(Answer::Text(line)),
    }
}
