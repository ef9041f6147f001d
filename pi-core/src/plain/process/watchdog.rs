//! A small shell process that cleans up after us, however we end.
//!
//! No code of ours runs after a SIGKILL or a crash. The watchdog is told what there is to clean up
//! through a pipe, and acts when the kernel closes that pipe. It is started with the first command,
//! so a run without one pays nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Weak;

use parking_lot::Mutex;
use rustix::process::Pid;

use super::mark::Mark;

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog {
    process: None,
    commands: BTreeMap::new(),
    next_id: 0,
    scratch: String::new(),
    mark_files: Vec::new(),
});

struct Watchdog {
    process: Option<Child>,
    /// For each [`Watch`], the command's mark, and its session id while it has one.
    commands: BTreeMap<u64, (Mark, Option<Pid>)>,
    next_id: u64,
    scratch: String,
    mark_files: Vec<Weak<File>>,
}

/// For as long as this lives, a command's processes end if we die.
pub struct Watch {
    id: u64,
    mark: Mark,
}

impl Watch {
    pub fn new(mark: Mark, session: Option<Pid>) -> Self {
        let mut watchdog = WATCHDOG.lock();
        let id = watchdog.next_id;
        watchdog.next_id += 1;
        watchdog.commands.insert(id, (mark, session));
        watchdog.tell();
        Self { id, mark }
    }

    pub fn set_session(&self, session: Option<Pid>) {
        let mut watchdog = WATCHDOG.lock();
        watchdog.commands.insert(self.id, (self.mark, session));
        watchdog.tell();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watchdog = WATCHDOG.lock();
        watchdog.commands.remove(&self.id);
        watchdog.tell();
    }
}

pub fn watch_scratch(folder: &Path) {
    // The watchdog removes this path, so it must get exactly this one or none.
    let Some(folder) = folder.to_str() else {
        return;
    };
    if folder.contains(['\n', ';']) {
        return;
    }
    let mut watchdog = WATCHDOG.lock();
    watchdog.scratch = folder.into();
    watchdog.tell();
}

/// Keeps the marks of the running commands in the first line of `file`, for as long as it is open.
/// The watchdog may be killed along with us.
pub fn copy_marks_to(file: Weak<File>) {
    let mut watchdog = WATCHDOG.lock();
    watchdog.mark_files.retain(|file| file.strong_count() > 0);
    watchdog.mark_files.push(file);
    watchdog.tell();
}

impl Watchdog {
    /// Commands still run where there can be no watchdog, so its failures are no errors.
    fn tell(&mut self) {
        // A command may have two watches, and must get each signal once.
        let mut marks = BTreeSet::new();
        let mut sessions = BTreeSet::new();
        for (mark, session) in self.commands.values() {
            marks.insert(mark.to_string());
            if let Some(session) = session {
                sessions.insert(session.as_raw_pid().to_string());
            }
        }
        let marks = Vec::from_iter(marks).join(" ");
        for file in self.mark_files.iter().filter_map(Weak::upgrade) {
            let _ = file.write_all_at(format!("{marks}\n").as_bytes(), 0);
        }
        let sessions = Vec::from_iter(sessions).join(" ");
        let line = format!("{marks};{sessions};{}\n", self.scratch);
        let is_running = self
            .process
            .as_mut()
            .is_some_and(|process| matches!(process.try_wait(), Ok(None)));
        if !is_running {
            self.process = start().ok();
        }
        if let Some(process) = &mut self.process
            && let Some(pipe) = &mut process.stdin
        {
            let _ = pipe.write_all(line.as_bytes());
        }
    }
}

fn start() -> std::io::Result<Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", include_str!("watchdog.sh"), "pi-watchdog"]);
    command.current_dir("/").env_clear();
    if let Some(path) = std::env::var_os("PATH") {
        command.env("PATH", path);
    }
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // In a process group of its own, it outlives a signal to ours.
    command.process_group(0).spawn()
}
