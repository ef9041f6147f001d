//! Keeps the audits on disk, and finishes them if the program is killed.

mod log;
mod recovery;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use pi::prelude::*;

use self::log::Log;
pub use self::recovery::take_reports;
use super::audit::{Audit, Copies};

/// In the journal: the audits that have something left to compare.
const AUDITS: &str = "audits.cbor";
const COPIES: &str = "copies";

pub struct Journal {
    journal: pi::process::recovery::Journal,
    copies: Copies,
    audits: Log,
}

impl Journal {
    pub fn create(agent_dir: Option<&Path>) -> Result<Self> {
        let agent_dir = match agent_dir {
            Some(agent_dir) => agent_dir.into(),
            None => pi::process::private_folder("sandbox")?,
        };
        let journal = pi::process::recovery::Journal::create(&agent_dir, "sandbox")?;
        Ok(Self {
            copies: Copies::new(journal.folder().join(COPIES)),
            audits: Log::new(journal.folder().join(AUDITS)),
            journal,
        })
    }

    /// Without namespaces, a command may be able to remove it.
    pub fn exists(&self) -> bool {
        self.journal.folder().exists()
    }

    pub fn copies(&self) -> &Path {
        self.copies.folder()
    }

    /// A time that is not brought up to date is no reason to hold up a comparison.
    pub fn touch(&self) {
        let _ = self.journal.touch();
    }

    /// Returns a warning if a file has no copy.
    pub fn copy_files(&mut self, audits: &[&Audit]) -> Option<String> {
        let mut files = Vec::new();
        for audit in audits {
            audit.add_files_at_risk(&mut files);
        }
        self.copies.keep_only(&files)
    }

    pub fn save(&mut self, audits: &[&Audit]) -> Result<()> {
        let mut unfinished = audits.to_vec();
        unfinished.retain(|audit| audit.has_unsearched_commands());
        self.audits.write(&unfinished)
    }

    /// The file that has to reach the disk for a recovery after a power cut.
    pub fn take_unsynced(&mut self) -> Option<Arc<File>> {
        self.audits.take_unsynced()
    }
}
