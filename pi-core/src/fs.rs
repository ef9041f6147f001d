//! File operations that lose nothing when they fail.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

/// Replaces a leading `~` with the user's home folder.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// What is in `folder`, by name, without hidden files. A folder that cannot be read counts as empty.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let visible = all.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut paths: Vec<_> = visible.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Opens a regular file. A pipe or a device could block forever or never end, so those are refused.
pub fn open_regular(path: &Path) -> io::Result<File> {
    match fs::metadata(path)?.file_type() {
        kind if kind.is_file() => File::open(path),
        kind if kind.is_dir() => Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder")),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// Reads `source` to its end, and fails if that is more than `limit` bytes away.
pub fn read_limited(source: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than the limit of {} MiB", limit >> 20);
    Ok(bytes)
}

/// Reads a configuration or instruction file of up to 16 MiB, or gives `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let bytes = match open_regular(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(None),
        opened => opened.map_err(Into::into).and_then(|file| read_limited(file, 16 << 20)),
    };
    let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Some(crate::text::decode(&bytes).into_owned()))
}

/// Writes a file so that a failure leaves the old one whole, and success keeps its mode, owner and links.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    write_with_mode(path, content, 0o666)
}

/// Like [`write()`], but a new file is readable by its owner only.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    write_with_mode(path, content, 0o600)
}

fn write_with_mode(path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    let target = resolve(path)?;
    let old = match open_regular(&target) {
        // A rename would get past a read-only file, so ask for the right to write it.
        Ok(_) => Some(File::options().read(true).write(true).open(&target)?),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let Some(old) = old else { return replace(&target, content, new_mode, None) };
    let metadata = old.metadata()?;
    if platform::has_other_names(&metadata) {
        return overwrite(old, content);
    }
    match replace(&target, content, 0o600, Some(&metadata)) {
        // The folder is closed to us, the file has another owner, or it is a mount point.
        Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ResourceBusy) => {
            overwrite(old, content)
        }
        replaced => replaced,
    }
}

/// The file that `path` leads to. Unlike `canonicalize`, it need not exist yet, and nor need the target of a link.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let (mut resolved, mut rest, mut links) = (PathBuf::new(), std::path::absolute(path)?, 0);
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return Ok(resolved),
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => drop(resolved.pop()),
            Some(part) => resolved.push(part),
        }
        rest = match fs::read_link(&resolved) {
            Ok(_) if links == 40 => return Err(io::Error::other("too many levels of symbolic links")),
            Ok(target) => {
                links += 1;
                resolved.pop();
                target.join(parts)
            }
            Err(_) => parts.as_path().into(),
        };
    }
}

fn replace(target: &Path, content: &[u8], mode: u32, old: Option<&fs::Metadata>) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    platform::set_mode(builder.prefix(".pi-"), mode);
    let mut new = builder.tempfile_in(target.parent().unwrap_or(target))?;
    new.as_file_mut().write_all(content)?;
    if let Some(old) = old {
        platform::copy_owner(new.as_file(), old)?;
        new.as_file().set_permissions(old.permissions())?;
        new.as_file().sync_data()?;
    }
    new.persist(target).map(drop).map_err(|failed| failed.error)
}

/// Writes in place, where a rename cannot do, and puts the old content back if that fails.
fn overwrite(mut file: File, content: &[u8]) -> io::Result<()> {
    let mut old = Vec::new();
    file.read_to_end(&mut old)?;
    let mut put = |bytes: &[u8]| {
        file.rewind()?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    };
    put(content).or_else(|error| put(&old).and(Err(error)))
}

/// Creates a folder, and its parents, that only the owner can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

#[cfg(unix)]
mod platform {
    use std::fs::{File, Metadata, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    pub fn has_other_names(metadata: &Metadata) -> bool {
        metadata.nlink() > 1
    }

    pub fn set_mode(builder: &mut tempfile::Builder, mode: u32) {
        builder.permissions(Permissions::from_mode(mode));
    }

    pub fn copy_owner(file: &File, from: &Metadata) -> std::io::Result<()> {
        let now = file.metadata()?;
        if (now.uid(), now.gid()) == (from.uid(), from.gid()) {
            return Ok(());
        }
        fchown(file, Some(from.uid()), Some(from.gid()))
    }
}

#[cfg(not(unix))]
mod platform {
    use std::fs::{File, Metadata};

    pub fn has_other_names(_: &Metadata) -> bool {
        false
    }

    pub fn set_mode(_: &mut tempfile::Builder, _: u32) {}

    pub fn copy_owner(_: &File, _: &Metadata) -> std::io::Result<()> {
        Ok(())
    }
}
