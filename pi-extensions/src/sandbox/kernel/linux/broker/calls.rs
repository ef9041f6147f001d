//! The system calls that the broker sees, and what their arguments mean.

use std::os::fd::RawFd;

use libc::c_long;
use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};

/// A place in the caller's memory.
pub type Address = u64;

/// A file, as a call names it.
#[derive(Clone, Copy)]
pub struct Name {
    /// The folder in which a relative path starts, or the file itself if there is no path.
    pub descriptor: RawFd,
    pub path: Option<Address>,
    pub flags: AtFlags,
}

#[derive(Clone, Copy)]
pub enum Call {
    ChangeMetadata(Name),
    /// With the socket's address and its length.
    Connect(Address, usize),
    Truncate(Name, u64),
    Open(Name, OFlags, Mode),
    MakeFolder(Name, Mode),
    Remove(Name),
    Rename(Name, Name, RenameFlags),
    Link(Name, Name),
    /// With the link's text.
    Symlink(Address, Name),
}

/// Each call's number, with the function that reads its arguments.
pub type Table = &'static [(c_long, fn([u64; 6]) -> Call)];

pub const CHECKED: &[Table] = &[METADATA, OLD_METADATA, UNCOVERED];
pub const ALL: &[Table] = &[METADATA, OLD_METADATA, UNCOVERED, FILES, OLD_FILES];

/// These open files in ways that the broker does not follow. Programs do without them on older kernels.
pub const OPAQUE: &[c_long] = &[libc::SYS_io_uring_setup, libc::SYS_openat2];

// These are newer than `libc`'s lists, and the same on every processor.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;

const NO_FOLLOW: u64 = libc::AT_SYMLINK_NOFOLLOW as u64;

/// The calls that change a file's mode, owner, times or attributes.
#[rustfmt::skip]
pub const METADATA: Table = &[
    (libc::SYS_fchmod, |[file, ..]| Call::ChangeMetadata(opened(file))),
    (libc::SYS_fchown, |[file, ..]| Call::ChangeMetadata(opened(file))),
    (libc::SYS_fsetxattr, |[file, ..]| Call::ChangeMetadata(opened(file))),
    (libc::SYS_fremovexattr, |[file, ..]| Call::ChangeMetadata(opened(file))),
    (libc::SYS_setxattr, |[path, ..]| Call::ChangeMetadata(named(path, 0))),
    (libc::SYS_removexattr, |[path, ..]| Call::ChangeMetadata(named(path, 0))),
    (libc::SYS_lsetxattr, |[path, ..]| Call::ChangeMetadata(named(path, NO_FOLLOW))),
    (libc::SYS_lremovexattr, |[path, ..]| Call::ChangeMetadata(named(path, NO_FOLLOW))),
    (libc::SYS_fchmodat, |[folder, path, ..]| Call::ChangeMetadata(at(folder, path, 0))),
    (libc::SYS_fchownat, |[folder, path, _, _, flags, _]| Call::ChangeMetadata(at(folder, path, flags))),
    (libc::SYS_utimensat, |[folder, path, _, flags, ..]| Call::ChangeMetadata(at(folder, path, flags))),
    (SYS_FCHMODAT2, |[folder, path, _, flags, ..]| Call::ChangeMetadata(at(folder, path, flags))),
    (SYS_SETXATTRAT, |[folder, path, flags, ..]| Call::ChangeMetadata(at(folder, path, flags))),
    (SYS_REMOVEXATTRAT, |[folder, path, flags, ..]| Call::ChangeMetadata(at(folder, path, flags))),
];

/// Older versions of Landlock do not cover these.
#[rustfmt::skip]
const UNCOVERED: Table = &[
    (libc::SYS_connect, |[_, address, length, ..]| Call::Connect(address, length as u32 as usize)),
    (libc::SYS_truncate, |[path, length, ..]| Call::Truncate(named(path, 0), length)),
];

#[rustfmt::skip]
const FILES: Table = &[
    (libc::SYS_openat, |[folder, path, flags, mode, ..]| open(at(folder, path, 0), flags, mode)),
    (libc::SYS_mkdirat, |[folder, path, mode, ..]| Call::MakeFolder(at(folder, path, 0), to_mode(mode))),
    (libc::SYS_unlinkat, |[folder, path, flags, ..]| Call::Remove(at(folder, path, flags))),
    (libc::SYS_symlinkat, |[text, folder, path, ..]| Call::Symlink(text, at(folder, path, 0))),
    (libc::SYS_linkat, |[from, old, to, new, flags, _]| link(at(from, old, flags), at(to, new, 0))),
    (libc::SYS_renameat2, |[from, old, to, new, flags, _]| rename(at(from, old, 0), at(to, new, 0), flags)),
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    (libc::SYS_renameat, |[from, old, to, new, ..]| rename(at(from, old, 0), at(to, new, 0), 0)),
];

