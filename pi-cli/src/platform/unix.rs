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

/// While this lives, what the process prints goes to a function.
pub struct Diversion {
    stderr: OwnedFd,
}

impl Diversion {
    pub fn begin(mut on_text: impl FnMut(String) + Send + 'static) -> io::Result<Self> {
        let ((reader, writer), diversion) = (
            io::pipe()?,
            Self {
                stderr: io::stderr().as_fd().try_clone_to_owned()?,
            },
        );
        std::thread::Builder::new()
            .name("stray output".into())
            .spawn(move || {
                let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
                while reader
                    .by_ref()
                    .take(4096)
                    .read_until(b'\n', &mut line)
                    .is_ok_and(|count| count > 0)
                {
                    on_text(String::from_utf8_lossy(&std::mem::take(&mut line)).into());
                }
            })?;
        dup2_stdout(&writer).and(dup2_stderr(&writer))?;
        Ok(diversion)
    }
}

impl Drop for Diversion {
    fn drop(&mut self) {
        // Both descriptors are open, so this cannot fail.
        let _ = dup2_stdout(&self.stderr).and(dup2_stderr(&self.stderr));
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
    // Any other error shows when it is read.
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
