//! Makes a call for the command, where the policy allows it and Landlock does not: directly in a split
//! folder, in its git folder, and in the entries that are newer than the command.
//!
//! It acts on the very files and folders that it has judged, so no change of a path can mislead it.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::caller::{Caller, Entry, Found};
use super::calls::{Address, Call, Name};
use super::identity::Identity;
use super::listener::Answer;
use crate::sandbox::layout::Layout;

/// `None` leaves the call to the kernel, and so does an error.
type Decision = io::Result<Option<Answer>>;

pub struct Proxy {
    layout: Arc<Layout>,
    /// The device and inode of each path that Landlock lets the command write. Its rules hold for
    /// those, and not for what takes their place.
    granted: HashMap<PathBuf, (u64, u64)>,
    /// Git's hooks, if there is no repository yet. `git init` needs them, and they are compared later.
    future_hooks: Option<PathBuf>,
    own_identity: Identity,
}

fn inode(path: &Path) -> Option<(u64, u64)> {
    let metadata = path.symlink_metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

impl Proxy {
    pub fn new(layout: Arc<Layout>, granted_paths: &[PathBuf]) -> io::Result<Self> {
        let mut granted = HashMap::new();
        for path in granted_paths {
            if let Some(inode) = inode(path) {
                granted.insert(path.clone(), inode);
            }
        }
        let hooks = layout.git.common.join("hooks");
        let future_hooks = (!layout.git.common.exists()).then_some(hooks);
        Ok(Self {
            layout,
            granted,
            future_hooks,
            own_identity: Identity::of(Path::new("/proc/self"))?,
        })
    }

    pub fn answer(&self, call: Call, caller: &Caller) -> Decision {
        match call {
            Call::Open(name, flags, mode) => self.open(caller, name, flags, mode),
            Call::Truncate(name, length) => self.truncate(caller, name, length),
            Call::MakeFolder(name, mode) => self.make_folder(caller, name, mode),
            Call::Remove(name) => self.remove(caller, name),
            Call::Rename(old, new, flags) => self.rename(caller, old, new, flags),
            Call::Link(old, new) => self.link(caller, old, new),
            Call::Symlink(text, name) => self.symlink(caller, text, name),
            Call::ChangeMetadata(_) | Call::Connect(..) => Ok(None),
        }
    }

    fn open(&self, caller: &Caller, name: Name, flags: OFlags, mode: Mode) -> Decision {
        if flags.contains(OFlags::TMPFILE) {
            return self.refuse_unnamed_file(caller, name);
        }
        if flags.intersects(OFlags::PATH | OFlags::DIRECTORY) {
            return Ok(None);
        }
        let file = match caller.find(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return self.create(caller, name, flags, mode);
            }
            result => result?,
        };
        if flags.contains(OFlags::CREATE | OFlags::EXCL) || !self.should_open(&file) {
            return Ok(None);
        }
        self.act_for(caller, |_| Ok(opened(reopen(&file, flags)?, flags)))
    }

    /// A file without a name could not be judged later. With this error, programs use a named one.
    fn refuse_unnamed_file(&self, caller: &Caller, name: Name) -> Decision {
        let folder = caller.find(name)?;
        if self.is_writable(&folder) && !self.is_granted(&folder.path) {
            return Ok(Some(Answer::Failed(Errno::OPNOTSUPP)));
        }
        Ok(None)
    }

    fn create(&self, caller: &Caller, name: Name, flags: OFlags, mode: Mode) -> Decision {
        if !flags.contains(OFlags::CREATE) {
            return Ok(None);
        }
        let entry = caller.find_new_file(name)?;
        if !self.may_replace(&entry) || self.is_granted(&entry.folder.path) {
            return Ok(None);
        }
        self.act_for(caller, |other_umask| {
            let mode = mode - other_umask.unwrap_or(Mode::empty());
            let exclusive = flags | OFlags::EXCL | OFlags::CLOEXEC;
            let file = match rustix::fs::openat(&entry.folder.handle, &entry.name, exclusive, mode)
            {
                Err(Errno::EXIST) if !flags.contains(OFlags::EXCL) => {
                    return self.open_after_race(caller, name, flags);
                }
                result => result?,
            };
            if other_umask.is_some() {
                rustix::fs::fchmod(&file, mode)?;
            }
            Ok(opened(file, flags))
        })
    }

    /// Opens a file that somebody else has made since it was found to be missing.
    fn open_after_race(&self, caller: &Caller, name: Name, flags: OFlags) -> Result<Answer, Errno> {
        match caller.find(name) {
            Ok(file) if self.should_open(&file) => Ok(opened(reopen(&file, flags)?, flags)),
            _ => Ok(Answer::Continue),
        }
    }

    fn truncate(&self, caller: &Caller, name: Name, length: u64) -> Decision {
        let file = caller.find(name)?;
        if !self.should_open(&file) {
            return Ok(None);
        }
        self.act_for(caller, |_| {
            rustix::fs::ftruncate(reopen(&file, OFlags::WRONLY)?, length)?;
            Ok(Answer::Done)
        })
    }

    fn make_folder(&self, caller: &Caller, name: Name, mode: Mode) -> Decision {
        let entry = caller.find_entry(name)?;
        if !self.may_make_or_remove(&entry) || self.is_granted(&entry.folder.path) {
            return Ok(None);
        }
        self.act_for(caller, |other_umask| {
            let mode = mode - other_umask.unwrap_or(Mode::empty());
            rustix::fs::mkdirat(&entry.folder.handle, &entry.name, mode)?;
            if other_umask.is_some() {
                entry.set_folder_mode(mode)?;
            }
            Ok(Answer::Done)
        })
    }

    fn remove(&self, caller: &Caller, name: Name) -> Decision {
        let entry = caller.find_entry(name)?;
        let is_allowed = if name.flags.contains(AtFlags::REMOVEDIR) {
            self.may_make_or_remove(&entry)
        } else {
            self.may_replace(&entry)
        };
        if !is_allowed || self.is_granted(&entry.folder.path) {
            return Ok(None);
        }
        self.act_for(caller, |_| {
            rustix::fs::unlinkat(&entry.folder.handle, &entry.name, name.flags)?;
            Ok(Answer::Done)
        })
    }

    fn rename(&self, caller: &Caller, old: Name, new: Name, flags: RenameFlags) -> Decision {
        let old = caller.find_entry(old)?;
        let new = caller.find_entry(new)?;
        let is_allowed = self.may_replace(&old) && self.may_replace(&new);
        let is_granted = self.is_granted(&old.folder.path) && self.is_granted(&new.folder.path);
        // That flag makes a device file.
        if !is_allowed || is_granted || flags.contains(RenameFlags::WHITEOUT) {
            return Ok(None);
        }
        self.act_for(caller, |_| {
            let from = &old.folder.handle;
            let to = &new.folder.handle;
            rustix::fs::renameat_with(from, &old.name, to, &new.name, flags)?;
            Ok(Answer::Done)
        })
    }

    fn link(&self, caller: &Caller, old: Name, new: Name) -> Decision {
        let old = caller.find(old)?;
        let new = caller.find_entry(new)?;
        let is_allowed = self.is_writable(&old) && self.may_replace(&new);
        let is_granted =
            self.is_granted(&old.path.with_file_name("")) && self.is_granted(&new.folder.path);
        if !is_allowed || is_granted {
            return Ok(None);
        }
        self.act_for(caller, |_| {
            let folder = &new.folder.handle;
            rustix::fs::linkat(CWD, old.link(), folder, &new.name, AtFlags::SYMLINK_FOLLOW)?;
            Ok(Answer::Done)
        })
    }

    fn symlink(&self, caller: &Caller, text: Address, name: Name) -> Decision {
        let entry = caller.find_entry(name)?;
        if !self.may_replace(&entry) || self.is_granted(&entry.folder.path) {
            return Ok(None);
        }
        let text = caller.read_path(text)?;
        self.act_for(caller, |_| {
            rustix::fs::symlinkat(&text, &entry.folder.handle, &entry.name)?;
            Ok(Answer::Done)
        })
    }

    /// Makes the call, unless the caller has other rights than we have. `action` gets the caller's
    /// umask if that is not ours, which is the one that the kernel applies.
    fn act_for(
        &self,
        caller: &Caller,
        action: impl FnOnce(Option<Mode>) -> Result<Answer, Errno>,
    ) -> Decision {
        let identity = caller.identity()?;
        if !identity.has_rights_of(&self.own_identity) || !caller.is_waiting() {
            return Ok(None);
        }
        let mut other_umask = None;
        if identity.umask != self.own_identity.umask {
            other_umask = Some(identity.umask);
        }
        Ok(Some(action(other_umask).unwrap_or_else(Answer::Failed)))
    }

    fn is_granted(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| {
            let granted = self.granted.get(folder);
            granted.is_some_and(|granted| inode(folder) == Some(*granted))
        })
    }

    fn is_unprotected(&self, path: &Path) -> bool {
        let hooks = self.future_hooks.as_ref();
        self.layout.is_unprotected(path) || hooks.is_some_and(|hooks| path.starts_with(hooks))
    }

    fn is_writable(&self, file: &Found) -> bool {
        file.has_path() && self.is_unprotected(&file.path)
    }

    /// Opening anything but a regular file could block the broker.
    fn should_open(&self, file: &Found) -> bool {
        file.metadata.is_file() && self.is_writable(file) && !self.is_granted(&file.path)
    }

    /// Whether an empty folder may be made or removed here.
    fn may_make_or_remove(&self, entry: &Entry) -> bool {
        self.is_writable(&entry.folder) && self.is_unprotected(&entry.path())
    }

    /// Whether anything may come or go here, with all that is below it.
    fn may_replace(&self, entry: &Entry) -> bool {
        self.may_make_or_remove(entry) && !self.layout.has_protected_path_below(&entry.path())
    }
}

fn reopen(file: &Found, flags: OFlags) -> Result<OwnedFd, Errno> {
    let flags = (flags - OFlags::NOFOLLOW - OFlags::CREATE) | OFlags::CLOEXEC;
    rustix::fs::open(file.link(), flags, Mode::empty())
}

fn opened(file: OwnedFd, flags: OFlags) -> Answer {
    Answer::Opened {
        file,
        closes_on_exec: flags.contains(OFlags::CLOEXEC),
    }
}
