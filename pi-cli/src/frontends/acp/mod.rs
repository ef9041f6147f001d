//! `--mode acp`: the Agent Client Protocol, with which editors drive an agent.
//!
//! The connection has a thread of its own, because a tool that reads a file blocks until the editor has
//! answered. Each of the editor's sessions is an agent, and all run on the main thread.

mod calls;
mod controls;
mod editor;
mod files;
mod frontend;
mod prompt;
mod server;
mod session;
mod updates;

use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{CancelNotification, ClientRequest};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, Lines, on_receive_notification, on_receive_request};
use anyhow::{Result, ensure};
use tokio::sync::mpsc;
use tokio::task::LocalSet;

use self::editor::Cancelled;
use self::server::Server;
use super::{Invocation, Runner, jsonrpc};
use crate::executor::{block_on, block_on_with_signals};
use crate::output::Output;

/// How long the last output may delay the exit, if nobody reads it.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Acp;

enum Incoming {
    Request(Box<(ClientRequest, Responder, ConnectionTo<Client>)>),
    Cancel(CancelNotification),
}

impl Runner for Acp {
    fn run(&self, invocation: Invocation) -> Result<ExitCode> {
        ensure!(
            invocation.args.messages.is_empty(),
            "in ACP mode, prompts come from the editor"
        );
        let output = Output::start(invocation.stdout.try_clone()?)?;
        let cancelled = Cancelled::default();
        let mut incoming = connect(output.clone(), cancelled.clone())?;
        let server = Rc::new(Server::new(invocation, output.clone(), cancelled));
        block_on_with_signals(async |signals| {
            let serving = async {
                while let Some(message) = incoming.recv().await {
                    match message {
                        Incoming::Request(parts) => {
                            let (request, responder, connection) = *parts;
                            server.start(request, responder, connection);
                        }
                        Incoming::Cancel(cancel) => server.cancel(&cancel.session_id),
                    }
                }
            };
            let requests = LocalSet::new();
            let status = tokio::select! {
                () = requests.run_until(serving) => ExitCode::SUCCESS,
                () = output.broken() => ExitCode::FAILURE,
                status = signals.received() => status,
            };
            requests.run_until(server.close_all()).await;
            let _ = tokio::time::timeout(FLUSH_TIMEOUT, output.finish()).await;
            Ok(status)
        })
    }
}

/// Starts the connection's thread. The channel closes when the editor has gone.
fn connect(output: Arc<Output>, cancelled: Cancelled) -> Result<mpsc::UnboundedReceiver<Incoming>> {
    let mut lines = jsonrpc::read_messages(output.clone(), |message| Ok(message.to_string()))?;
    let incoming_lines =
        futures_util::stream::poll_fn(move |cx| lines.poll_recv(cx).map(|line| line.map(Ok)));
    let outgoing_lines = futures_util::sink::unfold(output, async |output, line: String| {
        output.send((line + "\n").into_bytes());
        Ok(output)
    });

    // Sending fails only while the program ends.
    let (requests, incoming) = mpsc::unbounded_channel();
    let cancels = requests.clone();
    let revived = cancelled.clone();
    let serving = Agent
        .v1()
        .on_receive_request(
            async move |request: ClientRequest, responder, connection| {
                if let ClientRequest::PromptRequest(prompt) = &request {
                    revived.lock().remove(&prompt.session_id);
                }
                let _ = requests.send(Incoming::Request(Box::new((
                    request, responder, connection,
                ))));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                cancelled.lock().insert(cancel.session_id.clone());
                let _ = cancels.send(Incoming::Cancel(cancel));
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Lines::new(outgoing_lines, incoming_lines));
    std::thread::Builder::new()
        .name("acp".into())
        .spawn(move || {
            if let Err(error) = block_on(async { Ok(serving.await?) }) {
                crate::console::report_error(&format!("{error:#}"));
            }
        })?;
    Ok(incoming)
}
