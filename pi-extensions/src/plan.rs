//! Plan mode, in which the model may look and not change anything. The sandbox makes commands
//! read-only, and without one only those get through that are known to only read.

use pi::prelude::*;

use crate::confinement::{self, Exception};
use crate::shell::Script;

// The guard would otherwise ask about a call that is blocked anyway.
pi::extension!("plan", before = ["guard"]);

const PROMPT: &str = "\n\nPlan mode is on. Look around, change nothing, \
    and end with a numbered plan for the user to approve.";

#[pi::flags]
struct Options {
    /// Start in plan mode, in which the model can only read
    plan: bool,
}

#[pi::data]
#[serde(rename_all = "camelCase")]
struct Config {
    /// More tools that only read, such as those of an MCP server. `*` stands for any text.
    #[serde(default)]
    allow_tools: Vec<String>,
}

/// What the user last chose on this branch. Until they do, the flag decides.
#[pi::data]
#[derive(Default)]
#[serde(transparent)]
struct Choice {
    is_on: Option<bool>,
}

struct Mode {
    is_on: bool,
}

impl pi::Extractor for Mode {
    type Source = Context;

    fn extract(ctx: &Context) -> Result<Self> {
        let Choice { is_on: choice } = Stored::<Choice>::extract(ctx)?.get()?;
        let options = Flags::<Options>::extract(ctx)?;
        Ok(Self {
            is_on: choice.unwrap_or(options.plan),
        })
    }
}

/// Tells the user, the sandbox and an editor's controls.
fn announce(is_on: bool, ctx: &Context) -> Result<()> {
    if is_on {
        ctx.ui().set_status("plan", "plan mode");
    } else {
        ctx.ui().clear_status("plan");
    }
    if let Some(sandbox) = confinement::find(ctx)? {
        sandbox.set_read_only(is_on);
    }
    ctx.publish_to("plan-mode", is_on)
}

fn switch(is_on: bool, choice: &Stored<Choice>, ctx: &Context) -> Result<()> {
    choice.set(&Choice { is_on: Some(is_on) })?;
    announce(is_on, ctx)
}

#[pi::on("session_start")]
fn start(
    start: &SessionStart,
    mode: Mode,
    options: Flags<Options>,
    choice: Stored<Choice>,
    ctx: Context,
) -> Result<()> {
    let flag_overrides_choice =
        options.plan && !mode.is_on && start.reason == SessionReason::Startup;
    if flag_overrides_choice {
        choice.set(&Choice { is_on: Some(true) })?;
    }
    if flag_overrides_choice || mode.is_on {
        announce(true, &ctx)?;
    } else {
        ctx.publish_to("plan-mode", false)?;
    }
    ctx.subscribe_to("set-plan-mode", |is_on: bool, ctx| {
        switch(is_on, &pi::Extractor::extract(ctx)?, ctx)
    })?;
    Ok(())
}

#[pi::on("session_tree")]
fn update_status(_: &SessionTree, mode: Mode, ctx: Context) -> Result<()> {
    announce(mode.is_on, &ctx)
}

/// Turn plan mode on or off
#[pi::shortcut("ctrl+alt+p")]
fn toggle(mode: Mode, choice: Stored<Choice>, ctx: Context) -> Result<()> {
    switch(!mode.is_on, &choice, &ctx)
}

/// Turn plan mode on or off, or have the model plan what follows
#[pi::command(builtin)]
async fn plan(task: String, mode: Mode, choice: Stored<Choice>, ctx: Context) -> Result<()> {
    if task.trim().is_empty() {
        return toggle(mode, choice, ctx);
    }
    switch(true, &choice, &ctx)?;
    ctx.send_user_message(task, Delivery::FollowUp).await
}

/// End plan mode and have the plan carried out, with any note that follows
#[pi::command(builtin)]
async fn approve(note: String, mode: Mode, choice: Stored<Choice>, ctx: Context) -> Result<()> {
    ensure!(
        mode.is_on,
        "there is no plan to approve: `/plan TASK` asks for one"
    );
    ensure!(ctx.is_idle(), "the plan is not finished yet");
    switch(false, &choice, &ctx)?;
    let text = format!("Plan mode is off. Carry out the plan. {note}");
    ctx.send_user_message(text.trim_end(), Delivery::FollowUp)
        .await
}

#[pi::on("agent_settled")]
fn offer_approval(settled: &AgentSettled, mode: Mode, ctx: Context) {
    if mode.is_on && !settled.aborted && ctx.parent().is_none() && ctx.ui().has_screen() {
        ctx.ui()
            .notify("/approve ends plan mode and has the plan carried out.");
    }
}

#[pi::on("before_agent_start")]
fn instruct(run: &mut BeforeAgentStart, mode: Mode, choice: Stored<Choice>) -> Result<()> {
    if !mode.is_on {
        return Ok(());
    }
    run.system_prompt.push_str(PROMPT);
    // A session that began with the flag stays in plan mode when it is resumed without.
    if choice.get()?.is_on.is_none() {
        choice.set(&Choice { is_on: Some(true) })?;
    }
    Ok(())
}

#[pi::on("tool_call")]
fn gate(call: &ToolCall, mode: Mode, config: Settings<Config>, ctx: Context) -> Result<Verdict> {
    if !mode.is_on {
        return Ok(Verdict::Allow);
    }
    let name = &call.tool_name;
    let effects = ctx.effects(name, &call.input)?;
    let sandbox = confinement::find(&ctx)?;
    if config
        .allow_tools
        .iter()
        .any(|pattern| pi::text::matches(pattern, name))
    {
        if let (Some(sandbox), Some(effects)) = (sandbox, effects) {
            for script in effects.runs {
                sandbox.allow(&call.tool_call_id, Exception::Writing(script), &ctx)?;
            }
        }
        return Ok(Verdict::Allow);
    }

    // The calls of a tool that delegates come through the gate by themselves.
    let effects = match effects {
        Some(effects) if effects.writes.is_empty() => effects,
        _ => return Ok(refuse(&format!("the tool `{name}`"))),
    };
    for command in &effects.runs {
        if sandbox.is_some() && command.contains(confinement::REQUEST) {
            return Ok(refuse("a command outside the sandbox"));
        }
        let is_confined = effects.in_environment
            && sandbox
                .as_ref()
                .is_some_and(|sandbox| sandbox.can_be_read_only(&ctx));
        if !is_confined
            && let Some(change) = Script::parse(command, ctx.environment())?.first_change()
        {
            return Ok(refuse(&change));
        }
    }
    Ok(Verdict::Allow)
}

fn refuse(change: &str) -> Verdict {
    Verdict::block(format!(
        "Plan mode is on, and {change} may change things. The user ends it with /plan or /approve."
    ))
}
