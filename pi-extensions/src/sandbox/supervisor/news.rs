//! What the user has yet to hear of, or to answer.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use crate::sandbox::audit::Findings;
use crate::sandbox::journal::Report;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct QuestionId(u64);

/// How a question has ended.
#[derive(Clone, Copy)]
pub enum Ending {
    Answered,
    /// It was dismissed, or the terminal has closed. The next start asks again.
    Postponed,
    /// Its task has ended, as with a session. It is asked again as soon as possible.
    Abandoned,
}

#[derive(Default)]
pub struct News {
    /// The latest one that had a command. If the program is killed, its next session is told.
    pub project: PathBuf,
    pub unreported: Findings,
    /// What the open dialogs are about.
    questions: BTreeMap<QuestionId, Findings>,
    next_question: QuestionId,
    postponed: Findings,
    /// The failures that the user has heard of. Each comparison meets them again, until no process is
    /// left.
    reported_failures: HashSet<String>,
}

impl News {
    pub fn take(&mut self, has_processes: bool) -> Findings {
        let mut findings = std::mem::take(&mut self.unreported);
        findings
            .failures
            .retain(|failure| self.reported_failures.insert(failure.clone()));
        if !has_processes {
            self.reported_failures.clear();
        }
        findings
    }

    pub fn begin_question(&mut self, findings: &Findings) -> QuestionId {
        let id = self.next_question;
        self.next_question.0 += 1;
        self.questions.insert(id, findings.without_problems());
        id
    }

    pub fn end_question(&mut self, id: QuestionId, ending: Ending) {
        let Some(findings) = self.questions.remove(&id) else {
            return;
        };
        match ending {
            Ending::Answered => {}
            Ending::Postponed => self.postponed.add(findings),
            Ending::Abandoned => {
                let later = std::mem::replace(&mut self.unreported, findings);
                self.unreported.add(later);
            }
        }
    }

    pub fn report(&self) -> Report {
        let mut findings = self.postponed.clone();
        for part in self.questions.values().chain([&self.unreported]) {
            findings.add(part.clone());
        }
        Report {
            project: self.project.clone(),
            findings,
        }
    }
}
