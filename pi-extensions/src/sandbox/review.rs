//! Tells the user of the changes that an audit has set aside, and lets them keep those.

use pi::prelude::*;
use pi::ui::{Grant, Permission};

use super::audit::Findings;
use super::supervisor::Supervisor;

/// The answers, by their place in the dialog.
const KEEP: usize = 1;
const END_LEFTOVERS: usize = 2;

/// Hands the findings back if the question is abandoned, as at the end of a session.
struct Unanswered<'a> {
    supervisor: &'a Supervisor,
    findings: Findings,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.supervisor
            .return_unreported(std::mem::take(&mut self.findings));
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
    let question = format!(
        "Keep these changes?\n{cause} They are undone for now.\n\n{}",
        findings.names().join("\n")
    );
    let mut permission = Permission::new(question, "No").choice("Yes, keep them", Grant::Once);
    if programs.is_some() {
        permission = permission.choice("No, and end what was left running", Grant::Nothing);
    }

    let mut unanswered = Unanswered {
        supervisor,
        findings,
    };
    let answer = ctx.ui().permission(permission).await;
    let findings = std::mem::take(&mut unanswered.findings);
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
