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
    warn_of_failures(&findings, ctx);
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
            for change in &findings.undone {
                if let Err(error) =
                    supervisor.change_with_consent(&change.path(), || change.put_back())
                {
                    ctx.ui()
                        .error(format!("cannot put back {change}: {error:#}"));
                }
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

pub fn report(supervisor: &Supervisor, ctx: &Context) {
    let findings = supervisor.take_unreported();
    warn_of_failures(&findings, ctx);
    for change in findings.undone {
        ctx.ui().warn(format!(
            "the sandbox has undone a command's change to {change}"
        ));
    }
}

fn warn_of_failures(findings: &Findings, ctx: &Context) {
    for failure in &findings.failures {
        ctx.ui().warn(format!(
            "the sandbox could not undo a command's change to {failure}"
        ));
    }
}
