//! The reports that wait for the next session in a project.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pi::prelude::*;

use super::Report;
use super::log::{self, Log};
use crate::sandbox::audit::Shelf;

/// Each start reads the reports, so one whose project is not opened again goes after this long.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub fn leave_report(agent_dir: &Path, report: &Report) -> Result<()> {
    let folder = folder(agent_dir);
    pi::fs::create_private_dir(&folder)?;
    Log::new(folder.join(uuid::Uuid::new_v4().to_string())).write(report)
}

/// Takes those for this session's project, and warns once of each of the others.
pub fn take_reports(ctx: &Context) -> Vec<Report> {
    let mut reports = Vec::new();
    let Some(agent_dir) = ctx.config().agent_dir() else {
        return reports;
    };
    for file in pi::fs::entries(&folder(agent_dir)) {
        let Ok(report) = log::read::<Report>(&file) else {
            continue;
        };
        if pi::fs::resolve(ctx.cwd()).is_ok_and(|cwd| cwd.starts_with(&report.project)) {
            // Of two agents that start together, one gets it.
            if std::fs::remove_file(&file).is_ok() {
                reports.push(report);
            }
            continue;
        }
        ctx.ui().warn_once(format!(
            "a session in {} has ended with something to tell you: {}",
            report.project.display(),
            report.findings.report().join("; ")
        ));
        let modified = file.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
            let _ = std::fs::remove_file(&file);
        }
    }
    reports
}

fn folder(agent_dir: &Path) -> PathBuf {
    Shelf::new(Some(agent_dir)).folder().join("unanswered")
}
