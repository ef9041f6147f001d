//! Asks before plainly destructive commands, writes outside the project or into `.git` and `.pi`, and reads of
//! credential files. It catches accidents. It is no sandbox: a script or a program can do all of this unseen.

mod commands;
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
    if !rules.is_enabled() {
        return Ok(Verdict::Allow);
    }
    let (places, mut concerns) = (Places::of(&ctx), Vec::new());
    for act in acts(call, &places, &ctx)? {
        let (subject, concern) = places.judge(act)?;
        match (rules.ruling(&subject), concern) {
            (Ruling::Deny(rule), _) => return Ok(Verdict::block(format!("The user's rule `{rule}` forbids this."))),
            (Ruling::None, Some(concern)) if !rules.is_remembered(&subject)? => concerns.push((subject, concern)),
            _ => {}
        }
    }
    concerns.dedup();
    if concerns.is_empty() { Ok(Verdict::Allow) } else { ask(call, concerns, &rules, &ctx).await }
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
