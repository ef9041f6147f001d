//! File operations that lose nothing when they fail.

mod write;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

pub use self::write::{write, write_private};
use crate::plain::text;

pub(crate) const MAX_TEXT_FILE_BYTES: u64 = 16 << 20;

/// Replaces a leading `~` with the user's home folder.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    expand_home_to(path.as_ref(), std::env::home_dir().as_deref())
}

pub(crate) fn expand_home_to(path: &Path, home: Option<&Path>) -> PathBuf {
    match (path.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// What is in `folder`, by name, without hidden files. A folder that cannot be read counts as
/// empty.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(listing) = folder.read_dir() else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for entry in listing.flatten() {
        if !entry.file_name().to_string_lossy().starts_with('.') {
            paths.push(entry.path());
        }
    }
    paths.sort();
    paths
}

/// Opens a regular file. A pipe or a device could block forever or never end, so those are refused.
pub fn open_regular(path: &Path) -> io::Result<File> {
    match fs::metadata(path)?.file_type() {
        kind if kind.is_file() => File::open(path),
        kind if kind.is_dir() => Err(io::Error::new(
            io::ErrorKind::IsADirectory,
            "it is a folder",
        )),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// Reads `source` to its end, and fails if that is more than `limit` bytes away.
pub fn read_limited(source: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= limit,
        "it is larger than the limit of {} MiB",
        limit >> 20
    );
    Ok(bytes)
}

/// Reads a configuration or instruction file of up to 16 MiB, or gives `None` if there is no such
/// file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let bytes = match open_regular(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(None),
        Err(error) => Err(error.into()),
        Ok(file) => read_limited(file, MAX_TEXT_FILE_BYTES),
    };
    let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Some(text::decode(&bytes).into_owned()))
}

/// The file that `path` leads to. Unlike `canonicalize`, it need not exist yet, and nor need the
/// target of a link.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    resolve_with(path, |link| fs::read_link(link))
}

pub(crate) fn resolve_with(
    path: &Path,
    read_link: impl Fn(&Path) -> io::Result<PathBuf>,
) -> io::Result<PathBuf> {
    /// As on Linux.
    const MAX_LINKS: usize = 40;

    let mut resolved = PathBuf::new();
    let mut rest = std::path::absolute(path)?;
    let mut links_followed = 0;
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return Ok(resolved),
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => {
                resolved.pop();
            }
            Some(part) => resolved.push(part),
        }
        let Ok(target) = read_link(&resolved) else {
            rest = parts.as_path().into();
            continue;
        };
        if links_followed == MAX_LINKS {
            return Err(io::Error::other("too many levels of symbolic links"));
        }
        links_followed += 1;
        resolved.pop();
        rest = target.join(parts);
    }
}

/// Creates a folder, and its parents, that only the owner can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
