//! What the tests share: a model server on loopback, a throwaway home for a binary, and tools to
//! call.

pub mod fuzz;
pub mod jsonrpc;
pub mod pictures;
pub mod probe;
pub mod replies;
pub mod screen;
pub mod server;
pub mod strict;
pub mod world;

use std::time::{Duration, Instant};

/// Fails unless `text` has `part` in it.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $part:expr) => {{
        let text = $text.to_string();
        let part = $part.to_string();
        assert!(text.contains(&part), "{part:?} is not in:\n{text}");
    }};
}

/// Fails if `text` has `part` in it.
#[macro_export]
macro_rules! assert_lacks {
    ($text:expr, $part:expr) => {{
        let text = $text.to_string();
        let part = $part.to_string();
        assert!(!text.contains(&part), "{part:?} is in:\n{text}");
    }};
}

/// The message of a result that must be an error, with its causes.
#[track_caller]
pub fn error_of<T>(result: pi::Result<T>) -> String {
    format!("{:#}", result.err().expect("an error"))
}

/// Waits until `condition` holds, and says whether it did within [`TIMEOUT`].
pub fn eventually(condition: impl FnMut() -> bool) -> bool {
    within(TIMEOUT, condition)
}

/// How long a test waits for something that must happen. It leaves room for a loaded machine, and
/// is below the minute after which the processes that tests expect to be killed end by themselves.
pub const TIMEOUT: Duration = Duration::from_secs(30);

fn within(timeout: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + timeout;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    true
}

/// Whether the process with this id runs. A zombie does not.
pub fn is_alive(pid: &str) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .expect("ps to run");
    !matches!(state.stdout.trim_ascii().first(), None | Some(b'Z'))
}
