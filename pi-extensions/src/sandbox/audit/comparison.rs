//! One pass over what is recorded. Each change is either taken for the user's or undone.

use std::cell::LazyCell;
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::time::SystemTime;

use pi::config::PROJECT_DIR;
use pi::prelude::*;

use super::alibi::Alibi;
use super::findings::{Findings, SetAside};
use super::shelf::Shelf;
use super::tree::{self, Depth, Node};
use crate::sandbox::layout::Layout;

pub struct Comparison<'a> {
    pub shelf: Shelf,
    pub findings: Findings,
    /// It is asked once a change has been seen, so that it accounts for all the time before.
    pub alibi: &'a dyn Fn() -> Alibi,
    /// When the project was last recorded or compared, if that is known.
    pub last_look: Option<SystemTime>,
    /// What tells this agent from others that use the shelf.
    pub agent: u128,
    copies: Option<&'a Path>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        agent_dir: Option<&Path>,
        copies: Option<&'a Path>,
        alibi: &'a dyn Fn() -> Alibi,
    ) -> Self {
        Self {
            shelf: Shelf::new(agent_dir),
            findings: Findings::default(),
            alibi,
            last_look: None,
            agent: 0,
            copies,
        }
    }

    /// Makes `root` and its `record` agree again.
    pub fn reconcile(&mut self, root: &Path, record: &mut Option<Node>, layout: &Layout) {
        let alibi = LazyCell::new(self.alibi);
        let mut accepted = Vec::new();
        let no_entries = BTreeMap::new();
        let mut changes = VecDeque::from(tree::changes(root, record.as_ref(), self.copies));
        while let Some((path, before)) = changes.pop_front() {
            let mut result = Ok(());
            if self.is_growing_session(&path, before)
                || self.is_other_agents_undoing(&path)
                || alibi.covers(&path, before)
            {
                accepted.push(path.clone());
            } else if before.is_none() && alibi.covers_part_of(&path) {
                changes.extend(tree::changes_in(&path, &no_entries, self.copies));
            } else if let Some(before) = before
                && alibi.may_cover_removal(&path)
            {
                result = self.keep_old_version(&path, before);
            } else {
                result = self.undo(&path, before);
            }
            if let Err(error) = result {
                self.findings.fail(&path, &error);
            }
        }
        for path in accepted {
            let mut folders = path.ancestors().take_while(|folder| *folder != root);
            let depth = if folders.any(tree::is_bulk) {
                Depth::Versions
            } else {
                Depth::Whole
            };
            if let Ok(within) = path.strip_prefix(root) {
                let now = Node::read(&path, depth, layout.agent_dir.as_deref());
                Node::replace(record, within, now);
            }
        }
    }

    pub fn note_undone(&self, path: &Path) {
        self.shelf.note_undone(path, self.agent);
    }

    /// Our record may be from the middle of another agent's command. Going back to it would put that
    /// command's change in force again.
    pub fn is_other_agents_undoing(&self, path: &Path) -> bool {
        self.last_look
            .is_some_and(|time| self.shelf.was_undone_since(path, time, self.agent))
    }

    /// For what either a command or the user may have removed.
    fn keep_old_version(&mut self, path: &Path, before: &Node) -> Result<()> {
        let place = self.shelf.new_place(path)?;
        self.findings.warnings.push(format!(
            "{} has been removed, perhaps by a command of an agent that was killed. Its old version is {}",
            path.display(),
            place.display()
        ));
        before.write(&place, self.copies)
    }

    /// Agents add to the sessions in `.pi/sessions` at any time.
    fn is_growing_session(&self, path: &Path, before: Option<&Node>) -> bool {
        let sessions = Path::new(PROJECT_DIR).join("sessions");
        if !path.ancestors().any(|folder| folder.ends_with(&sessions)) {
            return false;
        }
        match before {
            None => !path.is_symlink(),
            Some(Node::File(file)) => !path.is_symlink() && file.is_start_of(path, self.copies),
            Some(_) => false,
        }
    }

    /// Sets aside what is at `path`, and puts back what was there `before`.
    pub fn undo(&mut self, path: &Path, before: Option<&Node>) -> Result<()> {
        let copy = self.shelf.take(path)?;
        // Once the path is moved, the user must hear where it is, even if the rest fails.
        let is_moved = copy.is_some();
        let restored = before.map_or(Ok(()), |before| before.write(path, self.copies));
        if is_moved || restored.is_ok() {
            self.note_undone(path);
            self.findings.undone.push(SetAside::Path {
                path: path.into(),
                copy,
                shelf: self.shelf.clone(),
            });
        }
        restored
    }
}
