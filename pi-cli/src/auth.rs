//! `pi auth`.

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
use crate::console::{self, Console};
use crate::launch::Launch;

pub async fn run(
    launch: Launch,
    command: &AuthCommand,
    args: &Args,
    mut stdout: File,
) -> Result<ExitCode> {
    let agent = launch
        .start(|builder| {
            builder
                .configure(|options| options.no_session = true)
                .frontend(Arc::new(Lines))
        })
        .await?;
    let status = carry_out(command, args, agent.context(), &mut stdout).await;
    agent.shutdown().await;
    status
}

async fn carry_out(
    command: &AuthCommand,
    args: &Args,
    context: CommandContext,
    stdout: &mut File,
) -> Result<ExitCode> {
    let provider = || match (&args.provider, &args.model, context.model()) {
        (None, None, _) | (.., None) => bail!("name the provider, with `--provider` or `--model`"),
        (.., Some(model)) => Ok(model.provider.clone()),
    };
    match command {
        AuthCommand::Login { name, by_key } => {
            ensure!(
                crate::commands::log_in(name, *by_key, &context).await?,
                "no key was given"
            )
        }
        AuthCommand::Logout { name } => crate::commands::logout(name.clone(), context).await?,
        AuthCommand::PrintApiKey => {
            console::print(
                stdout,
                &context
                    .models()
                    .api_key(&provider()?)
                    .await?
                    .context("the provider needs no key")?,
            )?;
        }
        AuthCommand::Check { json } => {
            let provider = provider()?;
            let (status, code) = match context.models().api_key(&provider).await {
                Ok(_) => ("ready", 0),
                Err(_) if !context.models().has_credentials(&provider) => ("not_ready", 1),
                Err(_) => ("invalid", 2),
            };
            console::print(
                stdout,
                &if *json {
                    json!({ "status": status, "provider": provider }).to_string()
                } else {
                    status.into()
                },
            )?;
            return Ok(code.into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Asks on standard error, and reads each answer as a line.
struct Lines;

impl Frontend for Lines {
    fn has_ui(&self) -> bool {
        true
    }

    fn ask(&self, dialog: Dialog, _: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        let reading = tokio::task::spawn_blocking(move || {
            let choices = match &dialog {
                Dialog::Select { options, .. } => options
                    .iter()
                    .zip(1..)
                    .map(|(option, number)| format!("\n{number}. {option}"))
                    .collect(),
                Dialog::Confirm { message, .. } => format!("\n{message} [y/N]"),
                _ => String::new(),
            };
            console::tell(&format!("{}{choices}", dialog.title()));
            let line = match dialog {
                Dialog::Input {
                    is_secret: true, ..
                } if std::io::stdin().is_terminal() => rpassword::read_password().ok()?,
                _ => std::io::stdin().lines().next()?.ok()?,
            };
            Some(match dialog {
                Dialog::Select { .. } => {
                    Answer::Chosen(line.trim().parse::<usize>().ok()?.checked_sub(1)?)
                }
                Dialog::Confirm { .. } => Answer::Confirmed(line.trim().starts_with(['y', 'Y'])),
                _ => Answer::Text(line),
            })
        });
        Box::pin(async { reading.await.ok()? })
    }

    fn show(&self, update: Update) {
        Console::new(Mode::Print).show(update);
    }
}
