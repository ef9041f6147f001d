//! One pass over what is recorded. Each change is either taken for the user's or undone.

use std::cell::LazyCell;
use std::path::Path;

use pi::config::PROJECT_DIR;
use pi::prelude::*;

use super::alibi::Alibi;
use super::findings::{Findings, SetAside};
use super::shelf::Shelf;
use super::tree::{self, Depth, Node};
use crate::sandbox::policy::Layout;

pub struct Comparison<'a> {
    pub shelf: Shelf,
    pub findings: Findings,
    /// It is asked once a change has been seen, so that it accounts for all the time before.
    pub alibi: &'a dyn Fn() -> Alibi,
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
            copies,
        }
    }

    /// Makes `root` and its `record` agree again.
    pub fn reconcile(&mut self, root: &Path, record: &mut Option<Node>, layout: &Layout) {
        let alibi = LazyCell::new(self.alibi);
        let mut accepted = Vec::new();
        for (path, before) in tree::changes(root, record.as_ref()) {
            if self.is_growing_session(&path, before) {
                accepted.push((path, Depth::Versions));
            } else if alibi.covers(&path, before) {
                accepted.push((path, Depth::Whole));
            } else if let Err(error) = self.undo(&path, before) {
                self.findings.fail(&path, &error);
            }
        }
        for (path, depth) in accepted {
            if let Ok(within) = path.strip_prefix(root) {
                let now = Node::read(&path, depth, layout.agent_dir.as_deref());
                Node::replace(record, within, now);
            }
        }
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
            self.findings.undone.push(SetAside::Path {
                path: path.into(),
                copy,
                shelf: self.shelf.clone(),
            });
        }
        restored
    }
}
