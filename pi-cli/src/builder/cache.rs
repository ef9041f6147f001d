//! Where builds are kept. All projects share one target folder. Each version of `pi` has a folder
//! with its source, and in that a folder for each set of extensions.

use std::fs::{File, TryLockError};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
use etcetera::base_strategy::{BaseStrategy, Xdg};

use super::cargo::Progress;
use super::{framework, stamps};
use crate::discovery::Source;

const MAX_VERSIONS: usize = 2;
const MAX_BUILDS: usize = 16;
const MAX_CHECKOUTS: usize = 64;
/// Past this the target folder is emptied. It is about four times what the framework takes.
const MAX_TARGET_BYTES: u64 = 4 << 30;
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(50);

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
        let root = base_folder()?.join("pi-rust");
        pi::fs::create_private_dir(&root).context("cannot make the cache folder")?;
        let root = root
            .canonicalize()
            .context("cannot find the cache folder")?;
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

    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(&self.root)
    }

    /// Returns the binary with these extensions, if none of its inputs has changed.
    pub fn fresh_binary(&self, sources: &[Source]) -> Option<PathBuf> {
        let folder = self.build_folder(sources);
        let binary = stamps::fresh_binary(&folder)?;
        tracing::debug!(binary = %binary.display(), "the cached binary is up to date");
        touch(&folder);
        touch(&self.version);
        Some(binary)
    }

    /// Keeps other processes from building or trimming until the file is dropped, and unpacks this
    /// version's source if it is missing.
    pub async fn lock(&self, progress: &Progress) -> Result<File> {
        let file = File::create(self.root.join("lock")).context("cannot lock the cache")?;
        // This takes the lock if it is free.
        let is_locked_elsewhere = || matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if is_locked_elsewhere() {
            progress.report("waiting for another build");
            while is_locked_elsewhere() {
                tokio::time::sleep(LOCK_RETRY_INTERVAL).await;
            }
        }
        framework::write_to(&self.source())?;
        touch(&self.version);
        Ok(file)
    }

    /// Removes what was used longest ago. What cannot be removed now is tried again after the next
    /// build.
    pub fn trim(&self) {
        keep_newest(&self.root.join("versions"), MAX_VERSIONS);
        keep_newest(&self.version.join("builds"), MAX_BUILDS);
        keep_newest(&self.root.join("checkouts"), MAX_CHECKOUTS);
        let target_bytes = total_size(&self.target());
        if target_bytes > MAX_TARGET_BYTES {
            tracing::debug!(target_bytes, "emptying the target folder");
            let _ = std::fs::remove_dir_all(self.target());
        }
    }
}

/// Returns `$PI_CACHE_DIR`, `$XDG_CACHE_HOME` or `~/.cache`, on every system.
fn base_folder() -> Result<PathBuf> {
    let chosen = PathBuf::from(std::env::var_os("PI_CACHE_DIR").unwrap_or_default());
    if chosen.is_absolute() {
        return Ok(chosen);
    }
    let xdg = Xdg::new().context("there is no home folder: set PI_CACHE_DIR")?;
    Ok(xdg.cache_dir())
}

/// Removes all subfolders of `folder` but the `count` that were used last.
fn keep_newest(folder: &Path, count: usize) {
    let mut subfolders = pi::fs::entries(folder);
    subfolders.sort_by_cached_key(|path| {
        let last_used = path.metadata().and_then(|metadata| metadata.modified());
        std::cmp::Reverse(last_used.ok())
    });
    for old in subfolders.iter().skip(count) {
        let _ = std::fs::remove_dir_all(old);
    }
}

fn total_size(folder: &Path) -> u64 {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    let mut bytes = 0;
    for entry in walk.flatten() {
        if let Ok(metadata) = entry.metadata() {
            bytes += metadata.len();
        }
    }
    bytes
}

/// Marks a folder or a file as used now.
pub fn touch(path: &Path) {
    if let Ok(file) = File::open(path) {
        let _ = file.set_modified(std::time::SystemTime::now());
    }
}
