//! Finishes the audits of a program that was killed, and passes on what that has undone.

use std::path::{Path, PathBuf};

use pi::prelude::*;
use pi::process::recovery::Abandoned;
use serde::{Deserialize, Serialize};

use super::log::{Log, read};
use super::{AUDITS, COPIES};
use crate::sandbox::audit::{
    Alibi, Audit, Comparison, Findings, Listings, MAX_ENTRIES, Moment, Nested, Shelf,
};

pi::recovery!("sandbox", recover);

/// On the shelf: a file for each [`Report`].
const REPORTS: &str = "unanswered";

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
        Log::new(file.into()).write(&elsewhere)?;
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
        Log::new(folder.join(uuid::Uuid::new_v4().to_string())).write(&report)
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
