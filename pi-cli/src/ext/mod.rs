//! `pi ext list` and `pi ext call`.

mod listing;

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use parking_lot::Mutex;
use pi::CommandContext;
use pi::agent::{AgentEvent, Options};
use pi::registry::Registry;
use pi::ui::{Level, Mode};
use serde_json::Value;

use self::listing::Listing;
use crate::console::{self, Console};
use crate::launch::Launch;
use crate::platform::Signals;

/// Starts a session that is not saved, and gives the registry with what that has added. The
/// failures on the way go to `problems`.
async fn registry_after_start(launch: Launch, problems: &mut Vec<String>) -> Option<Registry> {
    let failures = Arc::new(Mutex::new(Vec::new()));
    let recorded = failures.clone();
    let record = move |event: &AgentEvent| {
        if let Some((Level::Error, failure)) = console::problem_in(event) {
            recorded.lock().push(failure);
        }
    };
    // A list must not start servers.
    let stay_offline = |options: &mut Options| {
        options.flags.insert("no-mcp".into(), "true".into());
    };
    let started = launch
        .without_session()
        .start(|builder| builder.configure(stay_offline).on_event(record))
        .await;

    let mut registry = None;
    match started {
        Ok(agent) => {
            registry = Some(agent.context().current_registry());
            agent.shutdown().await;
        }
        Err(error) => problems.push(format!("no session can start: {error:#}")),
    }
    problems.append(&mut failures.lock());
    registry
}

/// Runs `pi ext list`. With `check`, the problems are errors and not warnings.
pub async fn list(
    launch: Launch,
    declared: &Registry,
    flag_clashes: &[String],
    as_json: bool,
    check: bool,
    stdout: &mut File,
) -> Result<ExitCode> {
    let errors = startup_errors(declared);
    let mut problems = [declared.clashes(), flag_clashes, &errors].concat();
    let mut started = None;
    if errors.is_empty() {
        started = registry_after_start(launch, &mut problems).await;
    }
    let registry = started.as_ref().unwrap_or(declared);
    problems.extend(registry.mismatches());

    let listing = Listing::new(registry, &problems);
    if as_json {
        console::print(stdout, &serde_json::to_string_pretty(&listing)?)?;
    } else {
        console::print(stdout, listing.to_string().trim_end())?;
    }

    let mut status = ExitCode::SUCCESS;
    for problem in &problems {
        if check {
            console::report_error(problem);
            status = ExitCode::FAILURE;
        } else {
            console::report_warning(problem);
        }
    }
    Ok(status)
}

/// Returns the errors in tools and providers that would keep a session from starting.
pub fn startup_errors(registry: &Registry) -> Vec<String> {
    let mut errors = Vec::new();
    for tool in registry.tools() {
        if let Err(error) = tool.item.check() {
            errors.push(format!("{}: {error}", tool.origin()));
        }
    }
    for provider in registry.providers() {
        if let Err(error) = provider.item {
            errors.push(format!("{error:#}"));
        }
    }
    errors
}

/// Runs `pi ext call`.
pub async fn call(
    launch: Launch,
    tool: &str,
    arguments: &str,
    mut stdout: File,
    signals: Signals,
) -> Result<ExitCode> {
    let arguments = pi::json::parse(arguments).context("the arguments are not valid JSON")?;
    let console = Arc::new(Console::new(Mode::Print));
    let agent = launch
        .without_session()
        .start(|builder| builder.frontend(console).on_event(console::report_event))
        .await?;
    let status = tokio::select! {
        status = call_and_print(agent.context(), tool, arguments, &mut stdout) => status,
        status = signals.received() => Ok(status),
    };
    agent.shutdown().await;
    status
}

async fn call_and_print(
    context: CommandContext,
    tool: &str,
    arguments: Value,
    stdout: &mut File,
) -> Result<ExitCode> {
    let tools = context.tools();
    let names: Vec<_> = tools.iter().map(|tool| tool.item.name()).collect();
    ensure!(
        names.contains(&tool),
        "there is no tool `{tool}`: the tools are {}",
        names.join(", ")
    );

    // Naming a tool here turns it on, unless the command line rules it out.
    let mut active = context.active_tools();
    active.push(tool.into());
    context.set_active_tools(active)?;

    let output = context.call_tool(tool, arguments).await?;
    if output.is_error {
        bail!(output.to_text());
    }
    console::print(stdout, &output.to_text())?;
    Ok(ExitCode::SUCCESS)
}
