//! Standard streams on Windows. It has no safe call to redirect them, so an extension's `println!`
//! gets through.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;

pub fn take_stdout() -> io::Result<File> {
    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}

pub struct OutputCapture;

impl OutputCapture {
    pub fn begin(_: impl FnMut(String) + Send + 'static) -> io::Result<Self> {
        Ok(Self)
    }
}

pub fn suspend() -> io::Result<()> {
    Err(io::Error::other("Windows cannot suspend a program"))
}

pub fn raw_stdin() -> io::Result<File> {
    Ok(io::stdin().as_handle().try_clone_to_owned()?.into())
}

/// Does nothing, because there is no safe call for it and the read itself waits. So over RPC, a
/// rebuilt binary takes over only when the client's next line has come.
pub fn wait_for_stdin() {}

/// Windows cannot replace a process, so this one waits for the other.
pub fn replace_process(command: &mut std::process::Command) -> io::Result<std::process::ExitCode> {
    let status = command.status()?;
    std::process::exit(status.code().unwrap_or(1))
}

/// Does nothing, because making a symbolic link takes a privilege on Windows. Only a crate that
/// reads files through `CARGO_MANIFEST_DIR` needs the links.
#[cfg(feature = "builder")]
pub fn link(_: &std::path::Path, _: &std::path::Path) -> io::Result<()> {
    Ok(())
}

/// Does nothing, because Windows has no safe call for it.
#[cfg(feature = "builder")]
pub fn discard_typed_input() {}
