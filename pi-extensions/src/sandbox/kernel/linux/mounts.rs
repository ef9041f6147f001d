//! The policy as the namespaces and mounts of one command.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use pi::prelude::*;
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use crate::confinement::Access;
use crate::sandbox::policy::Policy;

pub enum Mount {
    Writable,
    ReadOnly,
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
            (c"/usr".into(), Mount::ReadOnly),
            (c"/dev".into(), Mount::HiddenFolder),
        ];
        trial
    }

    pub fn new(policy: &Policy, mounts_all: bool, cwd: &Path) -> Result<Self> {
        let is_root_read_only = mounts_all && policy.access(Path::new("/")) != Access::Write;
        let mut namespaces =
            Self::without_mounts(policy.has_network, is_root_read_only, c_path(cwd)?);
        for (path, access) in &policy.rules {
            let mut outer_rules = path
                .ancestors()
                .skip(1)
                .filter_map(|folder| policy.rules.get(folder));
            let is_in_read_only_mount =
                is_root_read_only || outer_rules.any(|outer| *outer == Access::Read);
            let mount = match access {
                Access::Write if is_in_read_only_mount && is_on_writable_mount(path) => {
                    Mount::Writable
                }
                Access::Write => continue,
                Access::Read => Mount::ReadOnly,
                Access::None if path.is_dir() => Mount::HiddenFolder,
                Access::None => Mount::HiddenFile,
            };
            namespaces.mounts.push((c_path(path)?, mount));
        }
        Ok(namespaces)
    }
}

/// What the system has mounted read-only stays so.
fn is_on_writable_mount(path: &Path) -> bool {
    rustix::fs::statvfs(path)
        .is_ok_and(|mount| !mount.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY))
}

fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
