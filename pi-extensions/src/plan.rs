//! Plan mode, in which the model may look and not change anything. Only what is known to be
//! read-only gets through.

use pi::prelude::*;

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

fn show_status(ctx: &Context) {
    ctx.ui().set_status("plan", "plan mode");
}

fn show_or_clear_status(is_on: bool, ctx: &Context) {
    if is_on {
        show_status(ctx)
    } else {
        ctx.ui().clear_status("plan")
    }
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
        show_status(&ctx);
    }
    Ok(())
}

#[pi::on("session_tree")]
fn update_status(_: &SessionTree, mode: Mode, ctx: Context) {
    show_or_clear_status(mode.is_on, &ctx);
}

/// Turn plan mode on or off
#[pi::shortcut("ctrl+alt+p")]
fn toggle(mode: Mode, choice: Stored<Choice>, ctx: Context) -> Result<()> {
    let is_on = !mode.is_on;
    choice.set(&Choice { is_on: Some(is_on) })?;
    show_or_clear_status(is_on, &ctx);
    Ok(())
}

/// Turn plan mode on or off: the model can only read
#[pi::command]
fn plan(_: String, mode: Mode, choice: Stored<Choice>, ctx: Context) -> Result<()> {
    toggle(mode, choice, ctx)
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
    let name = &call.tool_name;
    if !mode.is_on {
        return Ok(Verdict::Allow);
    }
    for pattern in &config.allow_tools {
        if pi::text::matches(pattern, name) {
            return Ok(Verdict::Allow);
        }
    }
    let Some(change) = first_change_of_call(call, &ctx)? else {
        return Ok(Verdict::Allow);
    };
    Ok(Verdict::block(format!(
        "Plan mode is on, and {change} may change things. The user ends it with /plan."
    )))
}

/// Describes the part of a call that may change something. The calls of a tool that delegates come
/// through the gate by themselves.
fn first_change_of_call(call: &ToolCall, ctx: &Context) -> Result<Option<String>> {
    let whole_tool = format!("the tool `{}`", call.tool_name);
    let Some(effects) = ctx.effects(&call.tool_name, &call.input)? else {
        return Ok(Some(whole_tool));
    };
    if !effects.writes.is_empty() {
        return Ok(Some(whole_tool));
    }
    for command in &effects.runs {
        let script = Script::parse(command, ctx.environment())?;
        if let Some(change) = first_change(&script) {
            return Ok(Some(change));
        }
    }
    Ok(None)
}

fn first_change(script: &Script) -> Option<String> {
    for file in &script.writes {
        if file != "/dev/null" {
            return Some(format!("writing to {}", file.display()));
        }
    }
    for command in &script.commands {
        if !command.only_reads() {
            return Some(format!("`{command}`"));
        }
    }
    if script.has_errors {
        return Some("a command that cannot be parsed".into());
    }
    None
}
