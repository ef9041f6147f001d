//! The hooks and settings of a project's git folders: its own, its submodules' and worktrees', and
//! those of the repositories within it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_with::{As, Same};

use super::comparison::Comparison;
use super::git_settings::GitSettings;
use super::stat::{self, MountPoint};
use super::tree::{Depth, Node};
use crate::confinement::Access;
use crate::sandbox::AnyPath;
use crate::sandbox::git::{self, GitFolders, SETTINGS_FILES};
use crate::sandbox::kernel::Kernel;
use crate::sandbox::layout::Layout;
use crate::sandbox::policy::Policy;

#[derive(Default, Serialize, Deserialize)]
pub struct Repositories {
    /// The folders within the project that have a `.git`.
    #[serde(with = "As::<BTreeSet<AnyPath>>")]
    nested: BTreeSet<PathBuf>,
    /// A record stays when its folder goes, since that may have been moved.
    records: BTreeMap<Identity, Record>,
    /// The project's own hooks, if a read-only mount protects them.
    #[serde(with = "As::<Option<(AnyPath, Same)>>")]
    mounted_hooks: Option<(PathBuf, MountPoint)>,
}

/// What tells one git folder from another.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Identity {
    /// The project's own is whatever is at its path.
    Own(#[serde(with = "As::<AnyPath>")] PathBuf),
    /// Any other can be moved, or replaced by a new clone. That may get the same inode, but not the
    /// same time on the file `description`, which git writes only once. The folder's own time of birth
    /// is the second choice, because in a container it changes with the first write.
    Other(u64, Option<Duration>),
}

#[derive(Serialize, Deserialize)]
struct Record {
    hooks: Option<Node>,
    settings: [GitSettings; SETTINGS_FILES.len()],
}

impl Repositories {
    /// Takes the present state for the one to compare with.
    pub fn record_all(&mut self, layout: &Layout, policy: &Policy, kernel: Kernel) {
        let hooks = layout.git.common.join("hooks");
        self.mounted_hooks = None;
        if kernel.protects_inner_paths() && policy.rules.get(&hooks) == Some(&Access::Read) {
            let mount = MountPoint::of(&hooks);
            self.mounted_hooks = Some((hooks, mount));
        }
        self.nested
            .retain(|repository| repository.join(".git").exists());
        self.records
            .retain(|identity, _| !matches!(identity, Identity::Own(_)));
        for folder in self.git_folders(layout) {
            self.record(&folder, layout);
        }
    }

    pub fn hooks(&self) -> impl Iterator<Item = &Node> {
        self.records.values().flat_map(|record| &record.hooks)
    }

    /// Takes the changes to `paths` for the user's.
    pub fn accept(&mut self, paths: &[PathBuf], layout: &Layout) {
        for folder in self.git_folders(layout) {
            if paths.iter().any(|path| path.starts_with(&folder)) {
                self.record(&folder, layout);
            }
        }
    }

    pub fn undo_changes(&mut self, layout: &Layout, comparison: &mut Comparison) {
        for folder in self.git_folders(layout) {
            self.undo_changes_in(&folder, layout, comparison);
        }
    }

    /// Takes in the repositories that a search has found. `may_be_commands` says whether a command
    /// may have made or changed a path.
    pub fn add(
        &mut self,
        found: &[PathBuf],
        layout: &Layout,
        may_be_commands: impl Fn(&Path) -> bool,
        comparison: &mut Comparison,
    ) {
        if found
            .iter()
            .all(|repository| self.nested.contains(repository))
        {
            return;
        }
        let known = self.git_folders(layout);
        self.nested.extend(found.iter().cloned());
        for folder in self.git_folders(layout).difference(&known) {
            let mut names = SETTINGS_FILES.iter().chain(&["hooks"]);
            if names.any(|name| may_be_commands(&folder.join(name))) {
                self.undo_changes_in(folder, layout, comparison);
            } else {
                self.record(folder, layout);
            }
        }
    }

