//! A child process that takes all that it started with it when it is ended early.

use std::io;
use std::process::ExitStatus;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::oneshot;

use super::Descendants;
#[cfg(unix)]
use super::{family::Family, watchdog::Watch};

/// How long a server has to end by itself once its input has closed.
const SERVER_HEAD_START: Duration = Duration::from_secs(1);

/// The threads that are ending processes.
static ENDING: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());

/// A process and its descendants. If this is dropped before the process has ended, or if we die,
/// they are asked to end, and killed half a second later.
pub struct Group {
    child: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    family: Family,
    /// It goes to the thread that ends the processes.
    #[cfg(unix)]
    watch: Option<Watch>,
    status: Option<ExitStatus>,
    is_ending: bool,
    head_start: Duration,
}

impl Group {
    /// Starts `command`, with the standard streams that it has been given.
    // It is taken by value, because it holds the writing ends of pipes open.
    pub fn spawn(command: Command) -> Result<Self> {
        let program = command.as_std().get_program().to_owned();
        Self::start(command.into()).with_context(|| format!("cannot run {}", program.display()))
    }

    #[cfg(unix)]
    fn start(mut command: CommandWrap) -> io::Result<Self> {
        let mut family = Family::new();
        family.mark.put_on(command.command_mut());
        command.wrap(process_wrap::tokio::ProcessSession);
        // The watchdog knows the mark first, so that there is no moment at which the command is
        // unwatched.
        let watch = Watch::new(family.mark, None);
        let child = command.spawn()?;
        family.leader = child
            .id()
            .and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?));
        watch.set_session(family.leader);
        Ok(Self {
            child,
            family,
            watch: Some(watch),
            status: None,
            is_ending: false,
            head_start: Duration::ZERO,
        })
    }

    #[cfg(windows)]
    fn start(mut command: CommandWrap) -> io::Result<Self> {
        let child = command.wrap(process_wrap::tokio::JobObject).spawn()?;
        Ok(Self {
            child,
            status: None,
            is_ending: false,
            head_start: Duration::ZERO,
        })
    }

    /// The three standard streams, if all are piped and they have not been taken before.
    ///
    /// The process is then taken for a server that ends when its input does, and gets a second to
    /// do so by itself.
    pub fn take_pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        let stdin = self.child.stdin().take()?;
        let stdout = self.child.stdout().take()?;
        let stderr = self.child.stderr().take()?;
        self.head_start = SERVER_HEAD_START;
        Some((stdin, stdout, stderr))
    }

    pub(super) fn take_output(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdout().take(), self.child.stderr().take())
    }

    pub(super) fn descendants(&self) -> Descendants {
        Descendants::new(
            #[cfg(unix)]
            self.family.clone(),
        )
    }

    /// How the process ended, if it did so by itself.
    pub(super) fn status(&self) -> Option<ExitStatus> {
        self.status
    }

    /// Waits for the process itself. What it left running in the background lives on.
    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.inner_mut().wait().await?;
        if !self.is_ending {
            self.status = Some(status);
        }
        Ok(status)
    }

    /// Begins to end the processes, unless that is not needed. The channel closes when they have
    /// ended.
    pub(super) fn end(&mut self) -> oneshot::Receiver<()> {
        let (unfinished, finished) = oneshot::channel();
        if self.status.is_none() && !self.is_ending {
            self.is_ending = true;
            self.begin_ending(unfinished);
        }
        finished
    }

    /// This has a thread, so that it goes on while the agent's is blocked or its runtime shuts
    /// down.
    #[cfg(unix)]
    fn begin_ending(&mut self, unfinished: oneshot::Sender<()>) {
        let family = self.family.clone();
        let watch = self.watch.take();
        let head_start = self.head_start;
        let started = std::thread::Builder::new()
            .name("end command".into())
            .spawn(move || {
                family.end(head_start);
                drop(watch);
                // Closing the channel tells the receiver that the processes are gone.
                drop(unfinished);
            });
        let Ok(thread) = started else {
            let _ = self.child.start_kill();
            return;
        };
        let mut threads = ENDING.lock();
        threads.retain(|thread| !thread.is_finished());
        threads.push(thread);
    }

    #[cfg(windows)]
    fn begin_ending(&mut self, _: oneshot::Sender<()>) {
        // This fails only if the job is gone already.
        let _ = self.child.start_kill();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The processes are ended on another thread, which nothing here waits for.
        self.end();
        #[cfg(unix)]
        if !self.is_ending {
            super::leftovers::note(&self.family);
        }
    }
}

/// Blocks until the processes that are being ended are gone.
pub fn wait_for_all() {
    let threads = std::mem::take(&mut *ENDING.lock());
    for thread in threads {
        // A panic there has been printed, and the watchdog still has the command.
        let _ = thread.join();
    }
}
