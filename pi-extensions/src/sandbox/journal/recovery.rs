//! Finishes the audits of a program that was killed.

use std::path::Path;

use pi::prelude::*;
use pi::process::recovery::Abandoned;

use super::log::{self, Log};
use super::{AUDITS, COPIES, Report, Unfinished, reports};
use crate::sandbox::audit::{Alibi, Audit, Comparison, Listings, MAX_ENTRIES, Moment, Nested};

pi::recovery!("sandbox", recover);

fn recover(abandoned: &mut Abandoned) {
    let file = abandoned.folder.join(AUDITS);
    if !file.exists() {
        return;
    }
    if let Err(error) = finish(&file, abandoned) {
        let mut report = Report::default();
        report.findings.warnings.push(format!(
            "an agent was killed, and the sandbox cannot tell what its commands have changed in .pi and in git's hooks and settings: {error:#}"
        ));
        pass_on(report, abandoned);
    }
}

fn finish(file: &Path, abandoned: &mut Abandoned) -> Result<()> {
    let unfinished: Unfinished<Audit> = log::read(file)?;
    pass_on(unfinished.unanswered, abandoned);

    let mut elsewhere = Vec::new();
    for audit in unfinished.audits {
        // Containers that share an agent folder may each have another project at the same path.
        if abandoned.ended_by.is_some() && !audit.is_of_present_project() {
            elsewhere.push(audit);
        } else {
            pass_on(finish_audit(audit, abandoned), abandoned);
        }
    }
    if !elsewhere.is_empty() {
        Log::new(file.into()).write(&Unfinished {
            audits: elsewhere,
            unanswered: Report::default(),
        })?;
        abandoned.keep();
    }
    Ok(())
}

fn finish_audit(mut audit: Audit, abandoned: &Abandoned) -> Report {
    let alibi = || Alibi {
        ended_by: abandoned.ended_by,
        ..Alibi::default()
    };
    let copies = abandoned.folder.join(COPIES);
    let mut comparison = Comparison::new(Some(&abandoned.agent_dir), Some(&copies), &alibi);
    audit.undo_changes(&mut comparison);
    let nested = Nested::find(audit.layout(), MAX_ENTRIES, &mut Listings::default());
    audit.apply_search(&nested, Moment::AfterCommands, &mut comparison);
    Report {
        project: audit.layout().project.clone(),
        findings: comparison.findings,
    }
}

fn pass_on(report: Report, abandoned: &mut Abandoned) {
    if report.findings.is_empty() {
        return;
    }
    for warning in report.findings.report() {
        abandoned.warn(warning);
    }
    if let Err(error) = reports::leave_report(&abandoned.agent_dir, &report) {
        abandoned.warn(format!("cannot tell the next session of that: {error:#}"));
    }
}