// Newer processors have only the forms above.
pub const OLD_METADATA: Table = old::METADATA;
const OLD_FILES: Table = old::FILES;

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
mod old {
    use super::{Call, NO_FOLLOW, Table, at, link, named, open, rename, to_mode};

    const CREATE: u64 = (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64;

    pub const METADATA: Table = &[
        (libc::SYS_chmod, |[path, ..]| Call::ChangeMetadata(named(path, 0))),
        (libc::SYS_chown, |[path, ..]| Call::ChangeMetadata(named(path, 0))),
        (libc::SYS_utime, |[path, ..]| Call::ChangeMetadata(named(path, 0))),
        (libc::SYS_utimes, |[path, ..]| Call::ChangeMetadata(named(path, 0))),
        (libc::SYS_lchown, |[path, ..]| Call::ChangeMetadata(named(path, NO_FOLLOW))),
        (libc::SYS_futimesat, |[folder, path, ..]| Call::ChangeMetadata(at(folder, path, 0))),
    ];

    pub const FILES: Table = &[
        (libc::SYS_open, |[path, flags, mode, ..]| open(named(path, 0), flags, mode)),
        (libc::SYS_creat, |[path, mode, ..]| open(named(path, 0), CREATE, mode)),
        (libc::SYS_mkdir, |[path, mode, ..]| Call::MakeFolder(named(path, 0), to_mode(mode))),
        (libc::SYS_unlink, |[path, ..]| Call::Remove(named(path, 0))),
        (libc::SYS_rmdir, |[path, ..]| Call::Remove(named(path, libc::AT_REMOVEDIR as u64))),
        (libc::SYS_symlink, |[text, path, ..]| Call::Symlink(text, named(path, 0))),
        (libc::SYS_link, |[old, new, ..]| link(named(old, 0), named(new, 0))),
        (libc::SYS_rename, |[old, new, ..]| rename(named(old, 0), named(new, 0), 0)),
    ];
}

#[cfg(not(target_arch = "x86_64"))]
mod old {
    pub const METADATA: super::Table = &[];
    pub const FILES: super::Table = &[];
}

pub fn numbers(tables: &[Table]) -> impl Iterator<Item = c_long> {
    tables.iter().copied().flatten().map(|(number, _)| *number)
}

pub fn decode(tables: &[Table], data: &libc::seccomp_data) -> Option<Call> {
    let mut calls = tables.iter().copied().flatten();
    let (_, read) = calls.find(|(number, _)| *number == c_long::from(data.nr))?;
    Some(read(data.args))
}

fn at(descriptor: u64, path: Address, flags: u64) -> Name {
    Name {
        descriptor: descriptor as RawFd,
        path: (path != 0).then_some(path),
        flags: AtFlags::from_bits_retain(flags as u32),
    }
}

fn named(path: Address, flags: u64) -> Name {
    at(libc::AT_FDCWD as u64, path, flags)
}

fn opened(descriptor: u64) -> Name {
    at(descriptor, 0, 0)
}

fn to_mode(mode: u64) -> Mode {
    Mode::from_bits_retain(mode as u32 & 0o7777)
}

fn open(mut name: Name, flags: u64, mode: u64) -> Call {
    let flags = OFlags::from_bits_retain(flags as u32);
    if flags.contains(OFlags::NOFOLLOW) || flags.contains(OFlags::CREATE | OFlags::EXCL) {
        name.flags |= AtFlags::SYMLINK_NOFOLLOW;
    }
    Call::Open(name, flags, to_mode(mode))
}

/// Unlike the others, this call follows a link only if it is told to.
fn link(mut old: Name, new: Name) -> Call {
    if !old.flags.contains(AtFlags::SYMLINK_FOLLOW) {
        old.flags |= AtFlags::SYMLINK_NOFOLLOW;
    }
    Call::Link(old, new)
}

fn rename(old: Name, new: Name, flags: u64) -> Call {
    Call::Rename(old, new, RenameFlags::from_bits_retain(flags as u32))
}
