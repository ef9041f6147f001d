//! What the supervisor keeps under one lock: the commands, the audits, and their record on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use pi::prelude::*;
use pi::process::{Activity, Descendants};

use super::news::News;
use crate::sandbox::audit::{Alibi, Audit, Comparison, Findings, Moment, Nested};
use crate::sandbox::journal::Journal;
use crate::sandbox::kernel::Kernel;
use crate::sandbox::layout::Layout;
use crate::sandbox::policy::Policy;
use crate::sandbox::witness::Witness;

/// By the project's folder.
type Audits = BTreeMap<PathBuf, Audit>;

#[derive(Default)]
pub struct State {
    /// The commands that may have a process left.
    pub commands: Vec<Followed>,
    pub news: News,
    agent_dir: Option<PathBuf>,
    id: uuid::Uuid,
    audits: Audits,
    /// It is made with the first command.
    pub journal: Option<Journal>,
    /// It is there once background processes have had a comparison to themselves.
    witness: Option<Witness>,
    has_warned_of_journal: bool,
}

pub struct Followed {
    /// The project that it can write, which is none in plan mode.
    pub project: Option<PathBuf>,
    pub processes: Descendants,
    pub ticket: Weak<()>,
    /// Whether it was started in this turn. One that is still running in the next is a job.
    pub is_of_this_turn: bool,
}

impl Followed {
    pub fn has_finished(&self) -> bool {
        self.ticket.strong_count() == 0
    }
}

impl State {
    pub fn new(agent_dir: Option<&Path>) -> Self {
        Self {
            agent_dir: agent_dir.map(Into::into),
            id: uuid::Uuid::new_v4(),
            ..Self::default()
        }
    }

    /// Prepares for a command that can write.
    pub fn begin_command(&mut self, layout: &Arc<Layout>, policy: &Policy, kernel: Kernel) {
        // What the user has just changed must not be blamed on this command.
        if self.witness.is_some() {
            self.compare();
            self.witness = None;
        }
        self.news.project.clone_from(&layout.project);
        self.record(layout, policy, kernel);
        if let Some(audit) = self.audits.get_mut(&layout.project) {
            audit.begin();
        }
        self.save();
    }

    pub fn record(&mut self, layout: &Arc<Layout>, policy: &Policy, kernel: Kernel) {
        self.with_comparison(true, |audits, comparison| {
            audit_of(layout, audits).record(layout, policy, kernel, comparison);
        });
    }

    /// Undoes what has changed, and lets go of the commands that have no process left.
    pub fn compare(&mut self) -> Findings {
        // This comes first, so that a write just before a process ends is still seen.
        self.forget_ended();
        let findings = self.with_comparison(true, |audits, comparison| {
            for audit in audits.values_mut() {
                audit.undo_changes(comparison);
            }
        });
        self.end_idle_audits();
        self.save_if_begun();
        findings
    }

    pub fn compare_between_commands(&mut self) {
        if self.commands.is_empty() {
            return;
        }
        match &self.journal {
            Some(journal) if journal.exists() => journal.touch(),
            Some(_) => self.save(),
            None => {}
        }
        let is_awaited = |command: &Followed| command.is_of_this_turn && !command.has_finished();
        if self.commands.iter().any(is_awaited) {
            return;
        }
        // It looks first, so that it accounts for any change that this comparison is too early for.
        let witness = Witness::new(activities(&self.commands), self.witness.as_ref());
        self.compare();
        let has_writers = self
            .commands
            .iter()
            .any(|command| command.project.is_some());
        self.witness = has_writers.then_some(witness);
    }

    /// Their audit stays open until the next comparison.
    pub fn forget_ended(&mut self) {
        self.commands
            .retain_mut(|command| command.processes.any_alive());
    }

    fn end_idle_audits(&mut self) {
        for (project, audit) in &mut self.audits {
            let is_in_project = |command: &Followed| command.project.as_ref() == Some(project);
            if !self.commands.iter().any(is_in_project) {
                audit.end();
            }
        }
    }

    /// Those of the projects in which commands have run since the last full search.
    pub fn layouts_to_search(&self) -> Vec<Arc<Layout>> {
        let mut layouts = Vec::new();
        for audit in self.audits.values() {
            if audit.has_unsearched_commands() {
                layouts.push(audit.layout().clone());
            }
        }
        layouts
    }

    pub fn apply_search(&mut self, layout: &Arc<Layout>, nested: &Nested, moment: Moment) {
        self.with_comparison(false, |audits, comparison| {
            audit_of(layout, audits).apply_search(nested, moment, comparison);
        });
        self.save_if_begun();
    }

    /// Takes the changes to `paths` for the user's.
    pub fn accept(&mut self, paths: &[PathBuf]) {
        for audit in self.audits.values_mut() {
            audit.accept(paths);
        }
        self.save_if_begun();
    }

    /// `is_recent` says whether what it finds has changed since the last comparison. What a full
    /// search finds may be older.
    fn with_comparison(
        &mut self,
        is_recent: bool,
        work: impl FnOnce(&mut Audits, &mut Comparison),
    ) -> Findings {
        let alibi = || {
            let Some(witness) = &self.witness else {
                return Alibi::default();
            };
            let mut alibi = witness.alibi(&activities(&self.commands));
            alibi.has_slept &= is_recent;
            alibi
        };
        let copies = self.journal.as_ref().map(Journal::copies);
        let mut comparison = Comparison::new(self.agent_dir.as_deref(), copies, &alibi);
        comparison.agent = self.id.as_u128();
        work(&mut self.audits, &mut comparison);
        let findings = comparison.findings;
        self.news.unreported.add(findings.clone());
        findings
    }

    pub fn save_if_begun(&mut self) {
        if self.journal.is_some() {
            self.save();
        }
    }

    /// Commands still run where there can be no journal, as with an agent folder that is read-only.
    pub fn save(&mut self) {
        if let Err(error) = self.try_to_save()
            && !self.has_warned_of_journal
        {
            self.has_warned_of_journal = true;
            self.news.unreported.warnings.push(format!(
                "the sandbox cannot keep its journal in the agent folder, and so cannot undo a command's changes if the agent is killed: {error:#}"
            ));
        }
    }

    fn try_to_save(&mut self) -> Result<()> {
        let journal = match self.journal.take() {
            Some(journal) if journal.exists() => journal,
            _ => Journal::create(self.agent_dir.as_deref())?,
        };
        let journal = self.journal.insert(journal);
        let audits: Vec<_> = self.audits.values().collect();
        self.news
            .unreported
            .warnings
            .extend(journal.copy_files(&audits));
        journal.save(audits, self.news.report())
    }
}

fn audit_of<'a>(layout: &Arc<Layout>, audits: &'a mut Audits) -> &'a mut Audit {
    let audit = audits.entry(layout.project.clone());
    audit.or_insert_with(|| Audit::new(layout.clone()))
}

/// That of each command that can write.
fn activities(commands: &[Followed]) -> Vec<Activity> {
    let writers = commands.iter().filter(|command| command.project.is_some());
    writers
        .map(|command| command.processes.activity())
        .collect()
}
