//! Standard streams and job control on Unix.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Command, ExitCode};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, kill_current_process_group};
use rustix::stdio::{dup2_stderr, dup2_stdout};

/// Takes standard output for the front end, and points the process's own at standard error. What an
/// extension or its child prints then cannot corrupt the answer or a protocol.
pub fn take_stdout() -> io::Result<File> {
    let taken = io::stdout().as_fd().try_clone_to_owned()?;
    dup2_stdout(io::stderr())?;
    Ok(taken.into())
}

/// While this lives, what the process prints to standard output or error goes to a function.
pub struct OutputCapture {
    original_stderr: OwnedFd,
}

impl OutputCapture {
    pub fn begin(on_text: impl FnMut(String) + Send + 'static) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let capture = Self {
            original_stderr: io::stderr().as_fd().try_clone_to_owned()?,
        };
        std::thread::Builder::new()
            .name("stray output".into())
            .spawn(move || forward_lines(reader, on_text))?;
        dup2_stdout(&writer)?;
        dup2_stderr(&writer)?;
        Ok(capture)
    }
}

impl Drop for OutputCapture {
    fn drop(&mut self) {
        // The descriptors are open, so these calls cannot fail.
        let _ = dup2_stdout(&self.original_stderr);
        let _ = dup2_stderr(&self.original_stderr);
    }
}

/// Passes each line to `on_text` until the pipe is closed. A long line is passed in pieces.
fn forward_lines(pipe: io::PipeReader, mut on_text: impl FnMut(String)) {
    const MAX_PIECE_BYTES: u64 = 4096;
    let mut reader = BufReader::new(pipe);
    loop {
        let mut line = Vec::new();
        let mut piece = reader.by_ref().take(MAX_PIECE_BYTES);
        match piece.read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => return,
            Ok(_) => on_text(String::from_utf8_lossy(&line).into()),
        }
    }
}

/// Stops the job, and returns when the shell continues it.
pub fn suspend() -> io::Result<()> {
    kill_current_process_group(Signal::TSTP)?;
    // The signal may go to another thread, and this one must not take the terminal again before it
    // has stopped.
    std::thread::sleep(std::time::Duration::from_millis(50));
    Ok(())
}

/// Standard input without the buffer that `io::stdin` has.
pub fn raw_stdin() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Returns when a read of standard input would not wait.
pub fn wait_for_stdin() {
    let mut stdin = [PollFd::from_borrowed_fd(
        rustix::stdio::stdin(),
        PollFlags::IN,
    )];
    // The wait is repeated after a signal. Any other error will show when the input is read.
    while poll(&mut stdin, None) == Err(rustix::io::Errno::INTR) {}
}

/// Runs `command` in this process's place.
pub fn replace_process(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(feature = "builder")]
pub fn link(original: &std::path::Path, link: &std::path::Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

/// Drops what the terminal has received and we have not read.
#[cfg(feature = "builder")]
pub fn discard_typed_input() {
    // It fails only if standard input is no terminal.
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}
