//! Standard streams on Windows. It has no safe call to redirect them, so an extension's `println!` gets through.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;

pub fn take_stdout() -> io::Result<File> {
    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}

pub struct Diversion;

impl Diversion {
    pub fn begin(_: impl FnMut(String) + Send + 'static) -> io::Result<Self> {
        Ok(Self)
    }
}

pub fn suspend() -> io::Result<()> {
    Err(io::Error::other("Windows cannot suspend a program"))
}
