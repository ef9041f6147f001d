//! What differs between operating systems.

mod signals;

use std::fs::File;
use std::io;

pub use self::signals::Signals;

/// Takes standard output for the front end, and points the process's own at standard error. What an extension or its
/// child prints then cannot corrupt the answer or a protocol.
#[cfg(unix)]
pub fn take_stdout() -> io::Result<File> {
    use std::os::fd::AsFd;
    let taken = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(taken.into())
}

/// Windows has no safe call for the redirection, so there an extension's `println!` still reaches standard output.
#[cfg(windows)]
pub fn take_stdout() -> io::Result<File> {
    use std::os::windows::io::AsHandle;
    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}
