//! What differs between operating systems.

mod signals;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use self::signals::Signals;
#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;
