//! All the processes that one command has started, wherever they have gone.
//!
//! A process group is not enough: `timeout`, a shell with job control and a daemon each make their
//! own. On Linux a process belongs to the family if it is in the command's session, has the
//! command's [`Mark`], or has a parent that belongs. Other systems have only the process group.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

use super::mark::Mark;
use super::table::{self, Entry, Process};

/// How long a process has to clean up between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const KILL_ROUNDS: usize = 10;

/// How often the processes are listed in one search, on a machine where some always end meanwhile.
const MAX_LISTINGS: usize = 10;

#[derive(Clone)]
pub struct Family {
    /// The id of the command itself, and so of its session and its process group. It is `None` once
    /// those are empty, because the system may then give the id to another process.
    pub leader: Option<Pid>,
    pub mark: Mark,
    /// Members that have been seen. One may lose its parent, and with it the only sign that it
    /// belongs.
    seen: Vec<Process>,
    /// The processes that are known not to belong. Reading each of a desktop's takes milliseconds.
    strangers: HashSet<Entry>,
}

impl Family {
    /// The family of a command that is about to start.
    pub fn new() -> Self {
        Self {
            leader: None,
            mark: Mark::new(),
            seen: Vec::new(),
            strangers: table::entries().unwrap_or_default(),
        }
    }

    /// The family of a command that another process has started.
    pub fn with_mark(mark: Mark) -> Self {
        Self {
            leader: None,
            mark,
            seen: Vec::new(),
            strangers: HashSet::new(),
        }
    }

    /// Gives the processes `head_start` to end by themselves, then asks them to, and then kills
    /// them. It blocks.
    pub fn end(mut self, head_start: Duration) {
        if self.wait(head_start) {
            return;
        }
        self.signal(Signal::TERM);
        // A stopped process acts on SIGTERM only once it has been continued.
        self.signal(Signal::CONT);
        if self.wait(GRACE) {
            return;
        }
        // A process may fork between being listed and being killed.
        for _ in 0..KILL_ROUNDS {
            self.signal(Signal::KILL);
            if self.wait(POLL_INTERVAL) {
                return;
            }
        }
    }

    /// Says whether all have ended within `limit`.
    fn wait(&mut self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while self.is_alive() {
            if Instant::now() >= deadline {
                return false;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        true
    }

    pub fn is_alive(&mut self) -> bool {
        if self.search() {
            return !self.seen.is_empty();
        }
        self.leader
            .take_if(|leader| test_kill_process_group(*leader).is_err());
        self.leader.is_some()
    }

    /// The members as of the last look. They are known only on Linux.
    pub fn seen(&self) -> &[Process] {
        &self.seen
    }

    /// A signal fails only if the process is gone already, or is another user's.
    fn signal(&mut self, signal: Signal) {
        if self.search() {
            for member in &self.seen {
                let _ = kill_process(member.pid(), signal);
            }
        } else if let Some(leader) = self.leader {
            let _ = kill_process_group(leader, signal);
        }
    }

    /// Brings `seen` up to date. Returns `false` where there is no `/proc` to look in.
    fn search(&mut self) -> bool {
        let mut ended = HashSet::new();
        for _ in 0..MAX_LISTINGS {
            let Some(entries) = table::entries() else {
                return false;
            };
            self.strangers.retain(|entry| entries.contains(entry));
            let mut processes = Vec::new();
            let mut is_complete = true;
            for &entry in entries.difference(&self.strangers) {
                match Process::read(entry) {
                    Some(process) => processes.push(process),
                    // A daemon's first process starts the next one, which is not in this listing,
                    // and ends.
                    None => is_complete &= !ended.insert(entry),
                }
            }
            let new_strangers = self.sort_out(processes);
            // The same goes for one that has ended while its mark was looked for.
            is_complete &= new_strangers.is_empty();
            self.strangers.extend(new_strangers);
            if is_complete {
                break;
            }
        }
        let has_session = self.seen.iter().any(|member| member.session == self.leader);
        if !has_session {
            self.leader = None;
        }
        true
    }

    /// Takes the members for `seen`, and returns the others.
    fn sort_out(&mut self, mut others: Vec<Process>) -> Vec<Entry> {
        let is_known = |process: &mut Process| {
            (self.leader.is_some() && process.session == self.leader)
                || self.seen.iter().any(|member| member.is_same_as(process))
                || self.mark.is_on(process.pid())
        };
        let mut members: Vec<_> = others.extract_if(.., is_known).collect();
        // Adds the children of each member, which are then searched for children in their turn.
        let mut next = 0;
        while next < members.len() {
            let parent = Some(members[next].pid());
            members.extend(others.extract_if(.., |process| process.parent == parent));
            next += 1;
        }
        self.seen = members;
        others.iter().map(|process| process.entry).collect()
    }
}
