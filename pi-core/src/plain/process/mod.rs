//! Child processes. Each has no controlling terminal, and ends with all of its own children if it
//! is dropped early.

mod activity;
mod capture;
mod descendants;
#[cfg(unix)]
mod family;
mod group;
mod leftovers;
#[cfg(unix)]
mod mark;
pub mod recovery;
mod result;
pub(crate) mod scratch;
#[cfg(unix)]
mod table;
#[cfg(unix)]
mod watchdog;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::Instant;

pub use self::activity::Activity;
use self::capture::Capture;
pub use self::descendants::Descendants;
pub use self::group::Group;
pub use self::leftovers::Leftovers;
pub use self::result::ShellResult;
pub use self::scratch::private_folder;

/// How long to keep reading after a process has exited, when something that it started still holds
/// the pipe.
const LINGER: Duration = Duration::from_millis(50);

/// How long to keep reading from a command that is being ended.
const STOP_READ_TIMEOUT: Duration = Duration::from_secs(1);
/// What a pipe holds on Linux, so that one read can empty it.
const PIPE_BYTES: usize = 64 << 10;
/// How much of each stream [`output`] takes.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
/// Windows takes 32,767 characters in a whole command line.
const MAX_ARGUMENT_BYTES: usize = if cfg!(windows) { 16 << 10 } else { 100 << 10 };

/// `bash` where it is installed, and otherwise `sh`.
pub(crate) fn default_shell() -> PathBuf {
    let name = format!("bash{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH").unwrap_or_default();
    // A relative entry would let a project supply the shell.
    let mut candidates = std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(&name));
    candidates
        .find(|shell| shell.is_file())
        .unwrap_or_else(|| "sh".into())
}

/// What to give a shell after `-c`. Linux takes at most 128 KiB in one argument, so a longer script
/// goes in a file.
pub(crate) fn script_argument(script: OsString) -> Result<OsString> {
    if script.len() <= MAX_ARGUMENT_BYTES {
        return Ok(script);
    }
    let mut file = scratch::file("script-", ".sh")?;
    file.write_all(script.as_encoded_bytes())
        .context("cannot save the command to a file")?;
    let path = scratch::keep(file)?;
    let quoted_path = path.to_string_lossy().replace('\'', r"'\''");
    Ok(format!(". '{quoted_path}'").into())
}

/// Waits for the commands that are being ended, and removes the files with commands' full output. A
/// program calls this just before it exits. Without it, the same happens a moment after the exit.
pub fn clean_up() {
    group::wait_for_all();
    scratch::remove_all();
}

/// Runs a program to its end with empty input, and collects up to 64 MiB of each output stream.
pub async fn output(mut command: Command) -> Result<Output> {
    async fn read(stream: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let Some(stream) = stream else {
            return Ok(bytes);
        };
        let mut limited = stream.take(MAX_OUTPUT_BYTES + 1);
        limited.read_to_end(&mut bytes).await?;
        if bytes.len() as u64 > MAX_OUTPUT_BYTES {
            return Err(io::Error::other(
                "the program printed more than the limit of 64 MiB",
            ));
        }
        Ok(bytes)
    }
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut group = Group::spawn(command)?;
    let (stdout, stderr) = group.take_output();
    let (stdout, stderr, status) = tokio::try_join!(read(stdout), read(stderr), group.wait())?;
    Ok(Output {
        status,
        stdout,
        stderr,
    })
}

/// A running command whose two output streams are read as one, in bounded memory.
pub struct Running {
    group: Group,
    pipe: Option<Box<dyn AsyncRead + Send + Unpin>>,
    buffer: Box<[u8]>,
    capture: Capture,
    /// Once the process has exited, when to stop reading.
    deadline: Option<Instant>,
    on_finish: Vec<OnFinish>,
}

type OnFinish = Box<dyn FnOnce(&mut ShellResult) + Send>;

impl Running {
    /// Starts `command` with empty input.
    pub fn spawn(mut command: Command) -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        #[cfg(unix)]
        let pipe = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())?;
        #[cfg(windows)]
        let pipe =
            tokio::fs::File::from_std(std::os::windows::io::OwnedHandle::from(reader).into());
        Ok(Self {
            group: Group::spawn(command)?,
            pipe: Some(Box::new(pipe)),
            buffer: vec![0; PIPE_BYTES].into(),
            capture: Capture::default(),
            deadline: None,
            on_finish: Vec::new(),
        })
    }

    /// The next piece of output, or `None` once the command has exited. It is safe to use in
    /// `select!`.
    pub async fn next(&mut self) -> Result<Option<&str>> {
        loop {
            let Some(pipe) = &mut self.pipe else {
                self.group.wait().await?;
                return Ok(None);
            };
            let has_exited = self.deadline.is_some();
            let deadline = self.deadline.unwrap_or_else(Instant::now);
            // What the process itself wrote is in the pipe by the time it exits, and one read takes
            // a whole pipe.
            let is_last_read = has_exited && deadline <= Instant::now();
            let count = tokio::select! {
                biased;
                exited = self.group.wait(), if !has_exited => {
                    exited?;
                    self.deadline = Some(Instant::now() + LINGER);
                    continue;
                }
                count = pipe.read(&mut self.buffer) => count?,
                () = tokio::time::sleep_until(deadline), if has_exited => 0,
            };
            let is_end = count == 0 || is_last_read;
            if is_end {
                self.stop_reading();
            }
            if self.capture.push(&self.buffer[..count], is_end) {
                return Ok(Some(self.capture.latest()));
            }
        }
    }

    fn stop_reading(&mut self) {
        let Some(mut pipe) = self.pipe.take() else {
            return;
        };
        let has_exited = self.deadline.is_some();
        if has_exited {
            // A background child would die of SIGPIPE at its next write if nobody read.
            tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        }
    }

    /// Lets `move_cut` choose where long output is cut. It gets the text and the usual place, and
    /// returns another, such as the end of [`Secrets::span_at`](crate::secrets::Secrets::span_at).
    pub fn cut_with(&mut self, move_cut: impl Fn(&str, usize) -> usize + Send + Sync + 'static) {
        self.capture.move_cut = Box::new(move_cut);
    }

    /// Lets `change` add to the result. If the command is abandoned, `change` is only dropped.
    pub fn on_finish(&mut self, change: impl FnOnce(&mut ShellResult) + Send + 'static) {
        self.on_finish.push(Box::new(change));
    }

    /// A handle with which to follow, and to end, what the command leaves running.
    pub fn descendants(&self) -> Descendants {
        self.group.descendants()
    }

    /// The end of the output so far.
    pub fn tail(&self) -> &str {
        self.capture.tail()
    }

    /// Ends the command, and waits until all that it started is gone. What it prints as it cleans
    /// up is kept.
    pub async fn stop(&mut self) {
        let ended = self.group.end();
        // Reading goes on, because the command would block on a write to a full pipe.
        let reading = async { while let Ok(Some(_)) = self.next().await {} };
        let _ = tokio::join!(ended, tokio::time::timeout(STOP_READ_TIMEOUT, reading));
    }

    /// The result. A command that is still running is ended and counts as cancelled.
    pub fn finish(self) -> ShellResult {
        let status = self.group.status();
        let mut result = ShellResult {
            exit_code: status.and_then(|status| status.code()),
            cancelled: status.is_none(),
            ..self.capture.finish()
        };
        for change in self.on_finish {
            change(&mut result);
        }
        result
    }
}
