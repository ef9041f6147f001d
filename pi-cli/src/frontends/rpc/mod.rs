//! RPC mode: Pi's protocol of JSON lines on standard input and output.

mod commands;
mod dialogs;
mod queries;
mod reader;

use std::process::ExitCode;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use anyhow::{Result, ensure};
use pi::Agent;
use pi::agent::AgentEvent;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::RwLock;
use tokio::task::JoinSet;

use self::commands::{Command, Outcome};
use self::dialogs::RemoteUi;
use self::reader::Requests;
use super::{Invocation, Runner};
use crate::executor::block_on_with_signals;
use crate::launch::{FrontendState, Launch};
use crate::platform::Signals;
use crate::records::Records;

/// How many commands may be under way before no more are read.
const MAX_PENDING: usize = 1024;

/// How long commands that are under way when input ends have, before they are aborted.
const PENDING_TIMEOUT: Duration = Duration::from_secs(2);

struct Server {
    agent: Agent,
    records: Arc<Records>,
    /// A command that replaces the session holds this for writing, so that those after it meet the
    /// new one.
    session_lock: RwLock<()>,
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

fn respond(records: &Records, id: &Value, command: &str, outcome: Outcome) {
    let mut response = Response {
        id,
        command,
        success: outcome.is_ok(),
        data: None,
        error: None,
    };
    match outcome {
        Ok(data) => response.data = data,
        Err(error) => response.error = Some(format!("{error:#}")),
    }
    records.write(&response);
}

pub struct Rpc;

impl Runner for Rpc {
    fn run(&self, invocation: Invocation) -> Result<ExitCode> {
        ensure!(
            invocation.args.messages.is_empty(),
            "in RPC mode, prompts and files come through the `prompt` command"
        );
        let Invocation { launch, stdout, .. } = invocation;
        block_on_with_signals(async |signals| {
            let records = Records::new(stdout)?;
            let status = serve(launch, records.clone(), &signals).await;
            records.finish(&signals).await?;
            status
        })
    }
}

/// Starts the agent, answers the client's requests, and ends the agent.
async fn serve(mut launch: Launch, records: Arc<Records>, signals: &Signals) -> Result<ExitCode> {
    let ui = Arc::new(RemoteUi::new(records.clone()));
    // The reader starts before the agent, because a `session_start` handler may open a dialog.
    let earlier_input = std::mem::take(&mut launch.frontend_state.input);
    let mut requests = Requests::spawn(earlier_input, ui.clone(), records.clone())?;

    let successor = launch.successor.clone();
    let events = records.clone();
    let listener = move |event: &AgentEvent| {
        // Pi writes the session's header in JSON mode only.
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
        session_lock: RwLock::new(()),
    });
    let mut pending = JoinSet::new();
    let status = server.accept(&mut requests, &mut pending, signals).await;

    let mut state = None;
    if status == ExitCode::SUCCESS {
        finish_pending(&mut pending, &records, signals).await;
        if agent.is_restart_requested() {
            state = Some(FrontendState {
                input: requests.stop()?,
                ..FrontendState::default()
            });
        }
    }
    successor.finish(&agent, state).await?;
    // Ending the agent has aborted the commands that were left, and they still owe a response.
    finish_pending(&mut pending, &records, signals).await;
    Ok(status)
}

/// Gives the commands that are under way a moment to end. The time in which the client does not
/// read is not counted.
async fn finish_pending(pending: &mut JoinSet<()>, records: &Records, signals: &Signals) {
    let timeout = async {
        loop {
            tokio::time::sleep(PENDING_TIMEOUT).await;
            match records.output.backlog() {
                Some(catching_up) => catching_up.await,
                None => return,
            }
        }
    };
    let all_finished = async { while pending.join_next().await.is_some() {} };
    tokio::select! {
        () = all_finished => {}
        () = timeout => {}
        _ = signals.received() => {}
    }
}

impl Server {
    /// Starts each request as it comes, until it is time to end. Returns the exit status.
    async fn accept(
        self: &Arc<Self>,
        requests: &mut Requests,
        pending: &mut JoinSet<()>,
        signals: &Signals,
    ) -> ExitCode {
        loop {
            tokio::select! {
                biased;
                status = signals.received() => return status,
                () = self.records.output.broken() => return ExitCode::FAILURE,
                () = self.agent.ready_to_end() => return ExitCode::SUCCESS,
                Some(_) = pending.join_next() => {}
                request = requests.next(), if pending.len() < MAX_PENDING => match request {
                    Some(request) => self.start(request, pending),
                    None => return ExitCode::SUCCESS,
                },
            }
        }
    }

    /// Polls the request once, and makes it a task only if it has to wait. So commands take their
    /// first step in the order in which they came, and most need no second one.
    fn start(self: &Arc<Self>, request: Value, pending: &mut JoinSet<()>) {
        // Without `unconstrained`, tokio could make a command yield before it has taken that step.
        let mut task = Box::pin(tokio::task::unconstrained(self.clone().handle(request)));
        let mut context = Context::from_waker(Waker::noop());
        if task.as_mut().poll(&mut context).is_pending() {
            pending.spawn(task);
        }
    }

    async fn handle(self: Arc<Self>, request: Value) {
        let outcome = self.run_in_turn(&request).await;
        if let Some(catching_up) = self.records.output.backlog() {
            catching_up.await;
        }
        // In Pi's protocol, the response to a request without a type names the command `parse`.
        let name = request["type"].as_str().unwrap_or("parse");
        respond(&self.records, &request["id"], name, outcome);
    }

    /// Runs the request after any earlier one that replaces the session. Aborts do not wait.
    async fn run_in_turn(&self, request: &Value) -> Outcome {
        let command = Command::parse(request)?;
        let id = &request["id"];
        if command.replaces_session() {
            let _guard = self.session_lock.write().await;
            return self.run(command, id).await;
        }
        if !command.interrupts() {
            // The lock is released at once, so that a long command does not delay a later change of
            // session.
            let guard = self.session_lock.read().await;
            drop(guard);
        }
        self.run(command, id).await
    }
}
