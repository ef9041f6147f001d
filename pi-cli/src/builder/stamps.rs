//! Tells without cargo whether a binary is up to date: by the size and time of each file that went
//! into it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::crates::{Crates, Package};
use pi::fs::entries;

const FILE: &str = "stamps.json";

/// `None` for a file that is not there.
type Stamp = Option<(u64, SystemTime)>;

#[derive(Serialize, Deserialize)]
struct Stamps {
    binary: PathBuf,
    inputs: Vec<(PathBuf, Stamp)>,
}

fn stamp(path: &Path) -> Stamp {
    path.metadata()
        .and_then(|file| Ok((file.len(), file.modified()?)))
        .ok()
}

fn with_content(path: PathBuf) -> Vec<PathBuf> {
    let below = ignore::WalkBuilder::new(&path)
        .filter_entry(|entry| entry.file_name() != "target")
        .build();
    below
        .flatten()
        .skip(1)
        .map(ignore::DirEntry::into_path)
        .chain([path])
        .collect()
}

pub fn fresh_binary(folder: &Path) -> Option<PathBuf> {
    let Stamps { binary, inputs } =
        serde_json::from_slice(&std::fs::read(folder.join(FILE)).ok()?).ok()?;
    (binary.exists() && inputs.iter().all(|(path, known)| stamp(path) == *known)).then_some(binary)
}

/// Copies what cargo has `built` into `folder`, under a name that no running process has, and
/// records its inputs.
pub fn keep(
    folder: &Path,
    built: &Path,
    crates: &Crates,
    began: SystemTime,
    cache: &Cache,
) -> Result<PathBuf> {
    let listed = std::fs::read_to_string(built.with_extension("d"))
        .context("cargo has left no list of the inputs")?;
    // It is a rule for make, in which a space within a path has a backslash in front.
    let rule = listed
        .split_once(": ")
        .unwrap_or_default()
        .1
        .trim_end()
        .replace("\\ ", "\0");
    let sources = rule
        .split(' ')
        .map(|path| PathBuf::from(path.replace('\0', " ")));
    let scripts = crates
        .manifests
        .iter()
        .map(|manifest| manifest.with_file_name("build.rs"));
    // A build script may read any file of its crate, and may have cargo watch a folder.
    let scripted = crates
        .local
        .iter()
        .filter(|one| one.target(&["custom-build"]).is_some())
        .filter_map(Package::folder);
    let inputs = sources
        .chain(crates.manifests.iter().cloned())
        .chain(scripts)
        .chain(scripted.map(Into::into));
    let inputs = inputs
        .filter(|path| !path.canonicalize().is_ok_and(|real| cache.holds(&real)))
        .flat_map(with_content);
    // A file that was saved during the build may not be in it.
    let inputs = inputs.map(|path| {
        (
            stamp(&path).filter(|(_, time)| *time < began || *time > SystemTime::now()),
            path,
        )
    });
    let inputs = inputs.map(|(stamp, path)| (path, stamp)).collect();

    let binaries = folder.join("bin");
    entries(&binaries)
        .iter()
        .for_each(|old| drop(std::fs::remove_dir_all(old)));
    let binary = binaries
        .join(super::cache::digest(began))
        .join("pi")
        .with_extension(std::env::consts::EXE_EXTENSION);
    std::fs::create_dir_all(binary.parent().unwrap_or(folder))?;
    std::fs::copy(built, &binary).context("cannot keep the binary")?;
    pi::fs::write(
        &folder.join(FILE),
        &serde_json::to_vec(&Stamps {
            binary: binary.clone(),
            inputs,
        })?,
    )?;
    Ok(binary)
}
