//! Which version of a file the model has seen, so that `write` does not destroy what somebody else
//! has changed since.
//!
//! `read`, `edit` and `write` put a [`Sighting`] in their result's details. It is saved in the
//! session, so it follows resume, fork and moves in the tree.

#![cfg_attr(
    not(feature = "standard"),
    allow(dead_code, reason = "each of the three tools uses a part")
)]

use std::hash::Hasher;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use pi::environment::Files;
use pi::prelude::*;

/// A larger file is told by its size and time, so that reading one page of it stays cheap.
const MAX_HASHED_BYTES: u64 = 1 << 20;
const DETAILS_KEY: &str = "file";

/// An open file.
pub struct Opened {
    /// A text that changes when the file's content does.
    pub version: String,
    /// The content of that version.
    pub content: Box<dyn Read>,
}

pub fn open(files: &dyn Files, path: &Path) -> io::Result<Opened> {
    // This is taken first, so that a change during the read counts as one after it.
    let metadata = files.metadata(path)?;
    let mut file = files.open(path)?;
    if metadata.size > MAX_HASHED_BYTES {
        let time = metadata
            .modified
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        return Ok(Opened {
            version: format!("{}@{}", metadata.size, time.as_nanos()),
            content: file,
        });
    }
    let mut start = Vec::with_capacity(metadata.size as usize + 1);
    file.by_ref()
        .take(MAX_HASHED_BYTES)
        .read_to_end(&mut start)?;
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(&start);
    // A file may be longer than its size says, as those in `/proc` are.
    let has_more = start.len() as u64 == MAX_HASHED_BYTES;
    let mut content: Box<dyn Read> = Box::new(Cursor::new(start));
    if has_more {
        content = Box::new(content.chain(file));
    }
    Ok(Opened {
        version: format!("{:016x}", hasher.finish()),
        content,
    })
}

/// What one call has shown the model of a file.
#[pi::data]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
pub struct Sighting {
    /// With its links resolved.
    pub path: String,
    pub version: String,
    /// For an edit, the version that it was applied to. The model knows the result only if it knew
    /// that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_from: Option<String>,
}

impl Sighting {
    /// The file as it is now.
    pub fn of(files: &dyn Files, path: &Path) -> io::Result<Self> {
        Self::of_version(files, path, open(files, path)?.version)
    }

    pub fn of_version(files: &dyn Files, path: &Path, version: String) -> io::Result<Self> {
        Ok(Self {
            path: files.resolve(path)?.to_string_lossy().into(),
            version,
            edited_from: None,
        })
    }

    pub fn in_details(details: &Value) -> Option<Self> {
        pi::json::typed(details.get(DETAILS_KEY)?, "").ok()
    }

    pub fn add_to(&self, mut output: ToolOutput) -> ToolOutput {
        output.details[DETAILS_KEY] = json!(self);
        output
    }
}
