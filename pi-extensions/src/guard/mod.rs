//! Asks before destructive commands, writes outside the project or into `.git` and `.pi`, and
//! before a credential file is read, replaced or removed. It catches accidents. It is no sandbox: a
//! script or a program can do all of this unseen.

mod commands;
mod files;
mod find;
mod git;
mod listings;
mod places;
mod removals;
mod rules;
mod search;
mod system;

use std::path::PathBuf;

use pi::Effects;
use pi::prelude::*;
use pi::ui::{Grant, Permission};

use self::places::Places;
use self::rules::{Rules, Ruling};
use crate::shell::Script;

pi::extension!("guard");

/// What is destructive about a command, worded to follow the command in a sentence.
type Harm = &'static str;

/// One thing that a call would do.
enum Act {
    Run(String, Option<Harm>),
    Write(PathBuf),
    /// Replaces or removes whatever is in a file now. Appending to a file and editing it do not.
    Discard(PathBuf),
    Read(PathBuf),
}

/// Something to ask the user about.
struct Concern {
    /// What a rule or an "always" would have to match.
    subject: String,
    reason: String,
}

#[pi::on("tool_call")]
async fn gate(call: &ToolCall, rules: Rules, ctx: Context) -> Result<Verdict> {
    if !rules.has_effect() {
        return Ok(Verdict::Allow);
    }
    let Some(effects) = ctx.effects(&call.tool_name, &call.input)? else {
        return Ok(Verdict::Allow);
    };
    let places = Places::of(&ctx);
    let mut concerns: Vec<Concern> = Vec::new();
    // The credential files that the user's rules or answer allow the model to read.
    let mut revealed = Vec::new();
    for act in acts(&effects, &places, &ctx).await? {
        let read_file = if let Act::Read(path) = &act {
            Some(path.clone())
        } else {
            None
        };
        let Some(judgement) = places.judge(act)? else {
            continue;
        };
        let subject = judgement.subject;
        let is_allowed = match rules.ruling(&subject) {
            Ruling::Deny(rule) => {
                let reason = format!("The user's rule `{rule}` forbids this.");
                return Ok(Verdict::block(reason));
            }
            Ruling::Allow => true,
            Ruling::None if !rules.asks() => continue,
            Ruling::None => false,
        };
        let Some(reason) = judgement.concern else {
            continue;
        };
        if let Some(credential_file) = read_file {
            revealed.push(credential_file);
        }
        let is_listed = concerns.iter().any(|listed| listed.subject == subject);
        if !is_allowed && !is_listed && !rules.is_remembered(&subject)? {
            concerns.push(Concern { subject, reason });
        }
    }
    let verdict = if concerns.is_empty() {
        Verdict::Allow
    } else {
        ask(call, &effects, concerns, &rules, &ctx).await?
    };
    if verdict == Verdict::Allow {
        for file in revealed {
            ctx.secrets().reveal_file(&file);
        }
    }
    Ok(verdict)
}

/// Reading the rules checks them. It takes the event by `&mut`, so that a mistake in them stops the
/// run.
#[pi::on("before_agent_start")]
fn check_rules(_: &mut BeforeAgentStart, _rules: Rules) {}

/// A search of a folder is ordinary work, so nobody is asked. What it finds in protected files is
/// left out instead.
#[pi::on("tool_result")]
fn hide_matches(result: &mut ToolResult, rules: Rules, ctx: Context) {
    if !rules.has_effect() {
        return;
    }
    // A call whose arguments do not fit its tool has not run.
    let Ok(Some(effects)) = ctx.effects(&result.tool_name, &result.input) else {
        return;
    };
    for root in &effects.reads {
        // The gate has judged a single file, and asked about it if it holds credentials.
        if !ctx.environment().files.is_dir(root) {
            continue;
        }
        let places = Places::of(&ctx);
        if let Some(text) = search::without_protected_lines(&result.text(), root, &places, &rules) {
            result.set_text(text);
        }
    }
}

async fn acts(effects: &Effects, places: &Places, ctx: &Context) -> Result<Vec<Act>> {
    let mut acts = Vec::new();
    for path in &effects.reads {
        acts.push(Act::Read(path.clone()));
    }
    for path in &effects.writes {
        acts.push(Act::Write(path.clone()));
        // A tool that reads the file first edits it. Any other may replace it.
        if !effects.reads.contains(path) {
            acts.push(Act::Discard(path.clone()));
        }
    }
    for command in &effects.runs {
        let script = Script::parse(command, ctx.environment())?;
        acts.extend(commands::acts(script, places).await);
    }
    Ok(acts)
}

async fn ask(
    call: &ToolCall,
    effects: &Effects,
    concerns: Vec<Concern>,
    rules: &Rules,
    ctx: &Context,
) -> Result<Verdict> {
    let mut subjects = Vec::new();
    let mut reasons = Vec::new();
    for concern in concerns {
        subjects.push(concern.subject);
        reasons.push(concern.reason);
    }
    let reasons = reasons.join("\n");
    if !ctx.has_ui() {
        let advice = format!(
            "To allow it, the user adds {} to `guard.allow` in settings.json.",
            json!(subjects)
        );
        ctx.ui()
            .warn(format!("the guard blocked a call. {reasons} {advice}"));
        return Ok(Verdict::block(format!(
            "Blocked, because nobody is there to ask. {reasons}\n{advice}"
        )));
    }
    let mut question = format!("Allow this?\n{reasons}");
    for command in &effects.runs {
        question += &format!("\n\n$ {command}");
    }
    let permission = Permission::new(question, "No")
        .choice("Yes, this once", Grant::Once)
        .choice("Yes, always in this project", Grant::Always)
        .choice("No, and say why", Grant::Nothing)
        .for_call(&call.tool_call_id);
    let mut refusal = format!("The user did not allow it. {reasons}");
    // The answer is the position of the choice above, where the refusal is 0.
    match ctx.ui().permission(permission).await {
        1 => return Ok(Verdict::Allow),
        2 => {
            rules.remember(subjects)?;
            return Ok(Verdict::Allow);
        }
        3 => {
            let reason = ctx
                .ui()
                .input("Why not?", "What the model should know, or do instead")
                .await
                .unwrap_or_default();
            if !reason.trim().is_empty() {
                refusal += &format!("\nThe user says: {}", reason.trim());
            }
        }
        _ => {}
    }
    Ok(Verdict::block(refusal))
}
