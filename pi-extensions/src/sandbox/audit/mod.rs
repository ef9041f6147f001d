//! Compares the protected paths that the kernel cannot protect: those that do not exist yet, git's
//! settings, what is nested in the project, and without namespaces all within a writable folder.
//!
//! A changed version is set aside and never destroyed, because it may be the user's own.

mod findings;
mod git_settings;
mod paths;
mod periods;
mod pi_folders;
mod repositories;
mod search;
mod shelf;
mod tree;

use std::path::Path;
use std::sync::Arc;

pub use self::findings::Findings;
use self::paths::ProtectedPath;
pub use self::periods::Moment;
use self::periods::Periods;
use self::pi_folders::PiFolders;
use self::repositories::Repositories;
use self::search::QUICK_ENTRIES;
pub use self::search::{MAX_ENTRIES, Nested};
use self::shelf::Shelf;
use super::kernel::Kernel;
use super::policy::{Layout, Policy};

/// The comparisons of one project. Commands that overlap are compared with the same state, or one's
/// change would be the other's starting point.
pub struct Audit {
    layout: Arc<Layout>,
    paths: Vec<ProtectedPath>,
    repositories: Repositories,
    pi_folders: PiFolders,
    /// Those since the last full search.
    periods: Periods,
}

impl Audit {
    /// `nested` is what a full search has found before any command ran.
    pub fn new(layout: Arc<Layout>, nested: &Nested) -> Self {
        let mut audit = Self {
            layout,
            paths: Vec::new(),
            repositories: Repositories::default(),
            pi_folders: PiFolders::default(),
            periods: Periods::default(),
        };
        audit.apply_search(nested, Moment::BeforeCommands);
        audit
    }

    /// Records the state before a command, unless others are running. It may first have to undo
    /// something of an earlier command's.
    pub fn begin(&mut self, layout: &Arc<Layout>, policy: &Policy, kernel: Kernel) -> Findings {
        let mut findings = Findings::default();
        if self.periods.is_open() {
            return findings;
        }
        self.layout = layout.clone();
        self.search_quickly(Moment::BeforeCommands, &mut findings);
        self.paths = ProtectedPath::record_all(layout, policy, kernel);
        self.repositories.record_all(layout);
        self.periods.open();
        findings
    }

    /// What changes from now on is the user's.
    pub fn end(&mut self) {
        self.periods.close();
    }

    pub fn undo_changes(&mut self) -> Findings {
        let mut findings = Findings::default();
        if !self.periods.is_open() {
            return findings;
        }
        let shelf = Shelf::new(self.layout.agent_dir.as_deref());
        for path in &mut self.paths {
            path.undo_changes(&shelf, &mut findings);
        }
        self.repositories.undo_changes(&self.layout, &mut findings);
        self.search_quickly(Moment::AfterCommands, &mut findings);
        findings
    }

    /// Most repositories are near the top. A command that makes one there is told at once.
    fn search_quickly(&mut self, moment: Moment, findings: &mut Findings) {
        let found = Nested::find(&self.layout, QUICK_ENTRIES).repositories;
        let may_be_commands = |path: &Path| self.periods.may_explain(path, moment);
        self.repositories
            .add(&found, &self.layout, may_be_commands, findings);
    }

    /// Takes a change to `path` for the user's.
    pub fn accept(&mut self, path: &Path) {
        for protected in &mut self.paths {
            protected.accept(path);
        }
        self.repositories.accept(path, &self.layout);
        self.pi_folders.accept(path, &self.layout);
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Whether commands have run since the last full search.
    pub fn has_unsearched_commands(&self) -> bool {
        !self.periods.is_empty()
    }

    /// Takes in what a full search has found.
    pub fn apply_search(&mut self, nested: &Nested, moment: Moment) -> Findings {
        let may_be_commands = |path: &Path| self.periods.may_explain(path, moment);
        let mut findings = self
            .pi_folders
            .check(&nested.pi_folders, &self.layout, may_be_commands);
        self.repositories.add(
            &nested.repositories,
            &self.layout,
            may_be_commands,
            &mut findings,
        );
        // Taking back trust writes `trust.json`, which may be among the protected paths.
        for change in &findings.undone {
            for protected in &mut self.paths {
                protected.accept(&change.path());
            }
        }

        self.periods.forget_before(nested.searched_at);
        let has_seen_all = moment == Moment::BeforeCommands && !nested.is_cut_short;
        self.periods
            .set_searched_at(has_seen_all.then_some(nested.searched_at));
        findings
    }
}
