//! The policy as the namespaces and mounts of one command.

use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use pi::prelude::*;
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use crate::confinement::Access;
use crate::sandbox::policy::Policy;

pub enum Mount {
    /// The mounts as the system has them, with any that are read-only there. The command's process
    /// keeps a copy of them here while it makes the rest read-only.
    Writable(OnceLock<OwnedFd>),
    ReadOnly,
    /// A mount point cannot be renamed, even if it lies below a later mount. There it does not stop
    /// a rename from the folder to another, as a mount in view would.
    Immovable,
    /// An empty folder that nobody may enter.
    HiddenFolder,
    /// A file that nobody may open.
    HiddenFile,
}

pub struct Namespaces {
    pub flags: UnshareFlags,
    /// The lines for `uid_map` and `gid_map`, with which the user stays who they are.
    pub id_maps: Option<[String; 2]>,
    /// Whether all is read-only that no mount makes writable.
    pub is_root_read_only: bool,
    pub mounts: Vec<(CString, Mount)>,
    pub cwd: CString,
}

impl Namespaces {
    fn without_mounts(has_network: bool, is_root_read_only: bool, cwd: CString) -> Self {
        let mut flags = UnshareFlags::NEWNS;
        if !has_network {
            flags |= UnshareFlags::NEWNET;
        }
        let mut id_maps = None;
        // In a user namespace, root could neither open other users' files nor unpack an archive.
        if !geteuid().is_root() {
            flags |= UnshareFlags::NEWUSER;
            id_maps =
                Some([geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1")));
        }
        Self {
            flags,
            id_maps,
            is_root_read_only,
            mounts: Vec::new(),
            cwd,
        }
    }

    /// Has each kind of mount, because a system may allow a namespace and refuse what is done in it.
    pub fn trial() -> Self {
        let mut trial = Self::without_mounts(true, true, c"/".into());
        trial.mounts = vec![
            (c"/dev/zero".into(), Mount::HiddenFile),
            (c"/usr".into(), Mount::Writable(OnceLock::new())),
            (c"/usr".into(), Mount::ReadOnly),
            (c"/dev".into(), Mount::HiddenFolder),
        ];
        trial
    }

    /// Landlock does not cover a file's mode, owner and times, so all else is mounted read-only.
    pub fn new(policy: &Policy, cwd: &Path) -> Result<Self> {
        let root = Path::new("/");
        let is_root_read_only = policy.access(root) != Access::Write;
        let mut namespaces =
            Self::without_mounts(policy.has_network, is_root_read_only, c_path(cwd)?);
        if !policy.is_read_only {
            // Scripts `touch` a log file that may be this one.
            namespaces
                .mounts
                .push((c"/dev/null".into(), Mount::Writable(OnceLock::new())));
        }
        for folder in &policy.immovable_folders {
            if !policy.rules.contains_key(folder) {
                namespaces.mounts.push((c_path(folder)?, Mount::Immovable));
            }
        }
        for (path, access) in &policy.rules {
            let mount = match access {
                Access::Write if path == root => continue,
                Access::Write => Mount::Writable(OnceLock::new()),
                Access::Read => Mount::ReadOnly,
                Access::None if path.is_dir() => Mount::HiddenFolder,
                Access::None => Mount::HiddenFile,
            };
            namespaces.mounts.push((c_path(path)?, mount));
        }
        Ok(namespaces)
    }
}

fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
