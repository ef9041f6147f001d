//! A throwaway home, project and model server in which a binary runs.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::eventually;
use crate::server::Server;

/// How long to wait for output that may come only after cargo has built the whole framework.
pub const BUILD_TIMEOUT: Duration = Duration::from_secs(900);

/// The folders, and the server whose model is the default.
pub struct World {
    /// The model server.
    pub server: Server,
    /// The project's folder. The agent folder is `../agent`.
    pub cwd: PathBuf,
    /// The binary to run.
    pub binary: PathBuf,
    /// More of its environment, which wins over the usual variables.
    pub variables: Vec<(OsString, OsString)>,
    home: PathBuf,
    _folder: TempDir,
}

/// What a binary that has ended left behind.
#[derive(Debug)]
pub struct Finished {
    /// The exit status.
    pub status: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Finished {
    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:?}");
        self.stdout
    }

    /// Standard error, of a run that must have failed.
    #[track_caller]
    pub fn failed(self) -> String {
        assert!(matches!(self.status, Some(1 | 2)), "{self:?}");
        self.stderr
    }
}

/// The values of a text with one on each line.
pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")))
        .collect()
}

impl World {
    /// A world for `binary`.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        Self::within(&std::env::temp_dir(), binary)
    }

    /// A world whose home is a new folder in `parent`.
    pub fn within(parent: &Path, binary: impl Into<PathBuf>) -> Self {
        let folder = TempDir::with_prefix_in("pi-world-", parent).expect("a folder");
        let home = folder.path().canonicalize().expect("a path");
        let cwd = home.join("project");
        std::fs::create_dir(&cwd).expect("a folder");
        let world = Self {
            server: Server::start(),
            cwd,
            binary: binary.into(),
            variables: Vec::new(),
            home,
            _folder: folder,
        };
        let models =
            json!({ "providers": { "mock": world.server.provider("openai-completions") } });
        world.file("../agent/models.json", models.to_string());
        world.settings(json!({}));
        world
    }

    /// The home folder, which the project and the agent folder are in.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Writes the user's settings.
    pub fn settings(&self, settings: Value) {
        let mut all = json!({ "defaultProvider": "mock", "defaultModel": "m", "retry": { "baseDelayMs": 1 } });
        pi::json::merge(&mut all, &settings);
        self.file("../agent/settings.json", all.to_string());
    }

    /// Writes a file, from the project's folder.
    pub fn file(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.cwd.join(path);
        std::fs::create_dir_all(path.parent().expect("a parent")).expect("a folder");
        std::fs::write(&path, content).expect("a file");
        path
    }

    /// Reads a file, from the project's folder. A missing one is empty.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.cwd.join(path)).unwrap_or_default()
    }

    /// The whole environment of the binary.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let home = self.home();
        let path = std::env::var_os("PATH").unwrap_or_default().into();
        let usual = [
            ("PATH", path),
            ("HOME", home.into()),
            ("TMPDIR", home.into()),
            ("PI_CODING_AGENT_DIR", home.join("agent")),
        ];
        let mut environment = Vec::new();
        for (name, value) in usual {
            environment.push((name.into(), value.into()));
        }
        environment.extend(self.variables.clone());
        environment
    }

    /// The binary with these arguments, empty input and piped output.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(&self.binary, arguments)
    }

    /// Like [`command`](Self::command), in a shell that first runs `script`, such as
    /// `ulimit -d 1000`.
    pub fn command_after(&self, script: &str, arguments: &[&str]) -> Command {
        let mut command = self.program("bash", &["-c", &format!(r#"{script}; exec "$0" "$@""#)]);
        command.arg(&self.binary).args(arguments);
        command
    }

    /// Any program, as the binary would be run.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.cwd)
            .env_clear()
            .envs(self.environment());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Runs the binary to its end.
    pub fn run(&self, arguments: &[&str]) -> Finished {
        finish(&mut self.command(arguments))
    }

    /// Starts the binary, whose output is JSON lines.
    pub fn start(&self, arguments: &[&str]) -> Running {
        let input = if arguments.contains(&"rpc") {
            Stdio::piped()
        } else {
            Stdio::null()
        };
        Running::new(self.command(arguments).stdin(input))
    }

    /// The session files, the latest first.
    pub fn sessions(&self) -> Vec<PathBuf> {
        pi::session::locate::everywhere(&self.cwd.join("../agent"))
            .into_iter()
            .map(|saved| saved.path)
            .collect()
    }
}

/// Runs a command to its end.
pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().expect("the command to start");
    Finished {
        status: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// Sends a signal to a process that the test started.
pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).expect("an id"), signal).expect("the signal to be sent");
}

/// A binary that is running, and is killed when this is dropped.
pub struct Running {
    /// The process.
    pub child: Child,
    lines: Receiver<String>,
}

impl Running {
    /// Starts `command`, whose output must be piped.
    pub fn new(command: &mut Command) -> Self {
        let mut child = command
            .stderr(Stdio::inherit())
            .spawn()
            .expect("the binary to start");
        let stdout = BufReader::new(child.stdout.take().expect("a pipe"));
        // The channel holds no line, so the binary's output is read only as fast as the test asks.
        let (sender, lines) = sync_channel(0);
        std::thread::spawn(move || {
            for line in stdout.lines() {
                let Ok(line) = line else { break };
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        Self { child, lines }
    }

    /// Writes a line to its input.
    pub fn send(&mut self, line: impl std::fmt::Display) {
        let stdin = self.child.stdin.as_mut().expect("a pipe");
        let line = format!("{line}\n");
        stdin.write_all(line.as_bytes()).expect("it to read");
    }

    /// The next line, unless it has ended or takes longer than `timeout`.
    pub fn next_line(&self, timeout: Duration) -> Option<String> {
        self.lines.recv_timeout(timeout).ok()
    }

    /// Reads up to the next record of this type.
    #[track_caller]
    pub fn next(&self, kind: &str) -> Value {
        loop {
            let Some(line) = self.next_line(BUILD_TIMEOUT) else {
                panic!("no `{kind}` came")
            };
            if let Some(record) = json_lines(&line).pop()
                && record["type"] == kind
            {
                return record;
            }
        }
    }

    /// Sends an RPC command, and reads up to the next response.
    #[track_caller]
    pub fn ask(&mut self, command: Value) -> Value {
        self.send(command);
        self.next("response")
    }

    /// Waits for the next lines, until there are this many or it has ended.
    pub fn lines(&self, count: usize) -> Vec<String> {
        self.lines.iter().take(count).collect()
    }

    /// The lines that are left, once it has ended.
    pub fn rest(&self) -> Vec<String> {
        self.lines(usize::MAX)
    }

    /// Waits for it to end, and gives its exit status.
    pub fn status(&mut self) -> Option<i32> {
        let has_ended = eventually(|| {
            // Its output is discarded, because it cannot end while it waits to write.
            while self.lines.try_recv().is_ok() {}
            self.child.try_wait().is_ok_and(|status| status.is_some())
        });
        assert!(has_ended, "it did not end");
        self.child.wait().ok()?.code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
