//! Follows each sandboxed command until the last of its processes has ended, and has the protected
//! paths compared for that long.
//!
//! Nobody would compare them once the program has ended, so those processes end with it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pi::prelude::*;
use pi::process::{Descendants, Running};
use pi::tokio::sync::Notify;

use super::audit::{Audit, Findings, MAX_ENTRIES, Moment, Nested};
use super::kernel::Kernel;
use super::policy::{Layout, Policy};

/// How long the last command's helpers, such as a `tee` for its output, have to end by themselves.
const HEAD_START: Duration = Duration::from_millis(100);
const HEAD_START_POLL: Duration = Duration::from_millis(2);

/// It outlives sessions, as the processes do.
#[derive(Default)]
pub struct Supervisor {
    inner: Mutex<Inner>,
    started: Notify,
    /// It is held through a full search, so that the searches count in their order.
    searching: Mutex<()>,
}

#[derive(Default)]
struct Inner {
    /// The commands that may have a process left.
    commands: Vec<Followed>,
    /// By the project's folder.
    audits: BTreeMap<PathBuf, Audit>,
    /// What the user has not heard of.
    unreported: Findings,
    /// The failures that the user has heard of. Each comparison meets them again, until no process is
    /// left.
    reported_failures: HashSet<String>,
}

struct Followed {
    /// The project that it can write, which is none in plan mode.
    project: Option<PathBuf>,
    processes: Descendants,
    ticket: Weak<()>,
    /// Whether it was started in this turn. One that is still running in the next is a job.
    is_of_this_turn: bool,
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

    async fn init(_: Context) -> Result<Self> {
        Ok(Self::default())
    }
}

impl Supervisor {
    /// Whether the search that comes before a project's first command is done.
    pub fn knows(&self, project: &Path) -> bool {
        self.inner.lock().audits.contains_key(project)
    }

    pub fn add_project(&self, layout: &Arc<Layout>, nested: &Nested) {
        let mut inner = self.inner.lock();
        let audit = inner.audits.entry(layout.project.clone());
        audit.or_insert_with(|| Audit::new(layout.clone(), nested));
    }

    /// Has `spawn` start a command, and follows it.
    pub fn start(
        &self,
        layout: &Arc<Layout>,
        policy: &Policy,
        kernel: Kernel,
        spawn: impl FnOnce() -> Result<Running>,
    ) -> Result<(Running, Ticket)> {
        let mut inner = self.inner.lock();
        if !policy.is_read_only {
            let audit = inner.audits.entry(layout.project.clone());
            let audit = audit
                .or_insert_with(|| Audit::new(layout.clone(), &Nested::find(layout, MAX_ENTRIES)));
            let findings = audit.begin(layout, policy, kernel);
            inner.unreported.add(findings);
        }
        let running = spawn().inspect_err(|_| inner.end_idle_audits())?;
        let ticket = Ticket(Arc::new(()));
        inner.commands.push(Followed {
            project: (!policy.is_read_only).then(|| layout.project.clone()),
            processes: running.descendants(),
            ticket: Arc::downgrade(&ticket.0),
            is_of_this_turn: true,
        });
        self.started.notify_one();
        Ok((running, ticket))
    }

    pub fn finish(&self, ticket: Ticket) -> Outcome {
        let mut inner = self.inner.lock();
        let findings = inner.compare();
        let own_ticket = Arc::downgrade(&ticket.0);
        let has_leftovers = inner
            .commands
            .iter()
            .any(|command| command.ticket.ptr_eq(&own_ticket));
        Outcome {
            findings,
            has_leftovers,
        }
    }

    pub fn end_turn(&self) {
        for command in &mut self.inner.lock().commands {
            command.is_of_this_turn = false;
        }
    }

    /// Returns once there is a command to follow.
    pub async fn wait_for_command(&self) {
        while self.inner.lock().commands.is_empty() {
            self.started.notified().await;
        }
    }

    /// Undoes what has changed, unless a call is waiting for its command. That one is left to
    /// finish its work first.
    pub fn compare_between_commands(&self) {
        let mut inner = self.inner.lock();
        let is_awaited = |command: &Followed| command.is_of_this_turn && !command.has_finished();
        if !inner.commands.iter().any(is_awaited) {
            inner.compare();
        }
    }

