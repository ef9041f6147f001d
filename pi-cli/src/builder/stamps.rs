//! Tells without cargo whether a binary is up to date: by the size and time of each file that went
//! into it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::crates::{self, Crates, LocalCrate};
use crate::discovery::Source;

const FILE: &str = "stamps.json";

/// A file's size and time of last change, or `None` for a file that is not there.
type Stamp = Option<(u64, SystemTime)>;

#[derive(Serialize, Deserialize)]
struct Stamps {
    binary: PathBuf,
    inputs: Vec<(PathBuf, Stamp)>,
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?;
    Some((metadata.len(), modified))
}

fn read(folder: &Path) -> Option<Stamps> {
    let bytes = std::fs::read(folder.join(FILE)).ok()?;
    serde_json::from_slice(&bytes).ok()
}

/// Makes the binary in `folder` count as out of date.
pub fn forget(folder: &Path) {
    let _ = std::fs::remove_file(folder.join(FILE));
}

/// The state of some extensions' files, by which a save is noticed.
#[derive(PartialEq)]
pub struct Snapshot(Vec<Source>, BTreeMap<PathBuf, Stamp>);

impl Snapshot {
    /// Looks at all that is in the extensions' folders, and at what else their last build has read.
    pub fn of(sources: &[Source], cache: &Cache) -> Self {
        let mut paths = Vec::new();
        for source in sources {
            if let Source::Path(path) = source {
                paths.extend(with_descendants(path.clone()));
            }
        }
        if let Some(stamps) = read(&cache.binary_folder(sources)) {
            paths.extend(stamps.inputs.into_iter().map(|(path, _)| path));
        }
        let files = paths.into_iter().filter(|path| path.is_file());
        Self(
            sources.to_vec(),
            files.map(|path| (path.clone(), stamp(&path))).collect(),
        )
    }
}

/// Returns the binary that was kept in `folder`, if none of its inputs has changed since.
pub fn fresh_binary(folder: &Path) -> Option<PathBuf> {
    let stamps = read(folder)?;
    if !stamps.binary.exists() {
        return None;
    }
    for (path, recorded) in &stamps.inputs {
        if stamp(path) != *recorded {
            tracing::debug!(input = %path.display(), "an input of the cached binary has changed");
            return None;
        }
    }
    Some(stamps.binary)
}

/// Moves the binary that cargo has `built` into `folder`, records its inputs, and returns its new
/// path.
pub fn keep(
    folder: &Path,
    built: &Path,
    crates: &Crates,
    build_started: SystemTime,
    cache: &Cache,
) -> Result<PathBuf> {
    let mut inputs = Vec::new();
    for path in input_paths(built, crates)? {
        // The cache has the framework, checkouts and generated files, which the user does not edit.
        if path.canonicalize().is_ok_and(|real| cache.contains(&real)) {
            continue;
        }
        for file in with_descendants(path) {
            let stamp = stamp_before(&file, build_started);
            inputs.push((file, stamp));
        }
    }

    let binary = move_binary(built, &folder.join("bin"), build_started)?;
    let stamps = Stamps { binary, inputs };
    pi::fs::write(&folder.join(FILE), &serde_json::to_vec(&stamps)?)?;
    Ok(stamps.binary)
}

/// Returns the files and folders whose change calls for a new build.
fn input_paths(built: &Path, crates: &Crates) -> Result<Vec<PathBuf>> {
    let dep_info = std::fs::read_to_string(built.with_extension("d"))
        .context("cargo has left no list of the inputs")?;
    let mut paths = parse_dep_info(&dep_info);
    for manifest in &crates.manifests {
        paths.push(manifest.clone());
        // Cargo picks up a new build script without a change to the manifest.
        paths.push(manifest.with_file_name("build.rs"));
    }
    for local in &crates.local {
        // A build script may read any file of its package.
        if let LocalCrate::Package(package) = local
            && crates::build_script(package).is_some()
        {
            paths.push(crates::package_folder(package).into());
        }
    }
    Ok(paths)
}

/// Parses cargo's list of inputs. It is a rule for make, `BINARY: INPUT INPUT`, in which a space
/// within a path has a backslash in front.
fn parse_dep_info(rule: &str) -> Vec<PathBuf> {
    let (_, inputs) = rule.split_once(": ").unwrap_or_default();
    // No path contains a NUL, so that stands for the escaped spaces while the list is split.
    let inputs = inputs.trim_end().replace("\\ ", "\0");
    inputs
        .split(' ')
        .map(|path| PathBuf::from(path.replace('\0', " ")))
        .collect()
}

/// Returns `path`, and if it is a folder, all that is in it apart from build output.
fn with_descendants(path: PathBuf) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(&path)
        .filter_entry(|entry| entry.file_name() != "target")
        .build();
    let mut paths = vec![path];
    for entry in walk.flatten() {
        if entry.depth() > 0 {
            paths.push(entry.into_path());
        }
    }
    paths
}

/// Returns no stamp for a file that was saved during the build. The binary may lack that change,
/// and so must count as out of date.
fn stamp_before(path: &Path, build_started: SystemTime) -> Stamp {
    let (size, modified) = stamp(path)?;
    let during_build = build_started..=SystemTime::now();
    if during_build.contains(&modified) {
        return None;
    }
    Some((size, modified))
}

/// Replaces the content of `folder` by `built`, at a path that no running process has.
fn move_binary(built: &Path, folder: &Path, build_started: SystemTime) -> Result<PathBuf> {
    for old in pi::fs::entries(folder) {
        let _ = std::fs::remove_dir_all(old);
    }
    let subfolder = folder.join(super::cache::digest(build_started));
    std::fs::create_dir_all(&subfolder)?;
    let binary = subfolder
        .join("pi")
        .with_extension(std::env::consts::EXE_EXTENSION);
    // Cargo has the file under another name too, and replaces that without writing into it.
    std::fs::rename(built, &binary).context("cannot keep the binary")?;
    Ok(binary)
}
