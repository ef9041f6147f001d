//! A number that all the processes of one command inherit, and no others have.
//!
//! It is carried in two ways. An environment variable is there from the first moment, but `env -i`
//! clears it. The limit on file locks stays through that, and has had no effect since Linux 2.4.25
//! (getrlimit(2)), but can be set only once the command has started. `watchdog.sh` looks for both.

use std::fmt;

use rustix::process::Pid;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u64);

impl Mark {
    pub fn new() -> Self {
        // The second half of such an id is random, and begins with a 1. Halved, it is still too
        // large to be any real limit, and fits the signed number as which a shell reads one.
        let (_, random) = uuid::Uuid::now_v7().as_u64_pair();
        Self(random >> 1)
    }

    /// The name of the variable to give the command.
    pub fn variable(self) -> String {
        format!("PI_COMMAND_{self}")
    }

    /// Puts the mark in the limits of a command that has just started.
    #[cfg(target_os = "linux")]
    pub fn set_limit(self, pid: u32) {
        use rustix::process::{Resource, getrlimit, prlimit};
        let Some(pid) = pid.try_into().ok().and_then(Pid::from_raw) else {
            return;
        };
        let mut limit = getrlimit(Resource::Locks);
        limit.current = Some(self.0);
        // If this is refused, the variable still marks the command.
        let _ = prlimit(Some(pid), Resource::Locks, limit);
    }

    pub fn is_on(self, pid: Pid) -> bool {
        let file_has = |name: &str, text: String| {
            let path = format!("/proc/{}/{name}", pid.as_raw_pid());
            let bytes = std::fs::read(path).unwrap_or_default();
            memchr::memmem::find(&bytes, text.as_bytes()).is_some()
        };
        file_has("limits", format!(" {self} ")) || file_has("environ", self.variable() + "=")
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
