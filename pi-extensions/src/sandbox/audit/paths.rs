//! The layout's protected paths that need comparing on this system.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::findings::Findings;
use super::shelf::Shelf;
use super::tree::{self, Node};
use crate::confinement::Access;
use crate::sandbox::kernel::Kernel;
use crate::sandbox::policy::{Layout, Policy};

pub struct ProtectedPath {
    path: PathBuf,
    before: Option<Node>,
    /// It is there while a read-only mount protects the content.
    mount: Option<MountPoint>,
    /// What the user has removed, and may bring back, as by switching branches.
    removed: Option<Node>,
}

/// What tells that a mounted folder is still the same one.
#[derive(PartialEq)]
struct MountPoint {
    parent: Option<u64>,
    folder: Option<(u64, Option<SystemTime>)>,
}

impl MountPoint {
    fn of(path: &Path) -> Self {
        let parent = path.with_file_name("").metadata().ok();
        let folder = path.symlink_metadata().ok();
        Self {
            parent: parent.as_ref().map(tree::identity),
            folder: folder.map(|folder| (tree::identity(&folder), folder.created().ok())),
        }
    }
}

impl ProtectedPath {
    pub fn record_all(layout: &Layout, policy: &Policy, kernel: Kernel) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for path in &layout.audited {
            // The settings may have made it writable on purpose.
            let is_protected = layout.access(path) != Access::Write || path.is_symlink();
            let is_repeated = all.iter().any(|earlier| earlier.path == *path);
            if !is_protected || is_repeated || !policy.is_below_writable(path) {
                continue;
            }
            let is_mounted = kernel.protects_inner_paths() && policy.access(path) != Access::Write;
            // A mounted folder can still be swapped for another, by renaming a folder above it.
            let can_be_swapped = policy.rules.contains_key(path) && path.is_dir();
            if is_mounted && !can_be_swapped {
                continue;
            }
            // A folder on `PATH` may be large.
            let is_opaque = is_mounted && !path.ends_with(pi::config::PROJECT_DIR);
            all.push(Self {
                path: path.clone(),
                before: Node::read(path, is_opaque),
                mount: is_mounted.then(|| MountPoint::of(path)),
                removed: None,
            });
        }
        all
    }

    /// Takes a change to `path` for the user's.
    pub fn accept(&mut self, path: &Path) {
        if path.starts_with(&self.path) {
            self.before = self.read();
        }
    }

    pub fn undo_changes(&mut self, shelf: &Shelf, findings: &mut Findings) {
        // The folder that it is in may be removed as a whole.
        if !self.path.parent().is_some_and(Path::exists) {
            return;
        }
        if let Some(mount) = &self.mount {
            let now = MountPoint::of(&self.path);
            if now == *mount {
                return;
            }
            // No command can remove a mount point. The user can, and the mount goes with it.
            let is_users_doing = now.parent == mount.parent;
            self.mount = None;
            if is_users_doing {
                let content = self.read();
                self.removed = std::mem::replace(&mut self.before, content);
                return;
            }
        }
        if let Some(removed) = &self.removed
            && let Some(now) = self.read()
            && now.is_part_of(removed)
        {
            self.before = Some(now);
            return;
        }
        shelf.undo_changes(&self.path, self.before.as_ref(), findings);
    }

    fn read(&self) -> Option<Node> {
        Node::read(&self.path, matches!(self.before, Some(Node::Opaque(_))))
    }
}
