//! RPC mode: Pi's protocol of JSON lines on standard input and output.

mod commands;
mod dialogs;
mod queries;
mod reader;

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use anyhow::Result;
use pi::Agent;
use pi::agent::AgentEvent;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::RwLock;
use tokio::task::JoinSet;

use self::commands::Command;
use self::dialogs::RemoteUi;
use crate::launch::{Carried, Launch};
use crate::platform::Signals;
use crate::records::Records;

/// How many commands may be under way before no more are read.
const MAX_PENDING: usize = 1024;

/// How long commands that are under way when input ends have, before they are aborted.
const LAST_CALL: Duration = Duration::from_secs(2);

struct Server {
    agent: Agent,
    records: Arc<Records>,
    /// A command that replaces the session holds this for writing, so that those after it meet the
    /// new one.
    order: RwLock<()>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "response")]
struct Response<'a> {
    #[serde(skip_serializing_if = "Value::is_null")]
    id: &'a Value,
    command: &'a str,
    success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

fn respond(records: &Records, id: &Value, command: &str, result: Result<Option<Box<RawValue>>>) {
    let error = result.as_ref().err().map(|error| format!("{error:#}"));
    records.write(&Response {
        id,
        command,
        success: result.is_ok(),
        data: result.ok().flatten(),
        error,
    });
}

pub async fn serve(launch: Launch, stdout: File, signals: Signals) -> Result<ExitCode> {
    let records = Records::new(stdout)?;
    let status = answer_requests(launch, records.clone(), &signals).await;
    records.finish(&signals).await.and(status)
}

async fn answer_requests(
    mut launch: Launch,
    records: Arc<Records>,
    signals: &Signals,
) -> Result<ExitCode> {
    let ui = Arc::new(RemoteUi::new(records.clone()));
    // It starts before the agent, because a `session_start` handler may open a dialog.
    let mut requests = reader::Requests::spawn(
        std::mem::take(&mut launch.carried.input),
        ui.clone(),
        records.clone(),
    )?;
    let successor = launch.successor.clone();
    let events = records.clone();
    let listener = move |event: &AgentEvent| {
        if !matches!(event, AgentEvent::Session(_)) {
            events.write_event(event);
        }
    };
    let agent = tokio::select! {
        agent = launch.start(|builder| builder.frontend(ui).on_event(listener)) => agent?,
        status = signals.received() => return Ok(status),
    };

    signals.abort_on_signal(&agent);
    requests.abort_at_once(&agent);
    let server = Arc::new(Server {
        agent: agent.clone(),
        records: records.clone(),
        order: RwLock::new(()),
    });
    let mut pending = JoinSet::new();
    let status = loop {
        tokio::select! {
            biased;
            status = signals.received() => break status,
            () = records.output.broken() => break ExitCode::FAILURE,
            () = agent.ready_to_end() => break ExitCode::SUCCESS,
            Some(_) = pending.join_next() => {}
            request = requests.next(), if pending.len() < MAX_PENDING => {
                let Some(request) = request else { break ExitCode::SUCCESS };
                // Commands take their first step in the order that they came, and most need no
                // other.
                let mut handling = Box::pin(tokio::task::unconstrained(server.clone().handle(request)));
                if handling.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                    pending.spawn(handling);
                }
            }
        }
    };
    if status == ExitCode::SUCCESS {
        finish_pending(&mut pending, &records, signals).await;
    }
    let unread = (status == ExitCode::SUCCESS && agent.is_restart_requested())
        .then(|| requests.stop())
        .transpose()?;
    successor
        .finish(
            &agent,
            unread.map(|input| Carried {
                input,
                ..Carried::default()
            }),
        )
        .await?;
    finish_pending(&mut pending, &records, signals).await;
    Ok(status)
}

/// Gives the commands that are under way a moment to end. The time in which the client does not
/// read is not counted.
async fn finish_pending(pending: &mut JoinSet<()>, records: &Records, signals: &Signals) {
    let time_out = async {
        loop {
            tokio::time::sleep(LAST_CALL).await;
            match records.output.backlog() {
                Some(catching_up) => catching_up.await,
                None => return,
            }
        }
    };
    tokio::select! {
        () = async { while pending.join_next().await.is_some() {} } => {}
        () = time_out => {}
        _ = signals.received() => {}
    }
}

impl Server {
    async fn handle(self: Arc<Self>, request: Value) {
        let (id, name) = (&request["id"], request["type"].as_str().unwrap_or("parse"));
        let running = async {
            let command = Command::parse(&request)?;
            let turn = if command.replaces_session() {
                Some(self.order.write().await)
            } else {
                None
            };
            if turn.is_none() && !command.interrupts() {
                drop(self.order.read().await);
            }
            self.run(command, id).await
        };
        let result = running.await;
        if let Some(catching_up) = self.records.output.backlog() {
            catching_up.await;
        }
        respond(&self.records, id, name, result);
    }
}
