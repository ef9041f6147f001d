//! Print mode and JSON mode: send the prompts, and exit.

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use pi::agent::{AgentEvent, Prompt};
use pi::message::StopReason;
use pi::ui::Mode;
use pi::{Agent, Delivery};

use crate::console::{self, Console};
use crate::launch::{Carried, Launch};
use crate::platform::Signals;
use crate::records::Records;

pub async fn run(
    launch: Launch,
    prompts: Vec<Prompt>,
    as_json: bool,
    stdout: File,
    signals: Signals,
) -> Result<ExitCode> {
    let (successor, mut prompts) = (launch.successor.clone(), prompts.into_iter());
    let console = Arc::new(Console::new(if as_json { Mode::Json } else { Mode::Print }));
    let (records, text_output) = (Records::new(stdout.try_clone()?), (!as_json).then_some(stdout));
    let listener = {
        let (console, records) = (console.clone(), records.clone());
        move |event: &AgentEvent| {
            if as_json {
                records.write_event(event);
            }
            console::report(event);
            match event {
                AgentEvent::AgentStart => console.begin_run(),
                AgentEvent::MessageEnd { message }
                    if message.as_assistant().is_some_and(|r| r.stop_reason == StopReason::Length) =>
                {
                    console::complain("warning", "the token limit cut the reply short");
                }
                _ => {}
            }
        }
    };
    let agent = tokio::select! {
        agent = launch.start(|builder| builder.frontend(console.clone()).on_event(listener)) => agent?,
        status = signals.received() => return Ok(status),
    };
    let status = tokio::select! {
        biased;
        status = signals.received() => Ok(status),
        () = records.broken() => Ok(ExitCode::FAILURE),
        sent = send_all(&agent, &mut prompts, &console, text_output) => sent.map(|()| ExitCode::SUCCESS),
    };
    let carried = || Carried { prompts: prompts.map(|prompt| prompt.text).collect(), ..Carried::default() };
    successor.finish(&agent, matches!(status, Ok(ExitCode::SUCCESS)).then(carried)).await?;
    records.finish().and(status)
}

/// In text mode, prints what commands say and the last answer.
async fn send_all(
    agent: &Agent,
    prompts: impl Iterator<Item = Prompt>,
    console: &Console,
    mut stdout: Option<File>,
) -> Result<()> {
    let mut answer = String::new();
    for mut prompt in prompts {
        if stdout.is_some() && prompt.text.starts_with('/') {
            console.begin_command();
        }
        // An extension may have started a run of its own.
        prompt.delivery = Some(Delivery::FollowUp);
        let result = agent.prompt(prompt).await;
        if let Some(stdout) = &mut stdout {
            console.end_command().iter().try_for_each(|notice| console::print(stdout, notice))?;
        }
        answer = Some(result?).filter(|text| !text.is_empty()).unwrap_or(answer);
        if agent.is_shutdown_requested() {
            break;
        }
    }
    stdout.filter(|_| !answer.is_empty()).map_or(Ok(()), |mut stdout| console::print(&mut stdout, &answer))
}
