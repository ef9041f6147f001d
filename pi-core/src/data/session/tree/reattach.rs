//! Going on with a session whose file another program has replaced, removed or rewritten.
//!
//! What is at the path now is kept as it is, and the entries that it lacks are added to it.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::{Tree, header_line};
use crate::data::session::Entry;
use crate::data::session::entry::timestamp;
use crate::data::session::index::Index;
use crate::data::session::log::{Log, OutsideChange};

impl Tree {
    /// Makes sure that the next entry goes to a file that has a name, and that the index describes
    /// that file.
    pub(super) fn reattach(&mut self) -> Result<()> {
        let Some(change) = self.log.outside_change() else {
            return Ok(());
        };
        let Some(path) = self.log.path.clone() else {
            return Ok(());
        };
        if !self.log.is_writable() {
            return Ok(());
        }
        self.log.unlock();
        let adopted = self
            .adopt(&path)
            .or_else(|_| self.adopt(&self.path_beside(&path)));
        let (mut log, present) =
            adopted.with_context(|| format!("cannot restore the session {}", path.display()))?;

        let missing = match change {
            OutsideChange::Unlinked => self.stored_lines_missing_from(&present)?,
            OutsideChange::Rewritten => self.context_lines_missing_from(&present)?,
        };
        for line in &missing {
            log.append(line)?;
        }
        let mut restored = Self::scan(log)?;
        let on_branch = self
            .branch()
            .into_iter()
            .rev()
            .find_map(|slot| restored.find(self.id(slot)).ok());
        restored.leaf = on_branch;
        restored.warnings = std::mem::take(&mut self.warnings);
        if change == OutsideChange::Unlinked || !missing.is_empty() {
            let now_in = restored.path().unwrap_or(&path).display();
            let warning = format!(
                "another program replaced or removed the session's file; \
                 the conversation is saved in {now_in}"
            );
            restored.warnings.push(warning);
        }
        *self = restored;
        Ok(())
    }

    /// Opens the file at `path`, if it is missing, empty or this session's.
    fn adopt(&self, path: &Path) -> Result<(Log, Index)> {
        let mut log = Log::locked_or_new(path)?;
        let index = Index::scan(log.reader()?)?;
        if index.line_count == 0 {
            log.append(&header_line(&self.header)?)?;
        } else {
            let is_ours = index
                .header
                .as_ref()
                .is_some_and(|header| header.id == self.header.id);
            ensure!(is_ours, "{} is not this session's file", path.display());
        }
        Ok((log, index))
    }

    fn path_beside(&self, path: &Path) -> PathBuf {
        let mut header = self.header.clone();
        header.timestamp = timestamp();
        header.file_in(path.parent().unwrap_or(path))
    }

    fn stored_lines_missing_from(&mut self, present: &Index) -> Result<Vec<Vec<u8>>> {
        let mut lines = Vec::new();
        for slot in &self.index.slots {
            if present.by_id.contains_key(&slot.id) {
                continue;
            }
            let mut line = self.log.read(slot.span.clone())?;
            if !line.ends_with(b"\n") {
                line.push(b'\n');
            }
            lines.push(line);
        }
        Ok(lines)
    }

    /// Of a file that was overwritten, only the messages in the model's context are left.
    fn context_lines_missing_from(&self, present: &Index) -> Result<Vec<Vec<u8>>> {
        let Some(projection) = &self.projection else {
            return Ok(Vec::new());
        };
        let mut lines = Vec::new();
        let mut parent_id = None;
        for item in projection.visible() {
            if !present.by_id.contains_key(item.entry_id.as_str()) {
                let entry = Entry {
                    id: item.entry_id.clone(),
                    parent_id,
                    timestamp: timestamp(),
                    data: item.message.clone().into(),
                };
                lines.push(entry.to_line()?);
            }
            parent_id = Some(item.entry_id.clone());
        }
        Ok(lines)
    }
}
