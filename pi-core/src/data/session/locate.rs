//! Where session files are.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Header;

/// The folder in which Pi keeps the sessions of one working folder.
pub fn folder_for(agent_dir: &Path, cwd: &Path) -> PathBuf {
    let cwd = cwd.to_string_lossy();
    let name = cwd
        .strip_prefix(['/', '\\'])
        .unwrap_or(&cwd)
        .replace(['/', '\\', ':'], "-");
    // File systems take names of up to 255 bytes. Sessions that then share a folder still differ in
    // their headers.
    agent_dir
        .join("sessions")
        .join(format!("--{}--", crate::plain::text::head(&name, 251)))
}

/// A session file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Saved {
    /// Where it is.
    pub path: PathBuf,
    /// When it last changed.
    pub modified: SystemTime,
}

impl Saved {
    /// Reads the file's first line, if that is a header.
    pub fn header(&self) -> Option<Header> {
        let reader = BufReader::new(
            crate::plain::fs::open_regular(&self.path)
                .ok()?
                .take(64 << 10),
        );
        let line = reader
            .split(b'\n')
            .map_while(Result::ok)
            .find(|line| !line.trim_ascii().is_empty())?;
        crate::plain::json::parse(&crate::plain::text::decode(&line)).ok()
    }

    /// The id in the file's name, which is `TIME_ID.jsonl`.
    pub fn id(&self) -> Option<&str> {
        Some(self.path.file_stem()?.to_str()?.split_once('_')?.1)
    }

    /// Whether the session was held in `cwd`. One whose header is damaged is given the benefit of
    /// the doubt.
    pub fn belongs_to(&self, cwd: &Path) -> bool {
        let is_cwd = |folder: &Path| {
            folder == cwd || folder.canonicalize().is_ok_and(|folder| folder == cwd)
        };
        self.header()
            .is_none_or(|header| header.cwd.as_os_str().is_empty() || is_cwd(&header.cwd))
    }
}

/// The session files in `folder`, the latest first.
pub fn in_folder(folder: &Path) -> Vec<Saved> {
    latest_first(children(folder))
}

/// The session files of every working folder, the latest first.
pub fn everywhere(agent_dir: &Path) -> Vec<Saved> {
    latest_first(children(&agent_dir.join("sessions")).flat_map(|folder| children(&folder)))
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn latest_first(paths: impl Iterator<Item = PathBuf>) -> Vec<Saved> {
    let saved = paths
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "jsonl")
        })
        .filter_map(|path| {
            let modified = path
                .metadata()
                .ok()
                .filter(|file| file.len() > 0)?
                .modified()
                .ok()?;
            Some(Saved { path, modified })
        });
    let mut saved: Vec<_> = saved.collect();
    saved.sort_by(|a, b| (b.modified, &b.path).cmp(&(a.modified, &a.path)));
    saved
}
