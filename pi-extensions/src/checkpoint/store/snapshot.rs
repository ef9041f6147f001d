//! Takes a snapshot.

use std::collections::BTreeMap;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use pi::prelude::*;

use super::cache::{self, Cache};
use super::import::Import;
use super::listing::{Found, Listing};
use super::manifest::{GIT_FOLDER, GIT_LINK, Manifest, Modes};
use super::{Id, Ignored, Store, hash, ignored, prune};
use crate::undo::MAX_FILE_BYTES;

const MAX_PROJECT_BYTES: u64 = 2 << 30;

pub struct Snapshot {
    pub id: Id,
    /// It is the same for two snapshots with the same files and modes.
    pub fingerprint: u64,
    /// The files that it lacks although they are not ignored, each with the reason.
    pub left_out: Vec<String>,
    pub ignored: Ignored,
}

impl Store {
    pub fn snapshot(&self) -> Result<Snapshot> {
        prune::when_due(self);
        self.snapshot_with(Vec::new())
    }

    /// Also records these paths, ignored or not.
    pub(super) fn snapshot_with(&self, extra: Vec<BString>) -> Result<Snapshot> {
        let now = SystemTime::now();
        let cached = cache::read(self);
        // Git lists the files on one core, so the cache is parsed meanwhile.
        let (listing, cache) = std::thread::scope(|scope| {
            let parsing = scope.spawn(|| Cache::parse(&cached, self));
            (Listing::of(self, extra, now), parsing.join().ok().flatten())
        });
        let listing = listing?;
        let findings = ignored::find(self, &listing);
        let Listing {
            mut files,
            folders,
            unreadable,
        } = listing;
        let mut left_out = BTreeMap::new();
        for (path, error) in unreadable {
            left_out.insert(path.to_string(), error.to_string());
        }
        for file in files.extract_if(.., |file| file.size > MAX_FILE_BYTES) {
            left_out.insert(
                file.path.to_string(),
                format!("larger than {} MiB", MAX_FILE_BYTES >> 20),
            );
        }
        let bytes: u64 = files.iter().map(|file| file.size).sum();
        ensure!(
            bytes <= MAX_PROJECT_BYTES,
            "the files that git does not ignore have more than {} GiB",
            MAX_PROJECT_BYTES >> 30
        );

        let (base, mut old_stamps) = match cache {
            Some(cache) => (Some(cache.tree), cache.stamps),
            None => Default::default(),
        };
        let mut import = Import::start(self)?;
        let mut recorded = Vec::with_capacity(files.len());
        for file in files {
            let old_stamp = old_stamps.remove_entry(file.path.as_slice());
            if file.stamp.is_none() || file.stamp != old_stamp.map(|(_, stamp)| stamp) {
                let added = match self.content_of(&file) {
                    _ if self.stop.is_cancelled() => Err(anyhow!("it was aborted")),
                    Ok(content) => import.add(&file.path, file.kind, &content),
                    Err(error) => {
                        left_out.insert(file.path.to_string(), format!("{error:#}"));
                        old_stamps.extend(old_stamp);
                        continue;
                    }
                };
                if let Err(error) = added {
                    import.abandon();
                    return Err(error);
                }
            }
            recorded.push(file);
        }

        let time = now.duration_since(SystemTime::UNIX_EPOCH)?;
        let manifest = Manifest {
            time: time.as_nanos() as u64,
            modes: modes_of(&recorded, &folders),
            left_out,
            ignored: findings.ignored,
            has_more_ignored: findings.is_truncated,
        };
        let reference = format!(
            "refs/snapshots/{}-{:09}",
            time.as_secs(),
            time.subsec_nanos()
        );
        let removed: Vec<_> = old_stamps.into_keys().collect();
        let (id, tree) = import.finish(
            &reference,
            base,
            &removed,
            &serde_json::to_string(&manifest)?,
        )?;
        cache::write(self, &reference, &tree, &recorded)?;

        let left_out = manifest
            .left_out
            .iter()
            .map(|(path, reason)| format!("{path}: {reason}"))
            .collect();
        Ok(Snapshot {
            id,
            fingerprint: hash((tree, manifest.modes)),
            left_out,
            ignored: manifest.ignored,
        })
    }

    fn content_of(&self, file: &Found) -> Result<Vec<u8>> {
        let path = self.project.join(file.path.to_path_lossy());
        if file.kind == GIT_LINK {
            return Ok(path.read_link()?.into_os_string().into_encoded_bytes());
        }
        pi::fs::read_limited(pi::fs::open_regular(&path)?, MAX_FILE_BYTES)
    }
}

fn modes_of(files: &[Found], folders: &BTreeMap<BString, Found>) -> Modes {
    let files = files.iter().filter(|file| file.kind != GIT_LINK);
    let of_files = files.map(|file| (file.path.as_slice(), file.kind, file.permissions));
    let of_folders = folders
        .iter()
        .map(|(path, folder)| (path.as_slice(), GIT_FOLDER, folder.permissions));
    Modes::of(of_files.chain(of_folders))
}
