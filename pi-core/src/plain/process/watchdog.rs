//! A small shell process that cleans up after us, however we end.
//!
//! No code of ours runs after a SIGKILL or a crash. The watchdog is told what there is to clean up
//! through a pipe, and acts when the kernel closes that pipe. It is started with the first command,
//! so a run without one pays nothing.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;

use super::mark::Mark;

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog {
    process: None,
    commands: BTreeMap::new(),
    scratch: String::new(),
});

struct Watchdog {
    process: Option<Child>,
    /// The mark of each running command, and its process id once it has one.
    commands: BTreeMap<Mark, Option<u32>>,
    scratch: String,
}

pub fn watch(mark: Mark, pid: Option<u32>) {
    let mut watchdog = WATCHDOG.lock();
    watchdog.commands.insert(mark, pid);
    watchdog.tell();
}

pub fn forget(mark: Mark) {
    let mut watchdog = WATCHDOG.lock();
    watchdog.commands.remove(&mark);
    watchdog.tell();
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

impl Watchdog {
    /// Commands still run where there can be no watchdog, so its failures are no errors.
    fn tell(&mut self) {
        let marks: Vec<_> = self.commands.keys().map(Mark::to_string).collect();
        let sessions: Vec<_> = self
            .commands
            .values()
            .flatten()
            .map(u32::to_string)
            .collect();
        let line = format!(
            "{};{};{}\n",
            marks.join(" "),
            sessions.join(" "),
            self.scratch
        );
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
