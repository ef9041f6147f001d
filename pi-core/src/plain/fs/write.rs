//! Writing a file so that neither a failure nor a kill loses what it held.

use std::fs::File;
use std::io::{self, ErrorKind, Seek, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::{open_regular, resolve};

/// The usual mode of a new file, which the umask then narrows.
const SHARED_MODE: u32 = 0o666;
const PRIVATE_MODE: u32 = 0o600;
/// How much of a file's name goes into that of its backup, which must fit in 255 bytes.
const MAX_BACKUP_STEM_BYTES: usize = 200;

/// Writes a file so that a failure leaves the old one whole, and success keeps its mode, owner,
/// ACL, extended attributes and links.
///
/// A file that a rename cannot replace is written in place. Until that is done its old content is
/// in `NAME.XXXXXX.pi-backup`, beside it or, if its folder is closed to us, in the temporary
/// folder.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    write_with_mode(path, content, SHARED_MODE)
}

/// Like [`write()`], but a new file is readable by its owner only.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    write_with_mode(path, content, PRIVATE_MODE)
}

fn write_with_mode(path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    let target = resolve(path)?;
    match open_regular(&target) {
        Ok(_) => {}
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return replace(&target, content, new_mode, None);
        }
        Err(error) => return Err(error),
    }
    // A rename would get past a read-only file, so ask for the right to write it.
    let old = File::options().read(true).write(true).open(&target)?;
    if platform::has_hard_links(&old)? {
        return overwrite(&target, old, content);
    }
    // The new file is private until it has been given the old one's permissions.
    match replace(&target, content, PRIVATE_MODE, Some(&old)) {
        Err(error) if forbids_replacing(&error) => overwrite(&target, old, content),
        replaced => replaced,
    }
}

/// The folder is closed to us, the file is a mount point, or a new file cannot be given its owner
/// or its attributes.
fn forbids_replacing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied
            | ErrorKind::ReadOnlyFilesystem
            | ErrorKind::ResourceBusy
            | ErrorKind::Unsupported
    )
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn replace(target: &Path, content: &[u8], mode: u32, old: Option<&File>) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    platform::set_mode(builder.prefix(".pi-"), mode);
    let mut new = builder.tempfile_in(folder_of(target))?;
    new.as_file_mut().write_all(content)?;
    if let Some(old) = old {
        platform::copy_owner_and_attributes(old, new.as_file())?;
        new.as_file()
            .set_permissions(old.metadata()?.permissions())?;
        new.as_file().sync_data()?;
    }
    new.persist(target)?;
    Ok(())
}

/// Writes in place, and puts the old content back if that fails.
fn overwrite(target: &Path, mut file: File, mut content: &[u8]) -> io::Result<()> {
    let mut backup = back_up(target, &mut file)?;
    let Err(error) = fill(&mut file, &mut content) else {
        return Ok(());
    };
    backup.rewind()?;
    if fill(&mut file, &mut backup).is_ok() {
        return Err(error);
    }
    let (_, kept) = backup.keep()?;
    Err(io::Error::new(
        error.kind(),
        format!("{error}; its old content is in {}", kept.display()),
    ))
}

fn back_up(target: &Path, file: &mut File) -> io::Result<NamedTempFile> {
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!(
        "{}.",
        crate::plain::text::head(&name, MAX_BACKUP_STEM_BYTES)
    );
    let mut builder = tempfile::Builder::new();
    builder.prefix(&prefix).suffix(".pi-backup");
    let mut backup = builder
        .tempfile_in(folder_of(target))
        .or_else(|_| builder.tempfile())?;
    io::copy(file, backup.as_file_mut())?;
    backup.as_file().sync_data()?;
    Ok(backup)
}

fn fill(file: &mut File, content: &mut impl io::Read) -> io::Result<()> {
    file.rewind()?;
    let length = io::copy(content, file)?;
    file.set_len(length)?;
    file.sync_data()
}

#[cfg(unix)]
mod platform {
    use std::ffi::OsString;
    use std::fs::{File, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use xattr::FileExt;

    pub fn has_hard_links(file: &File) -> io::Result<bool> {
        Ok(file.metadata()?.nlink() > 1)
    }

    pub fn set_mode(builder: &mut tempfile::Builder, mode: u32) {
        builder.permissions(Permissions::from_mode(mode));
    }

    /// On Linux the ACL is one of the extended attributes.
    pub fn copy_owner_and_attributes(old: &File, new: &File) -> io::Result<()> {
        let wanted = old.metadata()?;
        let present = new.metadata()?;
        if present.uid() != wanted.uid() || present.gid() != wanted.gid() {
            fchown(new, Some(wanted.uid()), Some(wanted.gid()))?;
        }
        let names = attribute_names(old)?;
        // The new file may have got its folder's default ACL.
        for name in attribute_names(new)? {
            if !names.contains(&name) {
                new.remove_xattr(&name)?;
            }
        }
        for name in names {
            if let Some(value) = old.get_xattr(&name)?
                && new.get_xattr(&name)?.as_ref() != Some(&value)
            {
                new.set_xattr(&name, &value)?;
            }
        }
        Ok(())
    }

    fn attribute_names(file: &File) -> io::Result<Vec<OsString>> {
        match file.list_xattr() {
            Ok(names) => Ok(names.collect()),
            Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use std::fs::File;
    use std::io;

    pub fn has_hard_links(_: &File) -> io::Result<bool> {
        Ok(false)
    }

    pub fn set_mode(_: &mut tempfile::Builder, _: u32) {}

    pub fn copy_owner_and_attributes(_: &File, _: &File) -> io::Result<()> {
        Ok(())
    }
}
