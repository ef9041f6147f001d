//! All the processes that one command has started, wherever they have gone.
//!
//! A process group is not enough: `timeout`, a shell with job control and a daemon each make their
//! own. On Linux a process belongs to the family if it is in the command's session, has the
//! command's [`Mark`], or has a parent that belongs. Other systems have only the process group.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

use super::mark::Mark;

/// How long a process has to clean up between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const KILL_ROUNDS: usize = 10;

pub struct Family {
    /// The command itself, whose id is also that of its session and its process group.
    leader: Pid,
    mark: Mark,
    /// Members that have been seen. One may lose its parent, and with it the only sign that it
    /// belongs.
    seen: Vec<Member>,
}

/// The start time tells a process from a later one with the same id.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Member {
    pid: Pid,
    start_time: u64,
}

impl Family {
    pub fn new(leader: u32, mark: Mark) -> Option<Self> {
        Some(Self {
            leader: Pid::from_raw(leader.try_into().ok()?)?,
            mark,
            seen: Vec::new(),
        })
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
        match self.members() {
            Some(members) => !members.is_empty(),
            None => test_kill_process_group(self.leader).is_ok(),
        }
    }

    /// A signal fails only if the process is gone already, or is another user's.
    fn signal(&mut self, signal: Signal) {
        let Some(members) = self.members() else {
            let _ = kill_process_group(self.leader, signal);
            return;
        };
        for pid in members {
            let _ = kill_process(pid, signal);
        }
    }

    /// `None` where there is no `/proc` to look in.
    fn members(&mut self) -> Option<Vec<Pid>> {
        let mut others = running_processes()?;
        let is_known = |process: &mut Process| {
            process.session == self.leader.as_raw_pid()
                || self.seen.contains(&process.member)
                || self.mark.is_on(process.member.pid)
        };
        let mut members: Vec<_> = others
            .extract_if(.., is_known)
            .map(|process| process.member)
            .collect();
        // Adds the children of each member, which are then searched for children in their turn.
        let mut next = 0;
        while next < members.len() {
            let parent = members[next].pid.as_raw_pid();
            for child in others.extract_if(.., |process| process.parent == parent) {
                members.push(child.member);
            }
            next += 1;
        }
        self.seen = members;
        Some(self.seen.iter().map(|member| member.pid).collect())
    }
}

struct Process {
    member: Member,
    parent: i32,
    session: i32,
}

fn running_processes() -> Option<Vec<Process>> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    let mut processes = Vec::new();
    for entry in std::fs::read_dir("/proc").ok()?.flatten() {
        if let Some(name) = entry.file_name().to_str()
            && let Ok(number) = name.parse()
            && let Some(pid) = Pid::from_raw(number)
            && let Some(process) = running_process(pid)
        {
            processes.push(process);
        }
    }
    Some(processes)
}

/// Reads `/proc/PID/stat`, whose fields proc_pid_stat(5) lists. A zombie has ended already.
fn running_process(pid: Pid) -> Option<Process> {
    // The manual page counts the fields from 1.
    const STATE: usize = 3;
    const PARENT: usize = 4;
    const SESSION: usize = 6;
    const START_TIME: usize = 22;
    let stat = std::fs::read(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The second field is the program's name in parentheses, and may hold anything.
    let (_, after_name) = stat.rsplit_once(") ")?;
    let field = |number: usize| after_name.split(' ').nth(number - STATE);
    if field(STATE)? == "Z" {
        return None;
    }
    Some(Process {
        member: Member {
            pid,
            start_time: field(START_TIME)?.parse().ok()?,
        },
        parent: field(PARENT)?.parse().ok()?,
        session: field(SESSION)?.parse().ok()?,
    })
}
