//! Asks before plainly destructive commands, writes outside the project or into `.git` and `.pi`, and reads of
//! credential files. It catches accidents. It is no sandbox: a script or a program can do all of this unseen.

mod commands;
mod patterns;
mod places;
mod rules;

use std::path::PathBuf;

use pi::prelude::*;

use self::places::Places;
use self::rules::{Rules, Ruling};
use crate::shell::Script;

pi::extension!("guard");

/// One thing that a call would do.
enum Act {
    /// A command, and what is destructive about it if anything.
    Run(String, Option<&'static str>),
    Write(PathBuf),
    Read(PathBuf),
}

#[pi::on("tool_call")]
async fn gate(call: &ToolCall, rules: Rules, ctx: Context) -> Result<Verdict> {
    // A denial holds even where the questions are off, so that a project cannot drop the user's.
    if !rules.asks() && ctx.config().lists("guard.deny").is_empty() {
        return Ok(Verdict::Allow);
    }
    let (places, mut concerns) = (Places::of(&ctx), Vec::new());
    for act in acts(call, &places, &ctx)? {
        let (subject, concern) = places.judge(act)?;
        match (rules.ruling(&subject), concern) {
            (Ruling::Deny(rule), _) => return Ok(Verdict::block(format!("The user's rule `{rule}` forbids this."))),
            (Ruling::None, Some(concern)) if rules.asks() && !rules.is_remembered(&subject)? => {
                concerns.push((subject, concern))
            }
            _ => {}
        }
    }
    concerns.dedup();
    if concerns.is_empty() { Ok(Verdict::Allow) } else { ask(call, concerns, &rules, &ctx).await }
}

/// Reading the rules checks them. It takes the event by `&mut`, so that a mistake in them stops the run.
#[pi::on("before_agent_start")]
fn check_rules(_: &mut BeforeAgentStart, _rules: Rules) {}

/// A search of a folder is ordinary work, so nobody is asked. What it finds in credential files is left out instead.
#[pi::on("tool_result")]
fn hide_matches(result: &mut ToolResult, rules: Rules, ctx: Context) {
    let (root, places) = (ctx.cwd().join(result.input["path"].as_str().unwrap_or_default()), Places::of(&ctx));
    if result.tool_name != "grep" || !rules.asks() || places.holds_credentials(&root) {
        return;
    }
    let is_secret = |line: &&str| {
        // A line starts with `PATH:NUMBER` or `PATH-NUMBER`, and the path may have those marks in it too.
        let files = line.match_indices([':', '-']).map(|(end, _)| root.join(&line[..end]));
        files.filter(|file| file.is_file()).take(1).any(|file| places.holds_credentials(&file))
    };
    let text = result.text();
    let (hidden, shown): (Vec<_>, Vec<_>) = text.lines().partition(is_secret);
    if !hidden.is_empty() {
        result.set_text(format!("{}\n[Lines from files that may hold credentials are left out.]", shown.join("\n")));
    }
}

fn acts(call: &ToolCall, places: &Places, ctx: &Context) -> Result<Vec<Act>> {
    let path = || ctx.cwd().join(call.input["path"].as_str().unwrap_or_default());
    Ok(match call.tool_name.as_str() {
        "read" | "grep" => vec![Act::Read(path())],
        "write" | "edit" => vec![Act::Write(path())],
        "bash" => {
            let Script { commands, writes, reads, .. } =
                Script::parse(call.input["command"].as_str().unwrap_or_default(), ctx.cwd())?;
            let redirections = writes.into_iter().map(Act::Write).chain(reads.into_iter().map(Act::Read));
            commands::acts(&commands, places).into_iter().chain(redirections).collect()
        }
        _ => Vec::new(),
    })
}

async fn ask(call: &ToolCall, concerns: Vec<(String, String)>, rules: &Rules, ctx: &Context) -> Result<Verdict> {
    let (subjects, reasons): (Vec<_>, Vec<_>) = concerns.into_iter().unzip();
    let reasons = reasons.join("\n");
    if !ctx.has_ui() {
        let advice = format!("To allow it, the user adds {} to `guard.allow` in settings.json.", json!(subjects));
        ctx.ui().warn(format!("the guard blocked a call. {reasons} {advice}"));
        return Ok(Verdict::block(format!("Blocked, because nobody is there to ask. {reasons}\n{advice}")));
    }
    let command = call.input["command"].as_str().map(|command| format!("\n\n$ {command}")).unwrap_or_default();
    let question = format!("Allow this?\n{reasons}{command}");
    match ctx.ui().choose(question, ["No", "Yes, this once", "Yes, always in this project"]).await {
        Some(1) => Ok(Verdict::Allow),
        Some(2) => rules.remember(subjects).map(|()| Verdict::Allow),
        _ => Ok(Verdict::block(format!("The user did not allow it. {reasons}"))),
    }
}
