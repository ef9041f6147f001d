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
use std::io::{self, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use pi::environment::Files;
use pi::prelude::*;

/// A larger file is told by its size and time, so that reading one page of it stays cheap.
const MAX_HASHED_BYTES: u64 = 1 << 20;
const DETAILS_KEY: &str = "file";

/// A text that changes when the file's content does.
pub fn of_file(files: &dyn Files, path: &Path) -> io::Result<String> {
    let metadata = files.metadata(path)?;
    if metadata.size > MAX_HASHED_BYTES {
        let time = metadata
            .modified
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        return Ok(format!("{}@{}", metadata.size, time.as_nanos()));
    }
    let mut content = Vec::with_capacity(metadata.size as usize + 1);
    let file = files.open(path)?;
    file.take(MAX_HASHED_BYTES).read_to_end(&mut content)?;
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(&content);
    Ok(format!("{:016x}", hasher.finish()))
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
        let version = of_file(files, path)?;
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
