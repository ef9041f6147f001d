//! What the guard has found in one call, once the user's rules have been applied.

use std::path::PathBuf;

use pi::prelude::*;

use super::places::{Judgement, Target};
use super::rules::{Rules, Ruling};
use super::sandboxed::{self, Actor};
use crate::confinement::{self, Access, Exception};
use crate::shell::Script;

/// Something to ask the user about.
pub struct Concern {
    /// What a rule or an "always" would have to match.
    pub subject: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Findings {
    pub concerns: Vec<Concern>,
    /// The credential files that the model may read if the call is allowed.
    pub revealed: Vec<PathBuf>,
    /// What the sandbox is to let through if the call is allowed.
    pub exceptions: Vec<Exception>,
}

impl Findings {
    /// Returns the refusal, if a rule forbids it.
    pub fn add(
        &mut self,
        judgement: Judgement,
        actor: Actor,
        rules: &Rules,
    ) -> Result<Option<Verdict>> {
        let is_allowed = match rules.ruling(&judgement.subject) {
            Ruling::Deny(rule) => return Ok(Some(forbidden(rule))),
            Ruling::Allow => true,
            Ruling::None if !rules.asks() => return Ok(None),
            Ruling::None => false,
        };
        let Some(reason) = judgement.concern else {
            return Ok(None);
        };
        if !is_allowed {
            self.add_concern(judgement.subject, reason, rules)?;
        }
        match judgement.target {
            Target::Read(path) => {
                self.revealed.push(path.clone());
                if actor == Actor::FileTool {
                    self.exceptions.push(Exception::Path(path, Access::Read));
                }
            }
            Target::Written(path) if actor == Actor::FileTool => {
                self.exceptions.push(Exception::Path(path, Access::Write))
            }
            _ => {}
        }
        Ok(None)
    }

    /// Adds the wish to run `command` outside the sandbox. That is asked about even where the
    /// guard's other questions are off.
    pub fn add_request(
        &mut self,
        command: &str,
        script: &Script,
        rules: &Rules,
    ) -> Result<Option<Verdict>> {
        let subjects = sandboxed::subjects_outside(command, script);
        if subjects.is_empty() {
            let reason = format!(
                "All of this is a comment. Put the command on the line after `{}`.",
                confinement::REQUEST
            );
            return Ok(Some(Verdict::block(reason)));
        }
        for part in &script.commands {
            if let Ruling::Deny(rule) = rules.ruling(&format!("outside:{part}")) {
                return Ok(Some(forbidden(rule)));
            }
        }
        for subject in subjects {
            match rules.ruling(&subject) {
                Ruling::Deny(rule) => return Ok(Some(forbidden(rule))),
                Ruling::Allow => {}
                Ruling::None => self.add_concern(
                    subject,
                    "It runs outside the sandbox, with all of your rights.".into(),
                    rules,
                )?,
            }
        }
        self.exceptions.push(Exception::Outside(command.into()));
        Ok(None)
    }

    fn add_concern(&mut self, subject: String, reason: String, rules: &Rules) -> Result<()> {
        let is_listed = self.concerns.iter().any(|listed| listed.subject == subject);
        if !is_listed && !rules.is_remembered(&subject)? {
            self.concerns.push(Concern { subject, reason });
        }
        Ok(())
    }
}

fn forbidden(rule: &str) -> Verdict {
    Verdict::block(format!("The user's rule `{rule}` forbids this."))
}
