//! A program with an agent inside it: `cargo run -p embedded -- README.md`.
//!
//! It uses the `offline` model. For a real one, list a wire API and `providers` too, and name one
//! of their models.

use pi::agent::AgentEvent;
use pi::prelude::*;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("usage: embedded FILE")?;
    let agent = pi::Agent::builder(pi::extensions![pi_extensions::offline, code_stats])?
        .model("offline")
        .on_event(|event| {
            if let AgentEvent::ToolExecutionStart { call, args } = event {
                eprintln!("calling {} with {args}", call.tool_name);
            }
        })
        .start()
        .await?;

    let answer = agent
        .prompt(format!("code_stats {}", json!({ "path": path })))
        .await;
    agent.shutdown().await;
    println!("{}", pi::text::printable(&answer?));
    Ok(())
}
