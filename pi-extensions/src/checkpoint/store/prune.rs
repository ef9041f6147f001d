//! Keeps the stores within their limits of age and size.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pi::prelude::*;

use super::{Store, run};

pub const LOCK_FILE: &str = "in-use";

/// Its time is that of the last look at the limits.
const MARK_FILE: &str = "pruned";

const INTERVAL: Duration = Duration::from_secs(60 * 60);
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Past this, the older half of the snapshots goes.
const MAX_STORE_BYTES: u64 = 2 << 30;

/// Removing objects means rewriting the whole store, so it waits until a week's worth have expired.
const GRACE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// The store must be locked. A failure is only logged, because it takes nothing from a snapshot.
pub fn when_due(store: &Store) {
    let mark = store.folder.join(MARK_FILE);
    if age(&mark).is_some_and(|age| age < INTERVAL) {
        return;
    }
    let result = File::create(&mark).and_then(|mark| mark.set_modified(SystemTime::now()));
    if let Err(error) = result.map_err(Into::into).and_then(|()| prune(store)) {
        pi::tracing::warn!("cannot prune the checkpoints: {error:#}");
    }
    for other in pi::fs::entries(&store.folder.with_file_name("")) {
        remove_if_unused(&other);
    }
}

fn prune(store: &Store) -> Result<()> {
    // Their names begin with the time, so the oldest come first.
    let references = pi::fs::entries(&store.folder.join("refs/snapshots"));
    let older_than = |limit| {
        references
            .iter()
            .take_while(|reference| age(reference).is_some_and(|age| age > limit))
            .count()
    };
    let mut count = 0;
    if older_than(MAX_AGE + GRACE) > 0 {
        count = older_than(MAX_AGE);
    }
    if size_of_files(&store.folder.join("objects")) > MAX_STORE_BYTES {
        count = count.max(references.len() / 2);
    }
    if count == 0 {
        return Ok(());
    }
    for reference in &references[..count] {
        fs::remove_file(reference)?;
    }
    // This is `git gc`, but for the packing of refs, whose files tell their age.
    run(
        store.git(&[
            "repack",
            "-a",
            "-d",
            "-n",
            "-q",
            "--window=0",
            "--no-write-bitmap-index",
        ]),
        b"",
    )?;
    run(store.git(&["prune", "--expire=now"]), b"")?;
    Ok(())
}

fn remove_if_unused(folder: &Path) {
    let is_old = age(&folder.join(MARK_FILE)).is_some_and(|age| age > MAX_AGE + INTERVAL);
    if is_old
        && let Ok(lock) = File::open(folder.join(LOCK_FILE))
        && lock.try_lock().is_ok()
        && let Err(error) = fs::remove_dir_all(folder)
    {
        pi::tracing::warn!("cannot remove {}: {error}", folder.display());
    }
}

fn size_of_files(objects: &Path) -> u64 {
    let files: Vec<PathBuf> = pi::fs::entries(objects)
        .iter()
        .flat_map(|folder| pi::fs::entries(folder))
        .collect();
    files
        .iter()
        .filter_map(|file| file.metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}
