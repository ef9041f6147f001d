//! A number that all the processes of one command inherit, and no others have.
//!
//! It is carried in two ways. The limit on file locks, which has had no effect since Linux 2.4.25
//! (getrlimit(2)), stays through `env -i`. An environment variable stays when a command starts
//! another agent, which sets that limit anew. `watchdog.sh` looks for both.

use std::fmt;

use rustix::process::Pid;
use tokio::process::Command;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark(u64);

impl Mark {
    pub fn new() -> Self {
        // The second half of such an id is random, and begins with a 1. Halved, it is still too
        // large to be any real limit, and fits the signed number as which a shell reads one.
        let (_, random) = uuid::Uuid::now_v7().as_u64_pair();
        Self(random >> 1)
    }

    /// Reads what `Display` has written. A number that could be a real limit is no mark.
    pub fn parse(text: &str) -> Option<Self> {
        let number: u64 = text.parse().ok()?;
        (number >> 62 == 1).then_some(Self(number))
    }

    pub fn put_on(self, command: &mut Command) {
        command.env(self.variable(), "1");
        #[cfg(target_os = "linux")]
        self.put_in_limits(command);
    }

    fn variable(self) -> String {
        format!("PI_COMMAND_{self}")
    }

    #[cfg(target_os = "linux")]
    #[expect(
        unsafe_code,
        reason = "set from outside, the limit would miss what the command starts in its first moment"
    )]
    fn put_in_limits(self, command: &mut Command) {
        use rustix::process::{Resource, getrlimit, setrlimit};
        let mut limit = getrlimit(Resource::Locks);
        limit.current = Some(self.0);
        let set_limit = move || {
            // If this is refused, the variable still marks the command.
            let _ = setrlimit(Resource::Locks, limit);
            Ok(())
        };
        // SAFETY: The closure makes one system call, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(set_limit) };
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
