//! Finds what a paused call names, as its process would.

use std::ffi::{CStr, OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::calls::{Address, Name};
use super::identity::Identity;
use super::listener::Listener;

/// A descriptor with these only pins a file, and neither blocks nor needs a right to it.
const PIN: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// The kernel's limit for one path.
const MAX_LINKS: usize = 40;

const STANDARD_STREAMS: [&str; 3] = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
const DESCRIPTOR_FOLDERS: [&str; 3] = ["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"];

pub struct Caller<'a> {
    listener: &'a Listener,
    id: u64,
    /// Its folder in `/proc`.
    process: PathBuf,
}

/// A file that exists. Whatever happens to its path, the handle stays with this file.
pub struct Found {
    pub handle: File,
    pub path: PathBuf,
    pub metadata: Metadata,
}

/// A name in a folder, which need not exist.
pub struct Entry {
    pub folder: Found,
    /// It keeps a slash at its end, which means something to the kernel.
    pub name: OsString,
}

impl Found {
    pub fn new(handle: OwnedFd) -> io::Result<Self> {
        let handle = File::from(handle);
        Ok(Self {
            path: link_to(&handle).read_link()?,
            metadata: handle.metadata()?,
            handle,
        })
    }

    /// A path that leads to this very file.
    pub fn link(&self) -> PathBuf {
        link_to(&self.handle)
    }

    /// Whether `path` leads to it. A pipe has no path, and nor has a file that has been removed.
    pub fn has_path(&self) -> bool {
        self.path.is_absolute() && !self.path.as_os_str().as_bytes().ends_with(b" (deleted)")
    }
}

impl Entry {
    pub fn path(&self) -> PathBuf {
        self.folder.path.join(&self.name).components().collect()
    }

    /// Sets the permissions of the folder here. It keeps a set-group-ID bit that it has inherited.
    pub fn set_folder_mode(&self, mode: Mode) -> Result<(), Errno> {
        // A slash at the end would have the kernel follow a link.
        let name: PathBuf = Path::new(&self.name).components().collect();
        let flags = PIN | OFlags::DIRECTORY | OFlags::NOFOLLOW;
        let folder = rustix::fs::openat(&self.folder.handle, name, flags, Mode::empty())?;
        let inherited = Mode::from_raw_mode(rustix::fs::fstat(&folder)?.st_mode) & Mode::SGID;
        rustix::fs::chmod(link_to(&folder), mode | inherited)
    }
}

impl<'a> Caller<'a> {
    pub fn new(listener: &'a Listener, request: &libc::seccomp_notif) -> Self {
        Self {
            listener,
            id: request.id,
            process: format!("/proc/{}", request.pid).into(),
        }
    }

    /// If it is not, what has been read may be another process's.
    pub fn is_waiting(&self) -> bool {
        self.listener.is_waiting(self.id)
    }

    pub fn identity(&self) -> io::Result<Identity> {
        Identity::of(&self.process)
    }

    /// Reading its memory takes the right to trace it.
    pub fn is_readable(&self) -> bool {
        self.memory().is_ok()
    }

    fn memory(&self) -> io::Result<File> {
        File::open(self.process.join("mem"))
    }

