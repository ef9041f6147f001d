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
    if !as_json {
        return converse(launch, prompts, Output::Text(stdout), &signals).await;
    }
    let records = Records::new(stdout)?;
    let status = converse(launch, prompts, Output::Json(records.clone()), &signals).await;
    records.finish(&signals).await.and(status)
}

enum Output {
    Text(File),
    Json(Arc<Records>),
}

async fn converse(
    launch: Launch,
    prompts: Vec<Prompt>,
    output: Output,
    signals: &Signals,
) -> Result<ExitCode> {
    let successor = launch.successor.clone();
    let (console, records, text_output) = match output {
        Output::Text(stdout) => (Console::new(Mode::Print), None, Some(stdout)),
        Output::Json(records) => (
            Console::for_json(records.output.clone()),
            Some(records),
            None,
        ),
    };
    let console = Arc::new(console);
    let listener = {
        let console = console.clone();
        let records = records.clone();
        move |event: &AgentEvent| {
            if let Some(records) = &records {
                records.write_event(event);
            }
            report(event, &console);
        }
    };
    let agent = tokio::select! {
        agent = launch.start(|builder| builder.frontend(console.clone()).on_event(listener)) => agent?,
        status = signals.received() => return Ok(status),
    };
    signals.abort_on_signal(&agent);

    let reader_has_left = async {
        match &records {
            Some(records) => records.output.broken().await,
            None => std::future::pending().await,
        }
    };
    let mut prompts = prompts.into_iter();
    let status = tokio::select! {
        biased;
        status = signals.received() => Ok(status),
        () = reader_has_left => Ok(ExitCode::FAILURE),
        sent = send_all(&agent, &mut prompts, &console, text_output) => sent.map(|()| ExitCode::SUCCESS),
    };
    let carried = match status {
        Ok(ExitCode::SUCCESS) => Some(Carried {
            prompts: prompts.map(|prompt| prompt.text).collect(),
            ..Carried::default()
        }),
        _ => None,
    };
    successor.finish(&agent, carried).await?;
    status
}

fn report(event: &AgentEvent, console: &Console) {
    console::report(event);
    if let AgentEvent::AgentStart = event {
        console.begin_run();
    }
    if let AgentEvent::MessageEnd { message } = event
        && message
            .as_assistant()
            .is_some_and(|reply| reply.stop_reason == StopReason::Length)
    {
        console::complain("warning", "the token limit cut the reply short");
    }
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
            console
                .end_command()
                .iter()
                .try_for_each(|notice| console::print(stdout, notice))?;
        }
        answer = Some(result?)
            .filter(|text| !text.is_empty())
            .unwrap_or(answer);
        if agent.is_shutdown_requested() {
            break;
        }
    }
    stdout
        .filter(|_| !answer.is_empty())
        .map_or(Ok(()), |mut stdout| console::print(&mut stdout, &answer))
}
