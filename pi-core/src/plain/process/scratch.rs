//! A private folder for the files of commands, which goes when this process does.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;

use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempDir};

/// A model comes back to a command's full output soon or never, so only the latest files are kept.
const MAX_FILES: usize = 32;

static SCRATCH: Mutex<Scratch> = Mutex::new(Scratch {
    folder: None,
    kept: VecDeque::new(),
});

struct Scratch {
    folder: Option<TempDir>,
    kept: VecDeque<PathBuf>,
}

/// A new file that only its owner can read. It is removed when it is dropped, unless it is given to
/// [`keep`].
pub fn file(prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(prefix)
        .suffix(suffix)
        .tempfile_in(root()?)
}

/// The temporary folder with this name, which only its owner can enter. It is made if it is
/// missing, and goes when this process does.
pub fn private_folder(name: &str) -> io::Result<PathBuf> {
    let folder = root()?.join(name);
    crate::plain::fs::create_private_dir(&folder)?;
    folder.canonicalize()
}

fn root() -> io::Result<PathBuf> {
    let mut scratch = SCRATCH.lock();
    // A command may have emptied the temporary folder.
    let folder = match scratch.folder.take() {
        Some(folder) if folder.path().is_dir() => folder,
        _ => new_folder()?,
    };
    Ok(scratch.folder.insert(folder).path().into())
}

fn new_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix("pi-commands-").tempdir()?;
    #[cfg(unix)]
    super::watchdog::watch_scratch(folder.path());
    Ok(folder)
}

/// Keeps `file` until newer ones push it out.
pub fn keep(file: NamedTempFile) -> io::Result<PathBuf> {
    let (_, path) = file.keep()?;
    let mut scratch = SCRATCH.lock();
    scratch.kept.push_back(path.clone());
    if scratch.kept.len() > MAX_FILES
        && let Some(oldest) = scratch.kept.pop_front()
    {
        // A command may have removed it already.
        let _ = std::fs::remove_file(oldest);
    }
    Ok(path)
}

pub fn remove_all() {
    let mut scratch = SCRATCH.lock();
    scratch.folder = None;
    scratch.kept.clear();
}
