//! Tools from MCP servers, over stdio or streamable HTTP. Each server has a task of its own, so one
//! that is slow or broken holds up no other, and its tools are ordinary ones that pass the gates.

mod config;
mod connection;
mod tools;

use std::collections::BTreeMap;
use std::time::Duration;

use pi::prelude::*;
use pi::tokio::sync::watch;

pi::extension!("mcp");

/// How long the first prompt waits for servers that are still starting.
const FIRST_WAIT: Duration = Duration::from_secs(10);

#[pi::flags]
struct Options {
    /// Connect to no MCP server
    no_mcp: bool,
}

#[derive(PartialEq)]
enum Health {
    Connecting,
    Ready { tools: usize },
    Failed(String),
}

#[derive(Default)]
struct Servers {
    health: watch::Sender<BTreeMap<String, Health>>,
    has_waited: bool,
    /// Why `mcp.json` cannot be read.
    problem: Option<String>,
}

#[pi::on("session_start")]
fn connect_all(
    _: &SessionStart,
    servers: State<Servers>,
    options: Flags<Options>,
    ctx: Context,
) -> Result<()> {
    let listed = if options.no_mcp {
        Ok(Vec::new())
    } else {
        config::servers(&ctx)
    };
    for (name, server) in
        listed.inspect_err(|error| servers.lock().problem = Some(format!("{error:#}")))?
    {
        let (health, own_name, task_ctx) =
            (servers.lock().health.clone(), name.clone(), ctx.clone());
        let set = move |now| health.send_modify(|all| drop(all.insert(own_name.clone(), now)));
        set(Health::Connecting);
        ctx.spawn(async move {
            let serving = async {
                let server = server?;
                connection::serve(&name, &server, &task_ctx, |tools| {
                    set(Health::Ready { tools })
                })
                .await
                .map_err(|error| server.hide_url(&error))
            };
            let Err(error) = serving.await;
            let cause = task_ctx.secrets().mask(&format!("{error:#}")).into_owned();
            task_ctx
                .ui()
                .warn(format!("the MCP server `{name}` is not available: {cause}"));
            set(Health::Failed(cause));
            Ok(())
        })?;
    }
    Ok(())
}

/// It takes the event by `&mut`, so that its failure stops the run.
#[pi::on("before_agent_start")]
async fn wait_for_servers(_: &mut BeforeAgentStart, servers: State<Servers>) -> Result<()> {
    if !std::mem::replace(&mut servers.lock().has_waited, true) {
        let mut health = servers.lock().health.subscribe();
        let _ = pi::tokio::time::timeout(
            FIRST_WAIT,
            health.wait_for(|all| all.values().all(|one| *one != Health::Connecting)),
        )
        .await;
    }
    servers
        .lock()
        .problem
        .clone()
        .map_or(Ok(()), |problem| bail!(problem))
}

/// Show the MCP servers; /reload connects to them again
#[pi::command]
fn mcp(_: String, servers: State<Servers>, ctx: CommandContext) {
    let describe = |(name, health): (&String, &Health)| match health {
        Health::Connecting => format!("{name}: connecting"),
        Health::Ready { tools } => format!("{name}: {tools} tools"),
        Health::Failed(cause) => format!("{name}: {cause}"),
    };
    let lines: Vec<_> = servers
        .lock()
        .health
        .borrow()
        .iter()
        .map(describe)
        .collect();
    ctx.ui().notify(if lines.is_empty() {
        "There is no server in mcp.json.".into()
    } else {
        lines.join("\n")
    });
}
