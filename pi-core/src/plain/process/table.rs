//! The running processes, as Linux's `/proc` lists them.

use std::collections::HashSet;
use std::os::unix::fs::DirEntryExt;

use rustix::process::Pid;

/// A process as it is listed. A later process with the same id has another inode.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Entry {
    pub pid: Pid,
    inode: u64,
}

/// `None` where there is no `/proc` to look in.
pub fn entries() -> Option<HashSet<Entry>> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    let mut entries = HashSet::new();
    for entry in std::fs::read_dir("/proc").ok()?.flatten() {
        if let Some(name) = entry.file_name().to_str()
            && let Ok(number) = name.parse()
            && let Some(pid) = Pid::from_raw(number)
        {
            let inode = entry.ino();
            entries.insert(Entry { pid, inode });
        }
    }
    Some(entries)
}

#[derive(Clone)]
pub struct Process {
    pub entry: Entry,
    pub name: String,
    pub parent: Option<Pid>,
    pub session: Option<Pid>,
    /// It grows with each child that the process has waited for.
    pub faults_of_ended_children: u64,
    start_time: u64,
}

impl Process {
    /// Reads `/proc/PID/stat`, whose fields proc_pid_stat(5) lists. `None` if it has ended.
    pub fn read(entry: Entry) -> Option<Self> {
        // The manual page counts the fields from 1.
        const STATE: usize = 3;
        const PARENT: usize = 4;
        const SESSION: usize = 6;
        const CHILDREN_MINOR_FAULTS: usize = 11;
        const THREADS: usize = 20;
        const START_TIME: usize = 22;
        let stat = std::fs::read(format!("/proc/{}/stat", entry.pid.as_raw_pid())).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The second field is the program's name in parentheses, and may hold anything.
        let (_, from_name) = stat.split_once('(')?;
        let (name, after_name) = from_name.rsplit_once(") ")?;
        let field = |number: usize| after_name.split(' ').nth(number - STATE);
        // A process whose first thread has ended is listed as a zombie too.
        if field(STATE)? == "Z" && field(THREADS)? == "1" {
            return None;
        }
        // One that is just being removed has the session -1.
        let id =
            |number: usize| -> Option<i32> { field(number)?.parse().ok().filter(|id| *id >= 0) };
        Some(Self {
            entry,
            name: name.into(),
            parent: Pid::from_raw(id(PARENT)?),
            session: Pid::from_raw(id(SESSION)?),
            faults_of_ended_children: field(CHILDREN_MINOR_FAULTS)?.parse().ok()?,
            start_time: field(START_TIME)?.parse().ok()?,
        })
    }

    pub fn pid(&self) -> Pid {
        self.entry.pid
    }

    /// The inodes do not count, because the kernel may give a process a new one at any time.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.pid() == other.pid() && self.start_time == other.start_time
    }
}
