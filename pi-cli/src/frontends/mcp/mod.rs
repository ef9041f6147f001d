//! `--mode mcp`: the extensions' tools and the prompt templates, for other agents.

mod calls;
mod http;
mod server;
mod stdio;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use pi::agent::{AgentEvent, Options};
use pi::ui::Mode;

use self::calls::Calls;
use self::server::Server;
use super::{Invocation, Runner};
use crate::console::{self, Console};
use crate::executor::block_on_with_signals;

pub struct Mcp;

impl Runner for Mcp {
    fn run(&self, invocation: Invocation) -> Result<ExitCode> {
        let Invocation {
            distribution,
            args,
            launch,
            stdout,
        } = invocation;
        ensure!(args.messages.is_empty(), "an MCP server takes no prompt");
        block_on_with_signals(async |signals| {
            let calls = Arc::<Calls>::default();
            let followed = calls.clone();
            let listener = move |event: &AgentEvent| {
                console::report_event(event);
                followed.follow(event);
            };
            let console = Arc::new(Console::new(Mode::Mcp));
            let agent = launch
                .without_session()
                .start(|builder| {
                    builder
                        .configure(configure)
                        .frontend(console)
                        .on_event(listener)
                })
                .await?;

            let server = Server {
                agent: agent.clone(),
                calls,
                distribution,
            };
            let serving = async {
                match &args.listen {
                    Some(address) => http::serve(server, address).await,
                    None => stdio::serve(server, stdout).await,
                }
            };
            let status = tokio::select! {
                result = serving => result.map(|()| ExitCode::SUCCESS),
                () = agent.ready_to_end() => Ok(ExitCode::SUCCESS),
                status = signals.received() => Ok(status),
            };
            agent.shutdown().await;
            status
        })
    }
}

fn configure(options: &mut Options) {
    // The client has base tools of its own.
    options.tools.no_builtin = true;
}