    /// Reads up to `length` bytes.
    pub fn read(&self, address: Address, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let count = self.memory()?.read_at(&mut bytes, address)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    pub fn read_path(&self, address: Address) -> io::Result<PathBuf> {
        let bytes = self.read(address, libc::PATH_MAX as usize)?;
        let text = CStr::from_bytes_until_nul(&bytes).map_err(io::Error::other)?;
        Ok(OsStr::from_bytes(text.to_bytes()).into())
    }

    pub fn find(&self, name: Name) -> io::Result<Found> {
        let Some(address) = name.path else {
            return Found::new(self.descriptor(name.descriptor)?);
        };
        self.find_at(name.descriptor, &self.read_path(address)?, name.flags)
    }

    pub fn find_at(&self, folder: RawFd, path: &Path, flags: AtFlags) -> io::Result<Found> {
        if path.as_os_str().is_empty() && flags.contains(AtFlags::EMPTY_PATH) {
            return Found::new(self.descriptor(folder)?);
        }
        let follows_links = !flags.contains(AtFlags::SYMLINK_NOFOLLOW);
        if let Some((descriptor, rest)) = through_descriptor(path) {
            if !rest.as_os_str().is_empty() {
                return self.find_at(descriptor, rest, flags);
            }
            if follows_links {
                return Found::new(self.descriptor(descriptor)?);
            }
        }

        // Any other link in `/proc/self` would lead to a file of ours.
        let mut resolution = ResolveFlags::NO_MAGICLINKS;
        let start = if path.is_absolute() {
            resolution |= ResolveFlags::IN_ROOT;
            self.pin("root")?
        } else {
            self.descriptor(folder)?
        };
        let mut pin = PIN;
        pin.set(OFlags::NOFOLLOW, !follows_links);
        let handle = loop {
            match rustix::fs::openat2(&start, path, pin, Mode::empty(), resolution) {
                // A rename somewhere on the system has met a `..` in the path.
                Err(Errno::AGAIN) if self.is_waiting() => {}
                result => break result?,
            }
        };
        Found::new(handle)
    }

    pub fn find_entry(&self, name: Name) -> io::Result<Entry> {
        let path = self.read_path(name.path.ok_or(io::ErrorKind::InvalidInput)?)?;
        self.find_entry_at(name.descriptor, &path)
    }

    /// Where `open` makes a missing file, which may be at the end of some links.
    pub fn find_new_file(&self, name: Name) -> io::Result<Entry> {
        let mut entry = self.find_entry(name)?;
        if name.flags.contains(AtFlags::SYMLINK_NOFOLLOW) {
            return Ok(entry);
        }
        for _ in 0..MAX_LINKS {
            let Ok(text) = entry.path().read_link() else {
                return Ok(entry);
            };
            entry = self.find_entry_at(libc::AT_FDCWD, &entry.folder.path.join(text))?;
        }
        Err(Errno::LOOP.into())
    }

    fn find_entry_at(&self, start: RawFd, path: &Path) -> io::Result<Entry> {
        let (folder, name) = split_off_name(path).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(Entry {
            folder: self.find_at(start, folder, AtFlags::empty())?,
            name: name.into(),
        })
    }

    fn descriptor(&self, number: RawFd) -> io::Result<OwnedFd> {
        if number == libc::AT_FDCWD {
            return self.pin("cwd");
        }
        self.pin(&format!("fd/{number}"))
    }

    fn pin(&self, link: &str) -> io::Result<OwnedFd> {
        let link = self.process.join(link);
        Ok(rustix::fs::open(link, PIN, Mode::empty())?)
    }
}

fn link_to(handle: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// The descriptor that a path such as `/dev/fd/3/a` starts with, and the rest of the path.
fn through_descriptor(path: &Path) -> Option<(RawFd, &Path)> {
    for (number, stream) in (0..).zip(STANDARD_STREAMS) {
        if path.as_os_str() == stream {
            return Some((number, Path::new("")));
        }
    }
    let within = |folder| path.strip_prefix(folder).ok();
    let mut parts = DESCRIPTOR_FOLDERS.into_iter().find_map(within)?.iter();
    let number = parts.next()?.to_str()?.parse().ok()?;
    Some((number, parts.as_path()))
}

/// `None` if the path does not end in a name. `Path::file_name` would take `a/.` for `a`.
fn split_off_name(path: &Path) -> Option<(&Path, &OsStr)> {
    let bytes = path.as_os_str().as_bytes();
    let end = bytes.iter().rposition(|&byte| byte != b'/')? + 1;
    let slash = bytes[..end].iter().rposition(|&byte| byte == b'/');
    let start = slash.map_or(0, |slash| slash + 1);
    if matches!(&bytes[start..end], b"." | b"..") {
        return None;
    }
    let folder = if start == 0 { b"." } else { &bytes[..start] };
    Some((
        Path::new(OsStr::from_bytes(folder)),
        OsStr::from_bytes(&bytes[start..]),
    ))
}
