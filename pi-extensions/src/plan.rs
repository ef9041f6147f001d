//! Plan mode, in which the model may look and not change anything. Only what is known to be
//! read-only gets through.

use pi::prelude::*;

use crate::shell::{Invocation, Script};

pi::extension!("plan");

const PROGRAMS: &str = "[ basename cat cmp column comm cut df diff dirname du echo false grep head id jq ls nl \
    printf ps pwd readlink realpath rev stat tac tail test tr true type uname wc which whoami";
const GIT: &str = "blame cat-file describe diff grep log ls-files ls-tree merge-base rev-list rev-parse shortlog show status";
const PROMPT: &str = "\n\nPlan mode is on. Look around, change nothing, and end with a numbered plan for the user to approve.";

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
struct Choice(Option<bool>);

struct Mode {
    is_on: bool,
}

impl pi::Extractor for Mode {
    type Source = Context;

    fn extract(ctx: &Context) -> Result<Self> {
        Ok(Self {
            is_on: Stored::<Choice>::extract(ctx)?
                .get()?
                .0
                .unwrap_or(Flags::<Options>::extract(ctx)?.plan),
        })
    }
}

fn show(is_on: bool, ctx: &Context) {
    if is_on {
        ctx.ui().set_status("plan", "plan mode")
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
    let overrules = options.plan && !mode.is_on && start.reason == SessionReason::Startup;
    if overrules {
        choice.set(&Choice(Some(true)))?;
    }
    if overrules || mode.is_on {
        show(true, &ctx);
    }
    Ok(())
}

#[pi::on("session_tree")]
fn follow(_: &SessionTree, mode: Mode, ctx: Context) {
    show(mode.is_on, &ctx);
}

/// Turn plan mode on or off
#[pi::shortcut("ctrl+alt+p")]
fn toggle(mode: Mode, choice: Stored<Choice>, ctx: Context) -> Result<()> {
    choice
        .set(&Choice(Some(!mode.is_on)))
        .map(|()| show(!mode.is_on, &ctx))
}

/// Turn plan mode on or off: the model can only read
#[pi::command]
fn plan(_: String, mode: Mode, choice: Stored<Choice>, ctx: Context) -> Result<()> {
    toggle(mode, choice, ctx)
}

#[pi::on("before_agent_start")]
fn instruct(run: &mut BeforeAgentStart, mode: Mode, choice: Stored<Choice>) -> Result<()> {
    run.system_prompt.extend(mode.is_on.then_some(PROMPT));
    // A session that began with the flag stays in plan mode when it is resumed without.
    if mode.is_on && choice.get()?.0.is_none() {
        choice.set(&Choice(Some(true)))
    } else {
        Ok(())
    }
}

#[pi::on("tool_call")]
fn gate(call: &ToolCall, mode: Mode, config: Settings<Config>, ctx: Context) -> Result<Verdict> {
    let name = &call.tool_name;
    let mut allowed_tools = config.allow_tools.iter();
    if !mode.is_on || allowed_tools.any(|pattern| pi::text::matches(pattern, name)) {
        return Ok(Verdict::Allow);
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
        let script = Script::parse(command, ctx.cwd())?;
        if let Some(change) = first_change(&script) {
            return Ok(Some(change));
        }
    }
    Ok(None)
}

fn first_change(script: &Script) -> Option<String> {
    let write = script
        .writes
        .iter()
        .find(|file| *file != "/dev/null")
        .map(|file| format!("writing to {}", file.display()));
    let command = script
        .commands
        .iter()
        .find(|command| !only_reads(command))
        .map(|command| format!("`{command}`"));
    write.or(command).or(script
        .has_errors
        .then(|| "a command that cannot be parsed".into()))
}

fn only_reads(command: &Invocation) -> bool {
    let is_in = |list: &str, command: &Invocation| {
        list.split_whitespace().any(|name| name == command.program)
    };
    // An argument that is not known yet could be any option.
    let is_known = !command
        .arguments
        .iter()
        .any(|word| word.starts_with(crate::shell::UNKNOWN));
    match (&*command.program, command.git_subcommand()) {
        _ if command.is_by_path() => false,
        _ if is_in(PROGRAMS, command) => true,
        _ if !is_known => false,
        (_, Some(git))
            if command
                .arguments
                .iter()
                .take_while(|word| **word != git.program)
                .all(|word| word != "-c") =>
        {
            let lists = is_in("branch tag remote", &git)
                && git.arguments.iter().all(|word| {
                    ["-a", "-r", "-v", "-vv", "--list", "--show-current"].contains(&&**word)
                });
            lists || (is_in(GIT, &git) && !git.has(&["--output", "-O", "--open-files-in-pager"]))
        }
        ("find", _) => !command.arguments.iter().any(|word| {
            ["-delete", "-exec", "-ok", "-fprint", "-fls"]
                .iter()
                .any(|action| word.starts_with(action))
        }),
        ("rg", _) => !command.has(&["--pre", "--hostname-bin"]),
        ("sort" | "tree", _) => !command.has(&["-o", "--output", "--compress-program"]),
        ("uniq", _) => command.operands().len() <= 1,
        // Only printing a range of lines: sed's language can also write files and run programs.
        ("sed", _) => matches!(&command.arguments[..], [quiet, script, files @ ..] if quiet == "-n"
            && script.chars().all(|c| c.is_ascii_digit() || ",;$p".contains(c))
            && files.iter().all(|file| !file.starts_with('-'))),
        _ => false,
    }
}
