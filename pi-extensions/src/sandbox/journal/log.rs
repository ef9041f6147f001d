//! A file of CBOR values, of which the last complete one counts. Replacing a file would take ten
//! times as long as adding to one, and this goes with each command.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Once it is larger, the file is begun anew.
const MAX_BYTES: usize = 4 << 20;

pub struct Log {
    path: PathBuf,
    file: Option<Arc<File>>,
    size: usize,
    last: Vec<u8>,
    is_synced: bool,
}

impl Log {
    /// The first value replaces what is at `path`.
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            file: None,
            size: 0,
            last: Vec::new(),
            is_synced: true,
        }
    }

    /// If it fails, the file is removed, so that no outdated value counts.
    pub fn write(&mut self, value: &impl Serialize) -> Result<()> {
        let written = self.append(value);
        if written.is_err() {
            let _ = std::fs::remove_file(&self.path);
            *self = Self::new(self.path.clone());
        }
        written
    }

    fn append(&mut self, value: &impl Serialize) -> Result<()> {
        let mut bytes = Vec::new();
        ciborium::into_writer(value, &mut bytes)?;
        if bytes == self.last {
            return Ok(());
        }
        if let Some(file) = &mut self.file
            && self.size < MAX_BYTES
        {
            file.write_all(&bytes)?;
            self.size += bytes.len();
        } else {
            let mut file = tempfile::NamedTempFile::new_in(self.path.with_file_name(""))?;
            file.write_all(&bytes)?;
            self.file = Some(Arc::new(file.persist(&self.path)?));
            self.size = bytes.len();
        }
        self.last = bytes;
        self.is_synced = false;
        Ok(())
    }

    /// The file, for the caller to sync, if it has been written since the last call.
    pub fn take_unsynced(&mut self) -> Option<Arc<File>> {
        if std::mem::replace(&mut self.is_synced, true) {
            return None;
        }
        self.file.clone()
    }
}

/// Reads the last complete value.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path)?;
    let mut rest = bytes.as_slice();
    let mut last = ciborium::from_reader(&mut rest).with_context(|| path.display().to_string())?;
    while let Ok(next) = ciborium::from_reader(&mut rest) {
        last = next;
    }
    Ok(last)
}
