//! Tells the user of the changes that an audit has set aside, and lets them keep those.

use pi::prelude::*;
use pi::ui::{Grant, Permission};

use super::audit::Findings;
use super::journal;
use super::supervisor::{Ending, QuestionId, Supervisor};

/// The answers, by their place in the dialog.
const KEEP: usize = 1;
const END_LEFTOVERS: usize = 2;

/// A question may be abandoned, as at the end of a session.
struct Question<'a> {
    supervisor: &'a Supervisor,
    id: QuestionId,
    ending: Ending,
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.supervisor.end_question(self.id, self.ending);
    }
}

/// Returns whether the user has put the changes back. `can_keep` is false under a locked policy.
pub async fn ask(supervisor: &Shared<Supervisor>, can_keep: bool, ctx: &Context) -> bool {
    if !ctx.has_ui() || !can_keep {
        report(supervisor, ctx);
        return false;
    }
    let findings = supervisor.take_unreported();
    for problem in findings.problems() {
        ctx.ui().warn(problem);
    }
    if findings.undone.is_empty() {
        return false;
    }

    let programs = supervisor.leftovers();
    let cause = match &programs {
        Some(programs) => format!(
            "They affect what runs outside the sandbox, and may come from what a command left running: {programs}."
        ),
        None => {
            "They affect what runs outside the sandbox, and were made while a command ran.".into()
        }
    };
    let text = format!(
        "Keep these changes?\n{cause} They are undone for now.\n\n{}",
        findings.names().join("\n")
    );
    let mut permission = Permission::new(text, "No").choice("Yes, keep them", Grant::Once);
    if programs.is_some() {
        permission = permission.choice("No, and end what was left running", Grant::Nothing);
    }

    let mut question = Question {
        supervisor,
        id: supervisor.begin_question(&findings),
        ending: Ending::Abandoned,
    };
    let Some(answer) = ctx.ui().try_permission(permission).await else {
        question.ending = Ending::Postponed;
        ctx.ui().warn(format!(
            "these changes stay undone, and the next start asks again: {}",
            findings.names().join("; ")
        ));
        return false;
    };
    question.ending = Ending::Answered;
    match answer {
        KEEP => {
            let errors = supervisor.change_with_consent(&findings.paths(), || put_back(&findings));
            for error in errors {
                ctx.ui().error(error);
            }
            return true;
        }
        END_LEFTOVERS => {
            let own = supervisor.clone();
            // This fails only if the runtime is shutting down, which ends them too.
            let _ = pi::tokio::task::spawn_blocking(move || own.end_leftovers()).await;
            report(supervisor, ctx);
        }
        _ => {}
    }
    false
}

/// Returns what has gone wrong.
fn put_back(findings: &Findings) -> Vec<String> {
    let mut errors = Vec::new();
    for change in &findings.undone {
        if let Err(error) = change.put_back() {
            errors.push(format!("cannot put back {change}: {error:#}"));
        }
    }
    errors
}

/// Has the next session in the project ask what this one could not.
pub fn postpone(supervisor: &Supervisor, ctx: &Context) -> Result<()> {
    let mut report = supervisor.unanswered();
    report.findings = report.findings.without_problems();
    if let Some(agent_dir) = ctx.config().agent_dir()
        && !report.findings.is_empty()
    {
        journal::leave_report(agent_dir, &report)?;
    }
    Ok(())
}

pub fn report(supervisor: &Supervisor, ctx: &Context) {
    for warning in supervisor.take_unreported().report() {
        ctx.ui().warn(warning);
    }
}
