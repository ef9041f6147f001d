//! Tools, prompts and resources from MCP servers, over stdio or streamable HTTP. The tools are ordinary
//! ones that pass the gates.

mod command;
mod config;
mod connection;
mod content;
mod elicitation;
mod failure;
mod link;
mod listener;
mod oauth;
mod offers;
mod prompts;
mod resources;
mod servers;
mod tools;

use std::time::Duration;

use pi::prelude::*;

use self::offers::Offers;
use self::servers::Servers;

// The system prompt lists the deferred tools, which must have arrived by then.
pi::extension!("mcp", before = ["tool-search"]);

/// What servers know us as.
const CLIENT_NAME: &str = "pi-rust";

/// How long the first prompt waits for servers that are still starting.
const FIRST_WAIT: Duration = Duration::from_secs(10);

#[pi::flags]
struct Options {
    /// Connect to no MCP server
    no_mcp: bool,
    /// Connect to them although the settings have `-builtin:mcp`
    mcp: bool,
}

async fn is_off(ctx: &Context) -> Result<bool> {
    let options = ctx.extract::<Flags<Options>>().await?;
    // A server that is listed in its own `mcp.json` would start itself without end.
    let is_server = ctx.mode() == pi::ui::Mode::Mcp;
    Ok(is_server || options.no_mcp || (ctx.config().is_builtin_off("mcp") && !options.mcp))
}

#[pi::on("session_start")]
async fn connect_all(_: &SessionStart, ctx: Context) -> Result<()> {
    servers::reconcile(None, &ctx).await
}

#[pi::on("mcp_servers_change")]
async fn follow_changes(_: &McpServersChange, ctx: Context) -> Result<()> {
    servers::reconcile(None, &ctx).await
}

/// A script may name a prompt before its server has connected, when there is no such command yet.
#[pi::on("input")]
async fn expand_early_prompt(
    input: &mut Input,
    servers: State<Servers>,
    offers: State<Offers>,
    ctx: Context,
) -> Result<()> {
    if !input.text.starts_with("/mcp__") || input.source == InputSource::Extension {
        return Ok(());
    }
    servers::settle(&servers).await;
    let (name, text) = input.text[1..]
        .split_once(char::is_whitespace)
        .unwrap_or((&input.text[1..], ""));
    let remote = offers.lock().prompts.get(name).cloned();
    let prompt = remote
        .with_context(|| format!("no MCP server has the prompt /{name}"))?
        .fetch(text, &ctx)
        .await?;
    input.text = prompt.text;
    input.images.extend(prompt.images);
    Ok(())
}

/// It takes the event by `&mut`, so that its failure stops the run.
#[pi::on("before_agent_start")]
async fn prepare_run(
    run: &mut BeforeAgentStart,
    servers: State<Servers>,
    offers: State<Offers>,
    ctx: Context,
) -> Result<()> {
    let has_waited = std::mem::replace(&mut servers.lock().has_waited, true);
    if !has_waited {
        let _ = pi::tokio::time::timeout(FIRST_WAIT, servers::settle(&servers)).await;
    }
    if let Some(problem) = &servers.lock().problem {
        bail!("{problem}");
    }
    run.system_prompt += &offers.lock().instructions_for(&ctx.active_tools(), &ctx);
    Ok(())
}

/// The instructions of a deferred server arrive with its tools.
#[pi::on("tool_result")]
fn instruct_on_load(result: &mut ToolResult, offers: State<Offers>, ctx: Context) {
    if result.tool_name != "tool_search" {
        return;
    }
    let loaded: Vec<String> = pi::json::typed(&result.details["loaded"], "").unwrap_or_default();
    let instructions = offers.lock().instructions_for(&loaded, &ctx);
    if !instructions.is_empty() {
        result
            .content
            .push(Content::text(instructions.trim_start()));
    }
}
