//! The moments of a session at which the supervisor searches, compares and ends processes, and at
//! which the user is asked.

use pi::prelude::*;
use pi::tokio::task::spawn_blocking;

use super::audit::MAX_ENTRIES;
use super::kernel::Kernel;
use super::session::{Level, Sandbox};
use super::supervisor::Supervisor;
use super::{Status, current, journal, leftovers, review};
use crate::confinement::Confinement;

/// Whether the user may keep a change that was set aside.
fn can_keep(status: &State<Status>) -> bool {
    !current(status).is_some_and(|sandbox| sandbox.config.is_locked)
}

/// The processes may be those of an earlier session, so this runs even if the sandbox is now off.
#[pi::on("session_start")]
fn watch_leftovers(
    _: &SessionStart,
    status: State<Status>,
    supervisor: Shared<Supervisor>,
    ctx: Context,
) -> Result<()> {
    for report in journal::take_reports(&ctx) {
        supervisor.add_report(report);
    }
    let can_keep = can_keep(&status);
    let own = ctx.clone();
    ctx.spawn(async move { leftovers::watch(&supervisor, can_keep, &own).await })?;
    Ok(())
}

/// Starting the command would do this work too, but would block the screen meanwhile.
#[pi::on("tool_call")]
async fn search_before_first_command(
    call: &ToolCall,
    status: State<Status>,
    ctx: Context,
) -> Result<()> {
    let Some(sandbox) = current(&status) else {
        return Ok(());
    };
    let effects = ctx.effects(&call.tool_name, &call.input)?;
    let runs_commands = effects.is_some_and(|effects| !effects.runs.is_empty());
    if !runs_commands || sandbox.is_read_only() || !sandbox.is_enforced() {
        return Ok(());
    }
    let project = sandbox.layout().project.clone();
    if sandbox.supervisor.has_searched(&project) {
        return Ok(());
    }
    let is_cut_short = spawn_blocking(move || prepare(&sandbox)).await?;
    if is_cut_short {
        ctx.ui().warn_once(format!(
            "{} has more than {MAX_ENTRIES} files, and the sandbox does not watch the repositories and .pi folders that lie deepest in it",
            project.display()
        ));
    }
    Ok(())
}

/// Returns whether the project is too large to be searched whole.
fn prepare(sandbox: &Sandbox) -> bool {
    let layout = sandbox.layout();
    let is_cut_short = sandbox.supervisor.search_before_commands(layout);
    // If there can be no policy, starting the command says why.
    if let Some(kernel) = Kernel::get()
        && !kernel.protects_inner_paths()
        && let Ok(policy) = sandbox.policy(Level::Writing)
    {
        sandbox.supervisor.make_copies(layout, &policy, kernel);
    }
    is_cut_short
}

#[pi::on("agent_start")]
fn begin_run(_: &AgentStart, supervisor: Shared<Supervisor>, ctx: Context) {
    if ctx.parent().is_none() {
        supervisor.begin_run();
    }
}

#[pi::on("tool_result")]
async fn review_changes(
    result: &mut ToolResult,
    status: State<Status>,
    ctx: Context,
) -> Result<()> {
    let Some(sandbox) = current(&status) else {
        return Ok(());
    };
    if sandbox.has_run_commands() {
        sandbox.warn_of_gaps_once(&ctx);
    }
    if review::ask(&sandbox.supervisor, can_keep(&status), &ctx).await {
        result.content.push(Content::text(
            "[The user has put those changes back in force.]",
        ));
    }
    Ok(())
}

#[pi::on("turn_end")]
fn end_turn(_: &TurnEnd, supervisor: Shared<Supervisor>, ctx: Context) {
    if ctx.parent().is_none() {
        supervisor.end_turn();
    }
}

#[pi::on("agent_settled")]
async fn review_run(
    settled: &AgentSettled,
    status: State<Status>,
    supervisor: Shared<Supervisor>,
    ctx: Context,
) -> Result<()> {
    if ctx.parent().is_some() {
        return Ok(());
    }
    supervisor.end_turn();
    // A command that was aborted has had no comparison.
    supervisor.compare_between_commands();
    if supervisor.has_unsearched_commands() {
        let supervisor = supervisor.clone();
        spawn_blocking(move || supervisor.search_after_commands()).await?;
    }
    if settled.aborted && ctx.has_ui() {
        // An abort does not wait for the answer.
        supervisor.has_news.notify_one();
    } else {
        review::ask(&supervisor, can_keep(&status), &ctx).await;
    }
    Ok(())
}

/// This blocks, so that the time limit on a shutdown cannot cut it short.
#[pi::on("session_shutdown")]
fn end_commands(
    shutdown: &SessionShutdown,
    status: State<Status>,
    supervisor: Shared<Supervisor>,
    ctx: Context,
) -> Result<()> {
    if !shutdown.is_last {
        return Ok(());
    }
    if let Some(programs) = supervisor.shut_down() {
        ctx.ui().warn(format!(
            "the sandbox has ended what commands left running: {programs}"
        ));
    }
    // If the terminal has closed, nobody sees the report.
    let mut postponed = Ok(());
    if ctx.has_ui() && can_keep(&status) {
        postponed = review::postpone(&supervisor, &ctx);
    }
    review::report(&supervisor, &ctx);
    postponed
}
