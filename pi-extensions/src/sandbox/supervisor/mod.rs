//! Follows each sandboxed command until the last of its processes has ended, and has the protected
//! paths compared for that long.
//!
//! Nobody would compare them once the program has ended, so those processes end with it.

mod news;
mod state;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pi::prelude::*;
use pi::process::Running;
use pi::tokio::sync::Notify;

pub use self::news::{Ending, QuestionId};
use self::state::{Followed, State};
use super::audit::{Findings, Listings, MAX_ENTRIES, Moment, Nested};
use super::journal::{Journal, Report};
use super::kernel::Kernel;
use super::layout::Layout;
use super::policy::Policy;

/// How long the last command's helpers, such as a `tee` for its output, have to end by themselves.
const HEAD_START: Duration = Duration::from_millis(100);
const HEAD_START_POLL: Duration = Duration::from_millis(2);

/// It outlives sessions, as the processes do.
pub struct Supervisor {
    state: Mutex<State>,
    started: Notify,
    /// It is notified when there may be something to ask the user.
    pub has_news: Notify,
    /// By the project's folder. It is held through a full search, so that the searches count in
    /// their order.
    listings: Mutex<BTreeMap<PathBuf, Listings>>,
    /// The projects that have been searched before this run's commands.
    searched: Mutex<HashSet<PathBuf>>,
}

/// It is held until the command itself has ended, or has been abandoned.
pub struct Ticket(Arc<()>);

/// What is known when a command itself has ended.
pub struct Outcome {
    pub findings: Findings,
    pub has_leftovers: bool,
}

impl pi::Init for Supervisor {
    const OUTLIVES_SESSION: bool = true;

    async fn init(ctx: Context) -> Result<Self> {
        Ok(Self {
            state: Mutex::new(State::new(ctx.config().agent_dir())),
            started: Notify::new(),
            has_news: Notify::new(),
            listings: Mutex::default(),
            searched: Mutex::default(),
        })
    }
}

impl Supervisor {
    /// The user may have cloned or changed something since the last run.
    pub fn begin_run(&self) {
        self.searched.lock().clear();
    }

    pub fn has_searched(&self, project: &Path) -> bool {
        self.searched.lock().contains(project)
    }

    /// Takes note of what is in a project before a run's first command. It blocks, and returns
    /// whether the project is too large to be searched whole.
    pub fn search_before_commands(&self, layout: &Arc<Layout>) -> bool {
        let mut listings = self.listings.lock();
        if self.has_searched(&layout.project) {
            return false;
        }
        let listings = listings.entry(layout.project.clone()).or_default();
        let nested = Nested::find(layout, MAX_ENTRIES, listings);
        self.state
            .lock()
            .apply_search(layout, &nested, Moment::BeforeCommands);
        self.searched.lock().insert(layout.project.clone());
        nested.is_cut_short
    }

    /// Makes the copies that a project's first command would otherwise wait for. It blocks.
    pub fn make_copies(&self, layout: &Arc<Layout>, policy: &Policy, kernel: Kernel) {
        let mut state = self.state.lock();
        if state.journal.is_none() {
            state.record(layout, policy, kernel);
            state.save();
        }
    }

    /// Has `spawn` start a command, and follows it.
    pub fn start(
        &self,
        layout: &Arc<Layout>,
        policy: &Policy,
        kernel: Kernel,
        spawn: impl FnOnce() -> Result<Running>,
    ) -> Result<(Running, Ticket)> {
        let can_write = !policy.is_read_only;
        if can_write && !self.has_searched(&layout.project) {
            self.search_before_commands(layout);
        }
        let mut state = self.state.lock();
        if can_write {
            state.begin_command(layout, policy, kernel);
        }
        let running = spawn().inspect_err(|_| {
            state.compare();
        })?;
        let ticket = Ticket(Arc::new(()));
        state.commands.push(Followed {
            project: can_write.then(|| layout.project.clone()),
            processes: running.descendants(),
            ticket: Arc::downgrade(&ticket.0),
            is_of_this_turn: true,
        });
        self.started.notify_one();
        Ok((running, ticket))
    }

    pub fn finish(&self, ticket: Ticket) -> Outcome {
        let mut state = self.state.lock();
        let findings = state.compare();
        let own_ticket = Arc::downgrade(&ticket.0);
        let has_leftovers = state
            .commands
            .iter()
            .any(|command| command.ticket.ptr_eq(&own_ticket));
        Outcome {
            findings,
            has_leftovers,
        }
    }

    pub fn end_turn(&self) {
        for command in &mut self.state.lock().commands {
            command.is_of_this_turn = false;
        }
    }

    /// Returns once there is a command to follow.
    pub async fn wait_for_command(&self) {
        while self.state.lock().commands.is_empty() {
            self.started.notified().await;
        }
    }

