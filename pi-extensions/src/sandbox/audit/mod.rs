//! Compares the protected paths that the kernel cannot protect: those that do not exist yet, git's
//! settings, what is nested in the project, and without namespaces all within a writable folder.
//!
//! A changed version is set aside and never destroyed, because it may be the user's own.

mod alibi;
mod comparison;
mod copies;
mod file;
mod findings;
mod git_settings;
mod paths;
mod periods;
mod pi_folders;
mod repositories;
mod search;
mod shelf;
mod stat;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use self::alibi::Alibi;
pub use self::comparison::Comparison;
pub use self::copies::Copies;
use self::file::File;
pub use self::findings::Findings;
use self::paths::ProtectedPath;
pub use self::periods::Moment;
use self::periods::Periods;
use self::pi_folders::PiFolders;
use self::repositories::Repositories;
use self::search::QUICK_ENTRIES;
pub use self::search::{Listings, MAX_ENTRIES, Nested};
pub use self::shelf::Shelf;
use self::stat::FolderId;
use super::kernel::Kernel;
use super::layout::Layout;
use super::policy::Policy;

/// The comparisons of one project. Commands that overlap are compared with the same state, or one's
/// change would be the other's starting point.
#[derive(Serialize, Deserialize)]
pub struct Audit {
    layout: Arc<Layout>,
    project_id: Option<FolderId>,
    paths: Vec<ProtectedPath>,
    repositories: Repositories,
    pi_folders: PiFolders,
    /// Those since the last full search.
    periods: Periods,
    /// When the last recording or comparison began.
    #[serde(skip)]
    last_look: Option<SystemTime>,
}

impl Audit {
    /// It needs a full search before its first command.
    pub fn new(layout: Arc<Layout>) -> Self {
        Self {
            layout,
            project_id: None,
            paths: Vec::new(),
            repositories: Repositories::default(),
            pi_folders: PiFolders::default(),
            periods: Periods::default(),
            last_look: None,
        }
    }

    /// Records the state before a command, unless others are running. It may first have to undo
    /// something of an earlier command's.
    pub fn record(
        &mut self,
        layout: &Arc<Layout>,
        policy: &Policy,
        kernel: Kernel,
        comparison: &mut Comparison,
    ) {
        if self.periods.is_open() {
            // This command may reach what the running ones cannot.
            ProtectedPath::record_missing(&mut self.paths, layout, policy, kernel);
            return;
        }
        self.layout = layout.clone();
        self.project_id = FolderId::of(&layout.project);
        self.last_look = Some(SystemTime::now());
        self.search_quickly(Moment::BeforeCommands, comparison);
        self.paths.clear();
        ProtectedPath::record_missing(&mut self.paths, layout, policy, kernel);
        self.repositories.record_all(layout, policy, kernel);
    }

    /// What changes from now on may be a command's.
    pub fn begin(&mut self) {
        self.periods.open();
    }

    /// What changes from now on is the user's.
    pub fn end(&mut self) {
        self.periods.close();
    }

    pub fn undo_changes(&mut self, comparison: &mut Comparison) {
        if !self.periods.is_open() {
            return;
        }
        comparison.last_look = self.last_look.replace(SystemTime::now());
        for path in &mut self.paths {
            path.undo_changes(&self.layout, comparison);
        }
        self.repositories.undo_changes(&self.layout, comparison);
        self.search_quickly(Moment::AfterCommands, comparison);
    }

    /// Most repositories are near the top. A command that makes one there is told at once.
    fn search_quickly(&mut self, moment: Moment, comparison: &mut Comparison) {
        let nested = Nested::find(&self.layout, QUICK_ENTRIES, &mut Listings::default());
        let alibi = comparison.alibi;
        let may_be_commands = |path: &Path| self.periods.may_explain(path, moment, alibi());
        self.repositories.add(
            &nested.repositories,
            &self.layout,
            may_be_commands,
            comparison,
        );
    }

    /// Takes the changes to `paths` for the user's.
    pub fn accept(&mut self, paths: &[PathBuf]) {
        for protected in &mut self.paths {
            protected.accept(paths, &self.layout);
        }
        self.repositories.accept(paths, &self.layout);
        self.pi_folders.accept(paths, &self.layout);
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Whether commands have run since the last full search.
    pub fn has_unsearched_commands(&self) -> bool {
        !self.periods.is_empty()
    }

    /// Whether the folder at the project's path is still the one that was recorded.
    pub fn is_of_present_project(&self) -> bool {
        self.project_id == FolderId::of(&self.layout.project)
    }

    /// Adds the recorded files that may have to be put back.
    pub fn add_files_at_risk<'a>(&'a self, files: &mut Vec<&'a File>) {
        let paths = self.paths.iter().filter_map(ProtectedPath::at_risk);
        for node in self.repositories.hooks().chain(paths) {
            node.add_files(files);
        }
    }

    /// Takes in what a full search has found.
    pub fn apply_search(&mut self, nested: &Nested, moment: Moment, comparison: &mut Comparison) {
        let alibi = comparison.alibi;
        let may_be_commands = |path: &Path| self.periods.may_explain(path, moment, alibi());
        let distrusted = self
            .pi_folders
            .check(&nested.pi_folders, &self.layout, may_be_commands);
        self.repositories.add(
            &nested.repositories,
            &self.layout,
            may_be_commands,
            comparison,
        );
        // Taking back trust writes `trust.json`, which may be among the protected paths.
        let written = distrusted.paths();
        for protected in &mut self.paths {
            protected.accept(&written, &self.layout);
        }
        comparison.findings.add(distrusted);

        self.periods.forget_before(nested.searched_at);
        let has_seen_all = moment == Moment::BeforeCommands && !nested.is_cut_short;
        self.periods
            .set_searched_at(has_seen_all.then_some(nested.searched_at));
    }
}
