//! The optional extensions that ship with the agent.

mod background;
mod cache_warming;
mod checkpoint;
mod guard;
mod mcp;
mod plan;
#[cfg(target_os = "linux")]
mod sandbox;
mod small;
mod subagent;
mod undo;

/// Stands in for the base tools and does nothing, so that no test of a gate can do harm.
mod harmless {
    use crate::prelude::*;

    pi::extension!("harmless");

    #[pi::on("session_start")]
    fn add_tools(_: &SessionStart, ctx: Context) -> Result<()> {
        let tool = |name: &str| {
            let run = |_, _| async { Ok(ToolOutput::text("ran")) };
            pi::Tool::with_schema(name, "", json!({ "type": "object" }), run)
        };
        ctx.add_tool(tool("bash").runs("command"))?;
        ctx.add_tool(tool("read").reads("path"))?;
        ctx.add_tool(tool("write").writes("path"))
    }
}

use crate::prelude::*;

async fn bash(test: &Test, command: &str) -> Result<String> {
    Ok(test
        .context()
        .call_tool("bash", json!({ "command": command }))
        .await?
        .to_text())
}