    /// Undoes what has changed, unless a call is waiting for its command. That one is left to
    /// finish its work first.
    pub fn compare_between_commands(&self) {
        self.state.lock().compare_between_commands();
    }

    /// Has the journal written to the disk. Nothing waits for that, since a busy disk takes long.
    pub fn sync_journal(&self) {
        let mut state = self.state.lock();
        if let Some(file) = state.journal.as_mut().and_then(Journal::take_unsynced) {
            pi::tokio::task::spawn_blocking(move || file.sync_data());
        }
    }

    pub fn has_unsearched_commands(&self) -> bool {
        !self.state.lock().layouts_to_search().is_empty()
    }

    /// Looks for the repositories and `.pi` folders that commands have made. It reads every folder,
    /// which takes too long to do with each command.
    pub fn search_after_commands(&self) {
        let mut listings = self.listings.lock();
        let layouts = self.state.lock().layouts_to_search();
        for layout in layouts {
            // Not every file system shows a change in a folder's time, so no listing is reused.
            let mut fresh = Listings::default();
            let nested = Nested::find(&layout, MAX_ENTRIES, &mut fresh);
            listings.insert(layout.project.clone(), fresh);
            self.state
                .lock()
                .apply_search(&layout, &nested, Moment::AfterCommands);
        }
    }

    /// Makes a change to `paths` that the user has allowed, so that no command is blamed for it.
    pub fn change_with_consent<T>(&self, paths: &[PathBuf], change: impl FnOnce() -> T) -> T {
        let mut state = self.state.lock();
        // What a process has changed before must not be accepted along with it.
        state.compare();
        let result = change();
        state.accept(paths);
        result
    }

    /// Takes in what a killed agent's user has not heard of.
    pub fn add_report(&self, report: Report) {
        let mut state = self.state.lock();
        state.news.project = report.project;
        state.news.unreported.add(report.findings);
        state.save();
    }

    pub fn take_unreported(&self) -> Findings {
        let mut state = self.state.lock();
        let has_processes = !state.commands.is_empty();
        let findings = state.news.take(has_processes);
        if !findings.is_empty() {
            state.save_if_begun();
        }
        findings
    }

    /// All that the user has not answered.
    pub fn unanswered(&self) -> Report {
        self.state.lock().news.report()
    }

    /// Keeps `findings` in the journal while the user is asked about them.
    pub fn begin_question(&self, findings: &Findings) -> QuestionId {
        let mut state = self.state.lock();
        let id = state.news.begin_question(findings);
        state.save_if_begun();
        id
    }

    pub fn end_question(&self, id: QuestionId, ending: Ending) {
        let mut state = self.state.lock();
        state.news.end_question(id, ending);
        state.save_if_begun();
    }

    /// Names the programs that finished commands have left running. `None` if there are none.
    pub fn leftovers(&self) -> Option<String> {
        let mut has_leftovers = false;
        let mut programs = Vec::new();
        for command in &self.state.lock().commands {
            if command.has_finished() {
                has_leftovers = true;
                programs.extend(command.processes.names());
            }
        }
        has_leftovers.then(|| list(&programs))
    }

    /// Ends what finished commands have left running. It blocks.
    pub fn end_leftovers(&self) {
        self.end(Followed::has_finished);
    }

    /// Ends every process and compares a last time. It blocks, and returns the leftovers that it
    /// had to end.
    pub fn shut_down(&self) -> Option<String> {
        let deadline = Instant::now() + HEAD_START;
        while self.leftovers().is_some() && Instant::now() < deadline {
            std::thread::sleep(HEAD_START_POLL);
            self.state.lock().forget_ended();
        }
        let leftovers = self.leftovers();
        self.end(|_| true);
        self.search_after_commands();
        self.state.lock().journal = None;
        leftovers
    }

    fn end(&self, is_chosen: impl Fn(&Followed) -> bool) {
        // The lock is kept, so that no audit ends while these can still write.
        let mut state = self.state.lock();
        std::thread::scope(|scope| {
            for command in state.commands.extract_if(.., |command| is_chosen(command)) {
                scope.spawn(|| command.processes.end());
            }
        });
        state.compare();
    }
}

/// A program may drop its agent without shutting it down.
impl Drop for Supervisor {
    fn drop(&mut self) {
        self.shut_down();
    }
}

/// Names each program once, as in `java, node (3)`.
fn list(programs: &[String]) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for program in programs {
        *counts.entry(program).or_default() += 1;
    }
    let mut names = Vec::new();
    for (program, count) in counts {
        names.push(match count {
            1 => program.to_owned(),
            _ => format!("{program} ({count})"),
        });
    }
    if names.is_empty() {
        return "processes".into();
    }
    names.join(", ")
}
