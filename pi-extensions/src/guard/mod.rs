//! Asks about what neither the sandbox nor undo covers: destructive commands, credential files, and
//! each exception from the sandbox. Without a sandbox it also asks before writes outside the
//! project. It reads command lines, so it catches only accidents.

mod commands;
mod files;
mod find;
mod findings;
mod git;
mod listings;
mod losses;
mod memory;
mod places;
mod removals;
mod removed;
mod rules;
mod sandboxed;
mod search;
mod system;

use std::path::PathBuf;

use pi::Effects;
use pi::prelude::*;
use pi::ui::{Grant, Permission};

use self::findings::{Concern, Findings};
use self::losses::Losses;
use self::memory::Memory;
use self::places::Places;
use self::rules::Rules;
use self::sandboxed::Actor;
use crate::confinement;
use crate::shell::Script;

pi::extension!("guard");

/// What is destructive about a command, worded to follow the command in a sentence.
type Harm = &'static str;

/// One thing that a call would do.
enum Act {
    Run(String, Option<String>),
    Write(PathBuf),
    /// Changes the mode or the owner, which the sandbox does not stop.
    ChangeMode(PathBuf),
    /// Replaces or removes whatever is in a file now. Appending to a file and editing it do not.
    Discard(PathBuf),
    Read(PathBuf),
}

#[pi::on("tool_call")]
async fn gate(
    call: &ToolCall,
    rules: Rules,
    memory: Shared<Memory>,
    ctx: Context,
) -> Result<Verdict> {
    memory.note_call();
    let Some(effects) = ctx.effects(&call.tool_name, &call.input)? else {
        return Ok(Verdict::Allow);
    };
    let sandbox = confinement::find(&ctx)?;
    let mut findings = Findings::default();
    let mut commands_run_as = Actor::Unconfined;
    if let Some(sandbox) = &sandbox
        && !effects.runs.is_empty()
        && effects.in_environment
        && sandbox.confines_commands(&ctx)
    {
        commands_run_as = Actor::Command;
    }
    let places = Places::of(&ctx);

    let mut acts = Vec::new();
    // Even without questions, a rule can make an exception from the sandbox.
    if rules.has_effect() || sandbox.is_some() {
        acts.extend(
            file_acts(&effects)
                .into_iter()
                .map(|act| (act, Actor::FileTool)),
        );
    }
    for command in &effects.runs {
        let wants_out = command.contains(confinement::REQUEST)
            && sandbox
                .as_ref()
                .is_some_and(|sandbox| sandbox.is_enforced());
        if !wants_out && !rules.has_effect() {
            continue;
        }
        let script = Script::parse(command, ctx.environment())?;
        let mut actor = commands_run_as;
        if wants_out {
            if sandbox.as_ref().is_some_and(|sandbox| sandbox.is_locked()) {
                return Ok(Verdict::block(
                    "This distribution runs no command outside its sandbox.",
                ));
            }
            if let Some(refusal) = findings.add_request(command, &script, &rules)? {
                return Ok(refusal);
            }
            actor = Actor::Unconfined;
        }
        let mut losses = Losses::new(&places, &memory, &ctx);
        acts.extend(
            commands::acts(script, &places, &mut losses)
                .await
                .into_iter()
                .map(|act| (act, actor)),
        );
    }
    for (act, actor) in acts {
        if let Act::Write(path) = &act {
            memory.note_write(path, places.files());
        }
        let Some(mut judgement) = places.judge(act)? else {
            continue;
        };
        if let Some(sandbox) = &sandbox {
            sandboxed::adjust(&mut judgement, actor, &**sandbox);
        }
        if let Some(refusal) = findings.add(judgement, actor, &rules)? {
            return Ok(refusal);
        }
    }

    if !findings.concerns.is_empty() {
        let verdict = ask(call, &effects, findings.concerns, &rules, &ctx).await?;
        if verdict != Verdict::Allow {
            return Ok(verdict);
        }
    }
    for file in findings.revealed {
        ctx.secrets().reveal_file(&file);
    }
    if let Some(sandbox) = sandbox {
        for exception in findings.exceptions {
            sandbox.allow(&call.tool_call_id, exception, &ctx)?;
        }
    }
    Ok(Verdict::Allow)
}

#[pi::on("agent_settled")]
async fn after_run(_: &AgentSettled, memory: Shared<Memory>, ctx: Context) {
    if ctx.parent().is_none() {
        memory.note_end_of_run(&*ctx.environment().files);
    }
}

/// Reading the rules checks them. It takes the event by `&mut`, so that a mistake in them stops the
/// run.
#[pi::on("before_agent_start")]
fn check_rules(_: &mut BeforeAgentStart, _config: Settings<rules::Config>) {}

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

fn file_acts(effects: &Effects) -> Vec<Act> {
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
    acts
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
    reasons.dedup();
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