    /// They are looked up anew each time, because commands add some, and can point a `.git`
    /// elsewhere.
    fn git_folders(&self, layout: &Layout) -> BTreeSet<PathBuf> {
        let mut folders = vec![layout.git.own.clone(), layout.git.common.clone()];
        for repository in self.nested.iter().chain([&layout.project]) {
            folders.extend(GitFolders::of(repository).with_related());
        }
        // A `.git` may lead to one of the user's other repositories, which is not ours to change.
        folders
            .iter()
            .filter_map(|folder| folder.canonicalize().ok())
            .filter(|folder| layout.access(folder) == Access::Write)
            .collect()
    }

    fn record(&mut self, folder: &Path, layout: &Layout) {
        self.records
            .insert(Identity::of(folder, layout), Record::read(folder));
    }

    fn undo_changes_in(&mut self, folder: &Path, layout: &Layout, comparison: &mut Comparison) {
        let identity = Identity::of(folder, layout);
        let mut record = match self.records.remove(&identity) {
            Some(record) => record,
            None => self.familiar_part_of(folder),
        };
        let hooks = folder.join("hooks");
        if self.is_mounted(&hooks) {
            // Only the user can have changed them.
            record.hooks = read_hooks(folder);
        } else if layout.protects_hooks() {
            comparison.reconcile(&hooks, &mut record.hooks, layout);
        }
        for (name, settings) in SETTINGS_FILES.iter().zip(&mut record.settings) {
            let file = folder.join(name);
            if let Err(error) = settings.undo_changes(&file, comparison) {
                comparison.findings.fail(&file, &error);
            }
        }
        self.records.insert(identity, record);
    }

    fn is_mounted(&self, hooks: &Path) -> bool {
        self.mounted_hooks
            .as_ref()
            .is_some_and(|(path, mount)| path == hooks && *mount == MountPoint::of(hooks))
    }

    /// The record for a new git folder. It may keep the hooks and settings that the user has in
    /// another, as a copy does, or in their template.
    fn familiar_part_of(&self, folder: &Path) -> Record {
        let template = LazyCell::new(|| git::template_folder().map(|folder| Record::read(&folder)));
        let known = || self.records.values().chain(&*template);
        let found = Record::read(folder);

        let hooks = match found.hooks {
            Some(Node::Folder(mut entries)) => {
                entries.retain(|name, hook| {
                    let mut namesakes =
                        known().filter_map(|record| record.hooks.as_ref()?.get(name));
                    namesakes.any(|namesake| hook.is_part_of(namesake))
                });
                Some(Node::Folder(entries))
            }
            Some(link) if known().any(|record| record.hooks.as_ref() == Some(&link)) => Some(link),
            _ => None,
        };
        let settings = found.settings.map(|file| {
            let mut settings = file.programs().unwrap_or_default().to_vec();
            settings.retain(|setting| {
                let mut files = known().flat_map(|record| &record.settings);
                files.any(|file| file.programs().is_ok_and(|known| known.contains(setting)))
            });
            GitSettings::allowing(settings)
        });
        Record { hooks, settings }
    }
}

impl Record {
    fn read(folder: &Path) -> Self {
        Self {
            hooks: read_hooks(folder),
            settings: SETTINGS_FILES.map(|name| GitSettings::read(&folder.join(name))),
        }
    }
}

fn read_hooks(git_folder: &Path) -> Option<Node> {
    Node::read(&git_folder.join("hooks"), Depth::Whole, None)
}

impl Identity {
    fn of(folder: &Path, layout: &Layout) -> Self {
        if folder == layout.git.own || folder == layout.git.common {
            return Self::Own(folder.into());
        }
        let Ok(metadata) = folder.metadata() else {
            return Self::Other(0, None);
        };
        let time = match folder.join("description").metadata() {
            Ok(description) => description.modified(),
            Err(_) => metadata.created(),
        };
        // Serde cannot write a time from before the epoch.
        let since_epoch = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).ok();
        Self::Other(stat::inode(&metadata), time.ok().and_then(since_epoch))
    }
}
