//! Keeps the audits on disk, and finishes them if the program is killed.

mod log;
mod recovery;
mod reports;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_with::As;

use self::log::Log;
pub use self::reports::{leave_report, take_reports};
use super::AnyPath;
use super::audit::{Audit, Copies, Findings};

/// In the journal: the [`Unfinished`] work.
const AUDITS: &str = "audits.cbor";
const COPIES: &str = "copies";

/// `A` is an audit, or a reference to one.
#[derive(Serialize, Deserialize)]
struct Unfinished<A> {
    /// Those that have something left to compare.
    audits: Vec<A>,
    unanswered: Report,
}

/// What has been undone, and waits for the user to hear of it.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// A session in here is told. It is empty if the project is not known.
    #[serde(with = "As::<AnyPath>")]
    pub project: PathBuf,
    pub findings: Findings,
}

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

    /// The user may have removed it, and so may a command if it is in a temporary folder.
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

    pub fn save(&mut self, mut audits: Vec<&Audit>, unanswered: Report) -> Result<()> {
        audits.retain(|audit| audit.has_unsearched_commands());
        self.audits.write(&Unfinished { audits, unanswered })
    }

    /// The file that has to reach the disk for a recovery after a power cut.
    pub fn take_unsynced(&mut self) -> Option<Arc<File>> {
        self.audits.take_unsynced()
    }
}
