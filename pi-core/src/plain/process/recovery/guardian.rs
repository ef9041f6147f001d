//! A shell process that waits for our death, and then runs our binary again to recover.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

/// It names the journal, in the process that is to recover from it.
const REQUEST: &str = "PI_RECOVER_FROM";

/// The input ends when we do. The paths are in variables, so that a `pkill -f` for our name does not
/// match this process too.
const SCRIPT: &str = r#"trap '' HUP INT TERM; read -r line; exec "$PROGRAM""#;

/// Whether this binary looks for a request when it starts.
static TAKES_REQUESTS: AtomicBool = AtomicBool::new(false);

/// The journal that this process was started for, if any.
pub fn take_request() -> Option<PathBuf> {
    TAKES_REQUESTS.store(true, Ordering::Relaxed);
    std::env::var_os(REQUEST).map(PathBuf::from)
}

/// Dropping it ends the process.
#[derive(Debug)]
pub struct Guardian(Child);

impl Guardian {
    /// Without one, recovery waits for the next start. So a failure here is no error.
    pub fn start(journal: &Path) -> Option<Self> {
        if !cfg!(unix) || !TAKES_REQUESTS.load(Ordering::Relaxed) {
            return None;
        }
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT]).current_dir("/");
        command.env("PROGRAM", std::env::current_exe().ok()?);
        command.env(REQUEST, journal);
        // It shares our standard error, for its warnings.
        command.stdin(Stdio::piped()).stdout(Stdio::null());
        // In a process group of its own, it outlives a signal to ours.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.spawn().ok().map(Self)
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        // These fail only if it is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
