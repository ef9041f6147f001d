//! How a sandbox changes what the guard asks.

use std::path::Path;

use super::places::{Judgement, Target};
use crate::confinement::{self, Access, Confinement};
use crate::shell::{Script, UNKNOWN, is_descriptor};

/// What would do an act.
#[derive(Clone, Copy, PartialEq)]
pub enum Actor {
    /// The user's yes makes an exception for its path.
    FileTool,
    /// A command in the sandbox. A yes would change nothing for it.
    Command,
    Unconfined,
}

/// Drops the questions that the sandbox answers, and adds one where it would stop a file tool.
pub fn adjust(judgement: &mut Judgement, actor: Actor, sandbox: &dyn Confinement) {
    match (&judgement.target, actor) {
        (_, Actor::Unconfined) | (Target::Other, _) => {}
        (Target::Read(path), Actor::Command) => {
            if sandbox.hides(path) {
                judgement.concern = None;
            }
        }
        (Target::Read(path), Actor::FileTool) => {
            if sandbox.access(path) == Access::None {
                ask_for_exception(judgement, "reads", &path.clone(), sandbox);
            }
        }
        (Target::Written(path), _) => {
            let is_writable = sandbox.access(path) == Access::Write;
            // No snapshot holds git's own files, so the sandbox's yes is not enough for them.
            let is_gits = path.iter().any(|part| part.eq_ignore_ascii_case(".git"));
            if is_writable && is_gits {
                return;
            }
            if is_writable || actor == Actor::Command {
                judgement.concern = None;
            } else {
                ask_for_exception(judgement, "changes", &path.clone(), sandbox);
            }
        }
    }
}

fn ask_for_exception(
    judgement: &mut Judgement,
    verb: &str,
    path: &Path,
    sandbox: &dyn Confinement,
) {
    if sandbox.is_locked() {
        judgement.concern = None;
    } else if judgement.concern.is_none() {
        judgement.concern = Some(format!(
            "It {verb} {}, which the sandbox protects.",
            path.display()
        ));
    }
}

/// What rules have to allow for a script to run outside: `outside:COMMAND` for each of its commands.
/// Where the commands do not tell all, as in `PATH=. git push`, it is the script as a whole.
pub fn subjects_outside(source: &str, script: &Script) -> Vec<String> {
    let mut subjects = Vec::new();
    let redirects = script
        .writes
        .iter()
        .any(|path| path != "/dev/null" && !is_descriptor(path));
    let mut is_plain = !script.has_errors
        && !script.sets_variables
        && !redirects
        && script.reads.is_empty()
        && !source.contains("<<");
    for command in &script.commands {
        let subject = format!("outside:{command}");
        is_plain &= command.starters == [command.program.as_str()] && !subject.contains(UNKNOWN);
        subjects.push(subject);
    }
    if is_plain {
        return subjects;
    }
    let lines: Vec<_> = source
        .lines()
        .filter(|line| line.trim() != confinement::REQUEST)
        .collect();
    vec![format!("outside:sh -c {}", lines.join("\n").trim())]
}
