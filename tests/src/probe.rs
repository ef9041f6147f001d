//! An extension whose tools do the things that a runner has to cope with.

use pi::prelude::*;

pi::extension!("probe");

/// The params of `echo`.
#[pi::params]
pub struct Echo {
    /// What to return.
    #[param(max_len = 200_000)]
    pub text: String,
}

/// Return the text.
#[pi::tool(snippet = "Repeat a text", guideline = "Echo sparingly.")]
async fn echo(params: Echo) -> String {
    params.text
}

/// Report progress, and never finish.
#[pi::tool]
async fn hang(_: (), ctx: ToolContext) {
    ctx.update(ToolOutput::text("hanging"));
    std::future::pending().await
}

/// Panic.
#[pi::tool]
fn explode() -> String {
    panic!("the tool blew up")
}

#[pi::params]
struct Relay {
    tool: String,
    arguments: Value,
}

/// Call another tool.
#[pi::tool]
async fn relay(params: Relay, ctx: ToolContext) -> Result<ToolOutput> {
    ctx.call_tool(&params.tool, params.arguments).await
}
