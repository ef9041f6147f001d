//! Where builds are kept. All projects share one target folder. Each version of `pi` has a folder
//! with its source, and in that a folder for each set of extensions.

use std::fs::{File, TryLockError};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::progress::Progress;
use super::{framework, stamps};
use crate::discovery::Source;

const MAX_VERSIONS: usize = 2;
const MAX_BUILDS: usize = 16;
const MAX_CHECKOUTS: usize = 64;
/// Past this the target folder is emptied. Two versions of the framework, each checked, built and
/// optimised, stay below it.
const MAX_TARGET_BYTES: u64 = 8 << 30;
const LARGE_FILE_BYTES: u64 = 1 << 20;
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(100);

const PARTS: [(&str, &str); 3] = [
    ("target", "compiled crates, which all projects share"),
    (
        "versions",
        "binaries with your extensions, and the framework's source",
    ),
    ("checkouts", "extensions from git"),
];

pub struct Cache {
    root: PathBuf,
    version: PathBuf,
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", hash(value))
}

impl Cache {
    pub fn open() -> Result<Self> {
        let root =
            pi::config::build_cache_dir().context("there is no home folder: set PI_CACHE_DIR")?;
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

    /// Where the binary with these extensions, and with this process's front end, is built.
    pub fn binary_folder(&self, sources: &[Source]) -> PathBuf {
        self.build_folder((sources, super::generate::FRONT_END.get()))
    }

    pub fn checkout_folder(&self, key: impl Hash) -> PathBuf {
        self.root.join("checkouts").join(digest(key))
    }

    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(&self.root)
    }

    /// Returns the binary with these extensions, if none of its inputs has changed.
    pub fn fresh_binary(&self, sources: &[Source]) -> Option<PathBuf> {
        let folder = self.binary_folder(sources);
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
        while is_locked_elsewhere() {
            let other = std::fs::read_to_string(self.root.join("progress")).unwrap_or_default();
            progress.show(format!("In another process: {other}").trim_end_matches([':', ' ']));
            tokio::time::sleep(LOCK_RETRY_INTERVAL).await;
        }
        self.share_progress("Building");
        framework::write_shared(&self.source())?;
        touch(&self.version);
        Ok(file)
    }

    /// Lets the processes that wait for the lock see how far this one is.
    pub fn share_progress(&self, text: &str) {
        let _ = std::fs::write(self.root.join("progress"), text);
    }

    /// A file that is there once the part that all extensions share has been built.
    pub fn prepared_mark(&self) -> PathBuf {
        self.target().join(format!("prepared-{}", framework::ID))
    }

    /// Has each set of extensions resolve its dependencies again at its next start.
    pub fn forget_resolutions(&self) {
        for folder in pi::fs::entries(&self.version.join("builds")) {
            forget_resolution(&folder);
        }
    }

    /// Returns the text of `pi cache`.
    pub fn describe(&self) -> String {
        let mut text = format!("{}\n", self.root.display());
        for (name, meaning) in PARTS {
            text += &format!("{:>6} MB  {meaning}\n", megabytes(&self.root.join(name)));
        }
        text + &format!(
            "{:>6} MB  in all. `pi cache clean` removes it.",
            megabytes(&self.root)
        )
    }

    /// Removes all that has been built or fetched, once no build is running.
    pub async fn clean(&self) -> Result<String> {
        let before = megabytes(&self.root);
        let _lock = self.lock(&Progress::console()).await?;
        for (name, _) in PARTS {
            let folder = self.root.join(name);
            if folder.exists() {
                std::fs::remove_dir_all(&folder)
                    .with_context(|| format!("cannot remove {}", folder.display()))?;
            }
        }
        Ok(format!(
            "Removed {before} MB. The next build starts from nothing."
        ))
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

pub fn total_size(folder: &Path) -> u64 {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    let mut bytes = 0;
    let mut seen = std::collections::HashSet::new();
    for entry in walk.flatten() {
        // Cargo gives a large file a second name, and then both have the same size and time.
        if let Ok(metadata) = entry.metadata()
            && (metadata.len() < LARGE_FILE_BYTES
                || seen.insert((metadata.len(), metadata.modified().ok())))
        {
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

fn megabytes(folder: &Path) -> u64 {
    total_size(folder).div_ceil(1_000_000)
}

/// Has the next build in `folder` choose the versions of its dependencies anew.
pub fn forget_resolution(folder: &Path) {
    stamps::forget(folder);
    let _ = std::fs::remove_file(folder.join("Cargo.lock"));
}
