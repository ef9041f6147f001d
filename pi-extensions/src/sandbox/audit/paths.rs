//! The layout's protected paths that need comparing on this system.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_with::As;

use super::comparison::Comparison;
use super::stat::MountPoint;
use super::tree::{Depth, Node};
use crate::confinement::Access;
use crate::sandbox::AnyPath;
use crate::sandbox::kernel::Kernel;
use crate::sandbox::layout::Layout;
use crate::sandbox::policy::Policy;

#[derive(Serialize, Deserialize)]
pub struct ProtectedPath {
    #[serde(with = "As::<AnyPath>")]
    path: PathBuf,
    before: Option<Node>,
    depth: Depth,
    /// It is there while a read-only mount protects the content.
    mount: Option<MountPoint>,
    /// What the user has removed, and may bring back, as by switching branches.
    removed: Option<Node>,
}

impl ProtectedPath {
    /// Adds those that `policy` exposes, and that `all` does not have yet.
    pub fn record_missing(all: &mut Vec<Self>, layout: &Layout, policy: &Policy, kernel: Kernel) {
        for path in &layout.audited {
            // The settings may have made it writable on purpose.
            let is_protected = layout.access(path) != Access::Write || path.is_symlink();
            let is_repeated = all.iter().any(|earlier| earlier.path == *path);
            if !is_protected || is_repeated || !policy.is_in_open_folder(path) {
                continue;
            }
            let is_mounted = kernel.protects_inner_paths() && policy.access(path) != Access::Write;
            // A mounted folder can still be swapped for another, by renaming a folder above it.
            let can_be_swapped = policy.rules.contains_key(path) && path.is_dir();
            if is_mounted && !can_be_swapped {
                continue;
            }
            let depth = if !is_mounted {
                Depth::Whole
            } else if path.ends_with(pi::config::PROJECT_DIR) {
                Depth::Settings
            } else {
                // A folder on `PATH` may be large.
                Depth::Inode
            };
            all.push(Self {
                path: path.clone(),
                before: Node::read(path, depth, layout.agent_dir.as_deref()),
                depth,
                mount: is_mounted.then(|| MountPoint::of(path)),
                removed: None,
            });
        }
    }

    /// The record, if a command can destroy what it holds.
    pub fn at_risk(&self) -> Option<&Node> {
        if self.depth == Depth::Whole {
            return self.before.as_ref();
        }
        None
    }

    /// Takes the changes to `paths` for the user's.
    pub fn accept(&mut self, paths: &[PathBuf], layout: &Layout) {
        if paths.iter().any(|path| path.starts_with(&self.path)) {
            self.before = self.read(layout);
        }
    }

    pub fn undo_changes(&mut self, layout: &Layout, comparison: &mut Comparison) {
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
                if self.depth == Depth::Settings {
                    self.depth = Depth::Whole;
                }
                let content = self.read(layout);
                self.removed = std::mem::replace(&mut self.before, content);
                return;
            }
        }
        if let Some(removed) = &self.removed
            && let Some(now) = self.read(layout)
            && now.is_part_of(removed)
        {
            self.before = Some(now);
            return;
        }
        comparison.reconcile(&self.path, &mut self.before, layout);
    }

    fn read(&self, layout: &Layout) -> Option<Node> {
        Node::read(&self.path, self.depth, layout.agent_dir.as_deref())
    }
}
