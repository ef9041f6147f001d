//! The tool `tool_search`, with which the model finds and loads deferred tools.

mod rank;

use std::collections::BTreeMap;

use pi::prelude::*;
use pi::{Exposure, Tool};

pi::extension!("tool-search");

/// About how much of the system prompt the list of what can be loaded may take.
const MAX_LIST_BYTES: usize = 1200;
const MAX_SUMMARY_BYTES: usize = 160;

#[pi::params]
struct Search {
    /// Words for what you need, or the names of tools.
    query: String,
    #[param(default = 8, min = 1, max = 50)]
    limit: usize,
}

/// Find tools that are not loaded yet, and load them for your next reply.
#[pi::tool(loads_deferred, model_only, read_only)]
async fn tool_search(search: Search, ctx: ToolContext) -> Result<ToolOutput> {
    let deferred = ctx.deferred_tools();
    let mut found = rank::matches(&search.query, &deferred);
    found.truncate(search.limit);
    if found.is_empty() {
        let tools = deferred.iter().map(AsRef::as_ref);
        return Ok(ToolOutput::text(format!(
            "No tool matches. These can be loaded:{}",
            overview(tools)
        )));
    }

    let names: Vec<_> = found.iter().map(|tool| tool.name()).collect();
    ctx.load_tools(names.clone())?;
    let mut text = String::from("These tools are loaded:");
    for tool in &found {
        text += &format!("\n- {}: {}", tool.name(), summary(tool.description()));
    }
    Ok(ToolOutput::text(text).details(json!({ "loaded": names })))
}

/// Without the tool, every deferred one is declared.
#[pi::on("session_start")]
fn step_aside(_: &SessionStart, ctx: Context) -> Result<()> {
    if ctx.config().is_builtin_off("tool-search") {
        ctx.remove_tool("tool_search")?;
    }
    Ok(())
}

/// The list also has the tools that are loaded, so that it stays the same and the prompt stays
/// cached.
#[pi::on("before_agent_start")]
fn list_deferred(run: &mut BeforeAgentStart, ctx: Context) {
    if !ctx.active_tools().iter().any(|name| name == "tool_search") {
        return;
    }
    let mut reachable = ctx.active_tools();
    reachable.extend(
        ctx.deferred_tools()
            .iter()
            .map(|tool| tool.name().to_owned()),
    );
    let all = ctx.tools();
    let is_listed = |tool: &&Tool| {
        tool.exposure() == Exposure::Deferred && reachable.iter().any(|name| name == tool.name())
    };
    let listed = all.iter().map(|tool| tool.item.as_ref()).filter(is_listed);
    run.system_prompt += &format!("\n\ntool_search loads more tools:{}", overview(listed));
}

fn summary(description: &str) -> String {
    let first_line = description.trim().lines().next().unwrap_or_default();
    pi::text::excerpt(first_line, MAX_SUMMARY_BYTES).into()
}

/// A line for each namespace, and one for each tool that has none.
fn overview<'a>(tools: impl Iterator<Item = &'a Tool>) -> String {
    let mut namespaces = BTreeMap::new();
    let mut others = Vec::new();
    for tool in tools {
        match tool.namespace() {
            Some(namespace) => {
                let (count, _) = namespaces
                    .entry(&namespace.name)
                    .or_insert((0, &namespace.description));
                *count += 1;
            }
            None => others.push(tool.name().to_owned()),
        }
    }

    let mut lines = Vec::new();
    for (name, (count, description)) in namespaces {
        lines.push(format!("{name} ({count} tools) {}", summary(description)));
    }
    lines.extend(others);
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        if text.len() > MAX_LIST_BYTES {
            text += &format!("\n- and {} more", lines.len() - index);
            break;
        }
        text += &format!("\n- {}", line.trim_end());
    }
    text
}
