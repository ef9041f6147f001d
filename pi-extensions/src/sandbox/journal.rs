//! Keeps the audits on disk, and finishes them if the program is killed.

use std::io::Write;
use std::path::{Path, PathBuf};

use pi::prelude::*;
use pi::process::recovery::{self, Abandoned};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::audit::{
    Alibi, Audit, Comparison, Copies, Findings, Listings, MAX_ENTRIES, Moment, Nested, Shelf,
};

pi::recovery!("sandbox", recover);

/// In the journal: the audits that have something left to compare.
const AUDITS: &str = "audits.cbor";
const COPIES: &str = "copies";

/// On the shelf: a file for each [`Report`].
const REPORTS: &str = "unanswered";

pub struct Journal {
    journal: recovery::Journal,
    copies: Copies,
    /// What [`AUDITS`] holds.
    saved: Vec<u8>,
}

impl Journal {
    pub fn create(agent_dir: Option<&Path>) -> Result<Self> {
        let agent_dir = match agent_dir {
            Some(agent_dir) => agent_dir.into(),
            None => pi::process::private_folder("sandbox")?,
        };
        let journal = recovery::Journal::create(&agent_dir, "sandbox")?;
        Ok(Self {
            copies: Copies::new(journal.folder().join(COPIES)),
            journal,
            saved: Vec::new(),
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
        let file = self.journal.folder().join(AUDITS);
        let saved = encode(&unfinished).and_then(|bytes| {
            if bytes != self.saved {
                replace(&file, &bytes)?;
            }
            Ok(bytes)
        });
        match saved {
            Ok(bytes) => self.saved = bytes,
            Err(error) => {
                // An outdated record would have the user's later changes undone.
                self.saved.clear();
                let _ = std::fs::remove_file(file);
                return Err(error);
            }
        }
        Ok(())
    }
}

/// What a recovery has undone. It waits for the next session in that project.
#[derive(Serialize, Deserialize)]
struct Report {
    /// It is empty if the project is not known.
    project: PathBuf,
    findings: Findings,
}

fn recover(abandoned: &mut Abandoned) {
    let file = abandoned.folder.join(AUDITS);
    if !file.exists() {
        return;
    }
    if let Err(error) = finish_audits(&file, abandoned) {
        let mut findings = Findings::default();
        findings.warnings.push(format!(
            "an agent was killed, and the sandbox cannot tell what its commands have changed in .pi and in git's hooks and settings: {error:#}"
        ));
        leave_report(Path::new(""), findings, abandoned);
    }
}

fn finish_audits(file: &Path, abandoned: &mut Abandoned) -> Result<()> {
    let audits: Vec<Audit> = read(file)?;
    let alibi = Alibi {
        ended_by: abandoned.ended_by,
        ..Alibi::default()
    };
    let alibi = || alibi;
    let agent_dir = abandoned.agent_dir.clone();
    let copies = abandoned.folder.join(COPIES);

    let mut elsewhere = Vec::new();
    for mut audit in audits {
        // Containers that share an agent folder may each have another project at the same path.
        if abandoned.ended_by.is_some() && !audit.is_of_present_project() {
            elsewhere.push(audit);
            continue;
        }
        let mut comparison = Comparison::new(Some(&agent_dir), Some(&copies), &alibi);
        audit.undo_changes(&mut comparison);
        let nested = Nested::find(audit.layout(), MAX_ENTRIES, &mut Listings::default());
        audit.apply_search(&nested, Moment::AfterCommands, &mut comparison);
        leave_report(&audit.layout().project, comparison.findings, abandoned);
    }
    if !elsewhere.is_empty() {
        replace(file, &encode(&elsewhere)?)?;
        abandoned.keep();
    }
    Ok(())
}

fn leave_report(project: &Path, findings: Findings, abandoned: &mut Abandoned) {
    if findings.is_empty() {
        return;
    }
    for warning in findings.report() {
        abandoned.warn(warning);
    }
    let report = Report {
        project: project.into(),
        findings,
    };
    let folder = reports_folder(&abandoned.agent_dir);
    let write = || -> Result<()> {
        pi::fs::create_private_dir(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&encode(&report)?)?;
        // A name with a dot in front is not read, so it loses that only when it is complete.
        let name = file
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let path = folder.join(name.trim_start_matches('.'));
        file.persist(path)?;
        Ok(())
    };
    if let Err(error) = write() {
        abandoned.warn(format!("cannot write in {}: {error:#}", folder.display()));
    }
}

/// Takes what recoveries have undone in the project around `cwd`.
pub fn take_reports(agent_dir: &Path, cwd: &Path) -> Findings {
    let mut findings = Findings::default();
    for file in pi::fs::entries(&reports_folder(agent_dir)) {
        if let Ok(report) = read::<Report>(&file)
            && pi::fs::resolve(cwd).is_ok_and(|cwd| cwd.starts_with(&report.project))
            // Of two agents that start together, one gets it.
            && std::fs::remove_file(&file).is_ok()
        {
            findings.add(report.findings);
        }
    }
    findings
}

fn reports_folder(agent_dir: &Path) -> PathBuf {
    Shelf::new(Some(agent_dir)).folder().join(REPORTS)
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes)?;
    Ok(bytes)
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let bytes = std::fs::read(file)?;
    ciborium::from_reader(bytes.as_slice()).with_context(|| file.display().to_string())
}

/// It does not wait for the disk, because this goes with each command.
fn replace(file: &Path, bytes: &[u8]) -> Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
    new.write_all(bytes)?;
    new.persist(file)?;
    Ok(())
}