    pub fn is_search_due(&self, moment: Moment) -> bool {
        !self.layouts_to_search(moment).is_empty()
    }

    fn layouts_to_search(&self, moment: Moment) -> Vec<Arc<Layout>> {
        let mut layouts = Vec::new();
        for audit in self.inner.lock().audits.values() {
            if moment == Moment::BeforeCommands || audit.has_unsearched_commands() {
                layouts.push(audit.layout().clone());
            }
        }
        layouts
    }

    /// Looks for new repositories and `.pi` folders. It reads every folder, which takes too long to
    /// do with each command.
    pub fn search(&self, moment: Moment) {
        let _searching = self.searching.lock();
        for layout in self.layouts_to_search(moment) {
            let nested = Nested::find(&layout, MAX_ENTRIES);
            let mut inner = self.inner.lock();
            if let Some(audit) = inner.audits.get_mut(&layout.project) {
                let findings = audit.apply_search(&nested, moment);
                inner.unreported.add(findings);
            }
        }
    }

    /// Makes a change to `path` that the user has allowed, so that no command is blamed for it.
    pub fn change_with_consent<T>(&self, path: &Path, change: impl FnOnce() -> T) -> T {
        let mut inner = self.inner.lock();
        // What a process has changed before must not be accepted along with it.
        inner.compare();
        let result = change();
        for audit in inner.audits.values_mut() {
            audit.accept(path);
        }
        result
    }

    pub fn take_unreported(&self) -> Findings {
        let mut inner = self.inner.lock();
        let mut findings = std::mem::take(&mut inner.unreported);
        findings
            .failures
            .retain(|failure| inner.reported_failures.insert(failure.clone()));
        if inner.commands.is_empty() {
            inner.reported_failures.clear();
        }
        findings
    }

    /// Takes back findings that the user has not answered.
    pub fn return_unreported(&self, findings: Findings) {
        let mut inner = self.inner.lock();
        let later = std::mem::replace(&mut inner.unreported, findings);
        inner.unreported.add(later);
    }

    /// Names the programs that finished commands have left running. `None` if there are none.
    pub fn leftovers(&self) -> Option<String> {
        let mut has_leftovers = false;
        let mut programs = Vec::new();
        for command in &self.inner.lock().commands {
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
            self.inner.lock().forget_ended();
        }
        let leftovers = self.leftovers();
        self.end(|_| true);
        self.search(Moment::AfterCommands);
        leftovers
    }

    fn end(&self, is_chosen: impl Fn(&Followed) -> bool) {
        // The lock is kept, so that no audit ends while these can still write.
        let mut inner = self.inner.lock();
        std::thread::scope(|scope| {
            for command in inner.commands.extract_if(.., |command| is_chosen(command)) {
                scope.spawn(|| command.processes.end());
            }
        });
        inner.compare();
    }
}

/// A program may drop its agent without shutting it down.
impl Drop for Supervisor {
    fn drop(&mut self) {
        self.shut_down();
    }
}

impl Inner {
    /// Undoes what has changed, and lets go of the commands that have no process left.
    fn compare(&mut self) -> Findings {
        // This comes first, so that a write just before a process ends is still seen.
        self.forget_ended();
        let mut findings = Findings::default();
        for audit in self.audits.values_mut() {
            findings.add(audit.undo_changes());
        }
        self.end_idle_audits();
        self.unreported.add(findings.clone());
        findings
    }

    /// Their audit stays open until the next comparison.
    fn forget_ended(&mut self) {
        self.commands
            .retain_mut(|command| command.processes.any_alive());
    }

    fn end_idle_audits(&mut self) {
        for (project, audit) in &mut self.audits {
            if !self
                .commands
                .iter()
                .any(|command| command.project.as_ref() == Some(project))
            {
                audit.end();
            }
        }
    }
}

impl Followed {
    fn has_finished(&self) -> bool {
        self.ticket.strong_count() == 0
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
