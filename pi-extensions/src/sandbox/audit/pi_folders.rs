//! The `.pi` folders further down in a project. They are in force only for an agent that starts
//! there, and only if that folder is trusted. So a change takes back the trust and leaves the files,
//! which git may track.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pi::config::{PROJECT_DIR, trust};
use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_with::{As, Same};

use super::findings::{Findings, SetAside};
use super::tree::{Depth, Node};
use crate::sandbox::AnyPath;
use crate::sandbox::layout::Layout;

/// Each as it was last seen. One that has gone stays, since it may have been moved.
#[derive(Default, Serialize, Deserialize)]
pub struct PiFolders(#[serde(with = "As::<BTreeMap<AnyPath, Same>>")] BTreeMap<PathBuf, Record>);

#[derive(Serialize, Deserialize)]
struct Record {
    content: Node,
    is_trusted: bool,
}

impl PiFolders {
    /// `may_be_commands` says whether a command may have made or changed a path.
    pub fn check(
        &mut self,
        found: &[PathBuf],
        layout: &Layout,
        may_be_commands: impl Fn(&Path) -> bool,
    ) -> Findings {
        let mut findings = Findings::default();
        if found.is_empty() {
            return findings;
        }
        let own = Record::read(&layout.project.join(PROJECT_DIR), layout);
        let mut seen = Vec::new();
        for path in found {
            let Some(mut record) = Record::read(path, layout) else {
                continue;
            };
            let is_unchanged = self
                .0
                .get(path)
                .is_some_and(|before| record.content.is_part_of(&before.content));
            // A worktree or a copy brings nothing new, if the user trusts the original.
            let mut others = self.0.values().chain(&own);
            let is_welcome = is_unchanged
                || others
                    .any(|other| other.is_trusted && record.content.is_part_of(&other.content));
            // A folder that is not trusted yet is asked about anyway.
            if record.is_trusted
                && !is_welcome
                && (may_be_commands(path)
                    || path.canonicalize().is_ok_and(|real| may_be_commands(&real)))
            {
                record.is_trusted = false;
                if let Err(error) = take_back_trust(path, layout, &mut findings) {
                    findings.fail(path, &error);
                }
            }
            seen.push((path.clone(), record));
        }
        self.0.extend(seen);
        findings
    }

    /// Takes the changes to `paths` for the user's.
    pub fn accept(&mut self, paths: &[PathBuf], layout: &Layout) {
        let mut folders = BTreeSet::new();
        for path in paths {
            folders.extend(
                path.ancestors()
                    .find(|folder| folder.ends_with(PROJECT_DIR)),
            );
        }
        for folder in folders {
            if folder.starts_with(&layout.project)
                && let Some(record) = Record::read(folder, layout)
            {
                self.0.insert(folder.into(), record);
            }
        }
    }
}

impl Record {
    fn read(pi_folder: &Path, layout: &Layout) -> Option<Self> {
        // It may be a link to a folder.
        let content = Node::read(
            &pi_folder.canonicalize().ok()?,
            Depth::Checksums,
            layout.agent_dir.as_deref(),
        )?;
        // A `trust.json` that cannot be read stops every start, and so trusts nothing.
        let decision = trust::saved(layout.agent_dir.as_ref()?, pi_folder.parent()?).ok()?;
        Some(Self {
            content,
            is_trusted: decision == Some(true),
        })
    }
}

fn take_back_trust(pi_folder: &Path, layout: &Layout, findings: &mut Findings) -> Result<()> {
    if let Some(agent_dir) = &layout.agent_dir
        && let Some(folder) = pi_folder.parent()
    {
        trust::save(agent_dir, folder, false)?;
        findings.undone.push(SetAside::Trust {
            folder: folder.into(),
            agent_dir: agent_dir.clone(),
        });
    }
    Ok(())
}
