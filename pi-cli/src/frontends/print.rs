//! The text and JSON front ends, which send the prompts and exit.

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use pi::agent::{AgentEvent, Prompt};
use pi::message::StopReason;
use pi::ui::Mode;
use pi::{Agent, Delivery};

use super::{Invocation, Runner};
use crate::console::{self, Console};
use crate::executor::block_on_with_signals;
use crate::launch::{FrontendState, Launch};
use crate::platform::Signals;
use crate::records::Records;

/// Prints the last answer, and what slash commands say.
pub struct Text;

impl Runner for Text {
    fn run(&self, invocation: Invocation) -> Result<ExitCode> {
        let prompts = required_prompts(&invocation)?;
        let Invocation { launch, stdout, .. } = invocation;
        block_on_with_signals(async |signals| {
            let console = Console::new(Mode::Print);
            run_prompts(launch, prompts, console, None, Some(stdout), &signals).await
        })
    }
}

/// Prints each event as a line of JSON.
pub struct Json;

impl Runner for Json {
    fn run(&self, invocation: Invocation) -> Result<ExitCode> {
        let prompts = required_prompts(&invocation)?;
        let Invocation { launch, stdout, .. } = invocation;
        block_on_with_signals(async |signals| {
            let records = Records::new(stdout)?;
            let console = Console::for_json(records.output.clone());
            let status =
                run_prompts(launch, prompts, console, Some(&records), None, &signals).await;
            records.finish(&signals).await?;
            status
        })
    }
}

fn required_prompts(invocation: &Invocation) -> Result<Vec<Prompt>> {
    let prompts = invocation.read_prompts()?;
    ensure!(
        !invocation.args.resume,
        "`--resume` needs a terminal: use `--continue` or `--session`"
    );
    ensure!(
        !prompts.is_empty() || invocation.launch.is_handover,
        "there is no prompt: give one as an argument or on standard input"
    );
    Ok(prompts)
}

/// Starts the agent, sends the prompts and ends the agent. Events go to `records`, and answers to
/// `text_output`.
async fn run_prompts(
    launch: Launch,
    prompts: Vec<Prompt>,
    console: Console,
    records: Option<&Arc<Records>>,
    text_output: Option<File>,
    signals: &Signals,
) -> Result<ExitCode> {
    let successor = launch.successor.clone();
    let console = Arc::new(console);
    let listener = {
        let console = console.clone();
        let records = records.cloned();
        move |event: &AgentEvent| {
            if let Some(records) = &records {
                records.write_event(event);
            }
            report_event(event, &console);
        }
    };
    let starting = launch.start(|builder| builder.frontend(console.clone()).on_event(listener));
    let agent = tokio::select! {
        agent = starting => agent?,
        status = signals.received() => return Ok(status),
    };
    signals.abort_on_signal(&agent);

    let output_closed = async {
        match records {
            Some(records) => records.output.broken().await,
            None => std::future::pending().await,
        }
    };
    let mut prompts = prompts.into_iter();
    let status = tokio::select! {
        biased;
        status = signals.received() => Ok(status),
        () = output_closed => Ok(ExitCode::FAILURE),
        status = send_all(&agent, &mut prompts, &console, text_output) => status,
    };

    // A prompt may have reloaded the extensions. The rebuilt binary then sends the rest.
    let state = match status {
        Ok(ExitCode::SUCCESS) => Some(FrontendState {
            prompts: prompts.map(|prompt| prompt.text).collect(),
            ..FrontendState::default()
        }),
        _ => None,
    };
    successor.finish(&agent, state).await?;
    status
}

fn report_event(event: &AgentEvent, console: &Console) {
    console::report_event(event);
    if let AgentEvent::AgentStart = event {
        console.begin_run();
    }
    if let AgentEvent::MessageEnd { message } = event
        && let Some(reply) = message.as_assistant()
        && reply.stop_reason == StopReason::Length
    {
        console::report_warning("the token limit cut the reply short");
    }
}

/// Sends the prompts one after another. With a `text_output`, it prints what commands say and the
/// last answer.
async fn send_all(
    agent: &Agent,
    prompts: impl Iterator<Item = Prompt>,
    console: &Console,
    mut text_output: Option<File>,
) -> Result<ExitCode> {
    let mut last_answer = String::new();
    for mut prompt in prompts {
        if text_output.is_some() && prompt.text.starts_with('/') {
            console.begin_command();
        }
        // An extension may have started a run of its own, which the prompt must wait for.
        prompt.delivery = Some(Delivery::FollowUp);
        let result = agent.prompt(prompt).await;
        if let Some(stdout) = &mut text_output {
            for notice in console.end_command() {
                console::print(stdout, &notice)?;
            }
        }
        let answer = result?;
        if !answer.is_empty() {
            last_answer = answer;
        }
        if agent.is_shutdown_requested() {
            break;
        }
    }
    if let Some(stdout) = &mut text_output
        && !last_answer.is_empty()
    {
        console::print(stdout, &last_answer)?;
    }
    Ok(ExitCode::SUCCESS)
}
