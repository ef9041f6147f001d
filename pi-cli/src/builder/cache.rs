//! Where builds are kept. All projects share one target folder. Each version of `pi` has a folder
//! with its source, and in that a folder for each set of extensions.

use std::fs::{File, TryLockError};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::cargo::Progress;
use super::{framework, stamps};
use crate::discovery::Source;
use pi::fs::entries;

const MAX_VERSIONS: usize = 2;
const MAX_BUILDS: usize = 16;
const MAX_CHECKOUTS: usize = 64;
/// Past this the target folder is emptied. It is about four times what the framework takes.
const MAX_TARGET_BYTES: u64 = 4 << 30;

pub struct Cache {
    root: PathBuf,
    version: PathBuf,
}

pub fn digest(value: impl Hash) -> String {
    let mut hasher = fnv::FnvHasher::default();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl Cache {
    pub fn open() -> Result<Self> {
        let variable = |name| {
            std::env::var_os(name)
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
        };
        let general =
            variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let root = variable("PI_CACHE_DIR")
            .or(general)
            .context("there is no home folder: set PI_CACHE_DIR")?
            .join("pi-rust");
        let root = root
            .canonicalize()
            .or_else(|_| pi::fs::create_private_dir(&root).and_then(|()| root.canonicalize()));
        let root = root.context("cannot make the cache folder")?;
        Ok(Self {
            version: root.join("versions").join(framework::ID),
            root,
        })
    }

    /// Cargo and git run here, so that no project's configuration or toolchain file applies.
    pub fn neutral_folder(&self) -> &Path {
        &self.root
    }

    pub fn source(&self) -> PathBuf {
        self.version.join("source")
    }

    pub fn target(&self) -> PathBuf {
        self.root.join("target")
    }

    pub fn build_folder(&self, key: impl Hash) -> PathBuf {
        self.version.join("builds").join(digest(key))
    }

    pub fn checkout_folder(&self, key: impl Hash) -> PathBuf {
        self.root.join("checkouts").join(digest(key))
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.root)
    }

    /// The binary with these extensions, if none of its inputs has changed.
    pub fn built(&self, sources: &[Source]) -> Option<PathBuf> {
        let folder = self.build_folder(sources);
        stamps::fresh_binary(&folder).inspect(|_| {
            [&folder, &self.version]
                .into_iter()
                .for_each(|used| touch(used))
        })
    }

    /// Keeps other processes from building or trimming, until the file is dropped.
    pub async fn lock(&self, progress: &Progress) -> Result<File> {
        let file = File::create(self.root.join("lock")).context("cannot lock the cache")?;
        let mut has_told = false;
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if !std::mem::replace(&mut has_told, true) {
                progress.tell("waiting for another build");
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        framework::write_to(&self.source())?;
        touch(&self.version);
        Ok(file)
    }

    /// Removes what was used longest ago. What cannot be removed now is tried again after the next
    /// build.
    pub fn trim(&self) {
        let limits = [
            (self.root.join("versions"), MAX_VERSIONS),
            (self.version.join("builds"), MAX_BUILDS),
            (self.root.join("checkouts"), MAX_CHECKOUTS),
        ];
        for (folder, limit) in limits {
            let mut kept = entries(&folder);
            kept.sort_by_cached_key(|path| {
                std::cmp::Reverse(path.metadata().and_then(|file| file.modified()).ok())
            });
            kept.iter()
                .skip(limit)
                .for_each(|old| drop(std::fs::remove_dir_all(old)));
        }
        let files = ignore::WalkBuilder::new(self.target())
            .standard_filters(false)
            .build()
            .flatten();
        if files
            .filter_map(|file| Some(file.metadata().ok()?.len()))
            .sum::<u64>()
            > MAX_TARGET_BYTES
        {
            let _ = std::fs::remove_dir_all(self.target());
        }
    }
}

/// Marks a folder or a file as used now.
pub fn touch(path: &Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(std::time::SystemTime::now()));
}
