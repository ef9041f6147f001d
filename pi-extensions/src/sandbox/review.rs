//! Tells the user of the changes that an audit has set aside, and lets them keep those.

use pi::prelude::*;
use pi::ui::{Grant, Permission};

use super::audit::Findings;
use super::supervisor::{QuestionId, Supervisor};

/// The answers, by their place in the dialog.
const KEEP: usize = 1;
const END_LEFTOVERS: usize = 2;

/// A question may be abandoned, as at the end of a session.
struct Question<'a> {
    supervisor: &'a Supervisor,
    id: QuestionId,
    is_answered: bool,
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.supervisor.end_question(self.id, self.is_answered);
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
        is_answered: false,
    };
    let answer = ctx.ui().permission(permission).await;
    question.is_answered = true;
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

pub fn report(supervisor: &Supervisor, ctx: &Context) {
    for warning in supervisor.take_unreported().report() {
        ctx.ui().warn(warning);
    }
}
