//! Where session files are.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::{Entry, Header};
use crate::data::message::Message;
use crate::plain::{fs, json, text};

const MAX_FILE_NAME_BYTES: usize = 255;
/// How much of a file is read to find its header.
const MAX_HEADER_BYTES: u64 = 64 << 10;

/// The folder in which Pi keeps the sessions of one working folder.
pub fn folder_for(agent_dir: &Path, cwd: &Path) -> PathBuf {
    let cwd = cwd.to_string_lossy();
    let name = cwd
        .strip_prefix(['/', '\\'])
        .unwrap_or(&cwd)
        .replace(['/', '\\', ':'], "-");
    // Sessions that share a folder because its name was cut still differ in their headers.
    let name = text::head(&name, MAX_FILE_NAME_BYTES - 2 * "--".len());
    agent_dir.join("sessions").join(format!("--{name}--"))
}

/// A session file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Saved {
    /// Where it is.
    pub path: PathBuf,
    /// When it last changed.
    pub modified: SystemTime,
    /// Its size in bytes.
    pub size: u64,
}

impl Saved {
    /// Reads the file's first line, if that is a header.
    pub fn header(&self) -> Option<Header> {
        let file = fs::open_regular(&self.path).ok()?;
        let reader = BufReader::new(file.take(MAX_HEADER_BYTES));
        for line in reader.split(b'\n') {
            let line = line.ok()?;
            if !line.trim_ascii().is_empty() {
                return json::parse(&text::decode(&line)).ok();
            }
        }
        None
    }

    /// The messages of all branches whose line in the file `may_match`. Only those lines are parsed.
    pub fn messages(&self, may_match: impl Fn(&str) -> bool) -> impl Iterator<Item = Arc<Message>> {
        let file = fs::open_regular(&self.path).into_iter();
        let lines = file.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
        lines.filter_map(move |line| {
            let line = text::decode(&line);
            if !may_match(&line) {
                return None;
            }
            json::parse::<Entry>(&line).ok()?.message()
        })
    }

    /// The id in the file's name, which is `TIME_ID.jsonl`.
    pub fn id(&self) -> Option<&str> {
        let name = self.path.file_stem()?.to_str()?;
        let (_time, id) = name.split_once('_')?;
        Some(id)
    }

    /// Whether the session was held in `cwd`. One whose header is damaged is given the benefit of
    /// the doubt.
    pub fn belongs_to(&self, cwd: &Path) -> bool {
        let Some(header) = self.header() else {
            return true;
        };
        header.cwd.as_os_str().is_empty()
            || header.cwd == cwd
            || header.cwd.canonicalize().is_ok_and(|real| real == cwd)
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
    // A folder or an entry that cannot be read is skipped.
    let entries = folder.read_dir().into_iter().flatten();
    entries.filter_map(Result::ok).map(|entry| entry.path())
}

fn latest_first(paths: impl Iterator<Item = PathBuf>) -> Vec<Saved> {
    let mut saved = Vec::new();
    for path in paths {
        if path.extension() == Some("jsonl".as_ref())
            && let Ok(metadata) = path.metadata()
            && metadata.len() > 0
            && let Ok(modified) = metadata.modified()
        {
            saved.push(Saved {
                path,
                modified,
                size: metadata.len(),
            });
        }
    }
    saved.sort_by(|a, b| (b.modified, &b.path).cmp(&(a.modified, &a.path)));
    saved
}
