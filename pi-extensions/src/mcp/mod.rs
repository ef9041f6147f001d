//! Tools from MCP servers, over stdio or streamable HTTP. Each server has a task of its own, so one
//! that is slow or broken holds up no other, and its tools are ordinary ones that pass the gates.

mod config;
mod connection;
mod tools;

use std::collections::BTreeMap;
use std::time::Duration;

use pi::prelude::*;
use pi::serde_json::Map;
use pi::tokio::sync::watch;
use pi::{CancellationToken, Task};

use self::config::Server;

pi::extension!("mcp");

/// How long the first prompt waits for servers that are still starting.
const FIRST_WAIT: Duration = Duration::from_secs(10);

#[pi::flags]
struct Options {
    /// Connect to no MCP server
    no_mcp: bool,
    /// Connect to them although the settings have `-builtin:mcp`
    mcp: bool,
}

#[derive(PartialEq)]
enum Health {
    Connecting,
    Ready { tools: usize },
    Failed(String),
}

/// The health of each server, by name.
type HealthBoard = watch::Sender<BTreeMap<String, Health>>;

/// A server's task.
struct Running {
    entry: Value,
    stop: CancellationToken,
    task: Task<()>,
}

#[derive(Default)]
struct Servers {
    health: HealthBoard,
    running: BTreeMap<String, Running>,
    has_waited: bool,
    /// What `mcp.json` held when it was first read. A later edit takes effect at a reload.
    configured: Option<Map<String, Value>>,
    /// Why `mcp.json` cannot be read.
    problem: Option<String>,
}

impl Servers {
    fn wanted_entries(&mut self, ctx: &Context) -> Result<Map<String, Value>> {
        if self.configured.is_none() {
            let read = config::read_entries(ctx);
            self.problem = read.as_ref().err().map(|error| format!("{error:#}"));
            self.configured = Some(read?);
        }
        Ok(config::wanted_entries(
            self.configured.get_or_insert_default(),
            ctx,
        ))
    }
}

#[pi::on("session_start")]
async fn connect_all(_: &SessionStart, ctx: Context) -> Result<()> {
    reconcile(&ctx).await
}

#[pi::on("mcp_servers_change")]
async fn follow_changes(_: &McpServersChange, ctx: Context) -> Result<()> {
    reconcile(&ctx).await
}

/// Stops the servers whose entries have gone or changed, and starts those that are missing.
async fn reconcile(ctx: &Context) -> Result<()> {
    let options = ctx.extract::<Flags<Options>>().await?;
    if options.no_mcp || (ctx.config().is_builtin_off("mcp") && !options.mcp) {
        return Ok(());
    }
    let servers = ctx.extract::<State<Servers>>().await?;
    let entries = servers.lock().wanted_entries(ctx)?;
    let board = servers.lock().health.clone();

    let is_outdated =
        |name: &String, running: &mut Running| entries.get(name) != Some(&running.entry);
    let outdated: Vec<_> = servers.lock().running.extract_if(.., is_outdated).collect();
    for (name, running) in &outdated {
        running.stop.cancel();
        board.send_modify(|all| {
            all.remove(name);
        });
    }
    // Their tools must be gone before other servers add some with the same names.
    for (_, running) in outdated {
        running.task.await?;
    }

    let running = &mut servers.lock().running;
    for (name, entry) in entries {
        if running.contains_key(&name) {
            continue;
        }
        set_health(&board, &name, Health::Connecting);
        let stop = CancellationToken::new();
        let serving = run_server(
            name.clone(),
            Server::parse(&entry),
            board.clone(),
            ctx.clone(),
        );
        let serving = stop.clone().run_until_cancelled_owned(serving);
        let task = ctx.spawn(async { serving.await.unwrap_or(Ok(())) })?;
        running.insert(name, Running { entry, stop, task });
    }
    Ok(())
}

/// Serves until the server fails, and then tells the user why.
async fn run_server(
    name: String,
    server: Result<Server>,
    board: HealthBoard,
    ctx: Context,
) -> Result<()> {
    let error = match server {
        Ok(server) => {
            let on_ready = |tools| set_health(&board, &name, Health::Ready { tools });
            let Err(error) = connection::serve(&name, &server, &ctx, on_ready).await;
            server.hide_url(&error)
        }
        Err(error) => error,
    };
    let cause = ctx.secrets().mask(&format!("{error:#}")).into_owned();
    ctx.ui()
        .warn(format!("the MCP server `{name}` is not available: {cause}"));
    set_health(&board, &name, Health::Failed(cause));
    Ok(())
}

fn set_health(board: &HealthBoard, name: &str, health: Health) {
    board.send_modify(|all| {
        all.insert(name.into(), health);
    });
}

/// It takes the event by `&mut`, so that its failure stops the run.
#[pi::on("before_agent_start")]
async fn wait_for_servers(_: &mut BeforeAgentStart, servers: State<Servers>) -> Result<()> {
    let has_waited = std::mem::replace(&mut servers.lock().has_waited, true);
    if !has_waited {
        let mut health = servers.lock().health.subscribe();
        let settled = health.wait_for(|all| all.values().all(|one| *one != Health::Connecting));
        let _ = pi::tokio::time::timeout(FIRST_WAIT, settled).await;
    }
    if let Some(problem) = &servers.lock().problem {
        bail!("{problem}");
    }
    Ok(())
}

/// Show the MCP servers; /reload connects to them again
#[pi::command(builtin)]
fn mcp(_: String, servers: State<Servers>, ctx: CommandContext) {
    let mut lines = Vec::new();
    for (name, health) in servers.lock().health.borrow().iter() {
        lines.push(match health {
            Health::Connecting => format!("{name}: connecting"),
            Health::Ready { tools } => format!("{name}: {tools} tools"),
            Health::Failed(cause) => format!("{name}: {cause}"),
        });
    }
    if lines.is_empty() {
        lines.push("There is no server in mcp.json.".into());
    }
    ctx.ui().notify(lines.join("\n"));
}
