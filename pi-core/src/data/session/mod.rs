//! Sessions: Pi's append-only JSONL tree, format version 3.

mod entry;

mod index;
pub mod locate;
mod log;
mod migrate;
mod projection;
mod stats;
mod tree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use serde_json::Value;

pub use self::entry::{BranchSummary, Compaction, Entry, EntryData, Header, Replacement};
use self::index::Kind;
pub(crate) use self::projection::{ContextItem, ContextSize, ModelName, Recorded};
pub use self::stats::Stats;
use self::tree::Tree;
use crate::data::message::Message;

/// A handle for reading a session. Entries are parsed when they are asked for, so a long session
/// opens quickly.
#[derive(Clone)]
pub struct Session(Arc<Mutex<Tree>>);

impl Session {
    /// Opens a session file for reading only. It may be in use, and is not changed even if its
    /// format is old.
    pub fn read(path: &Path) -> Result<Self> {
        Self::opened(path, Tree::read(path))
    }

    /// Opens a session file to continue it, as its only writer.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::opened(path, Tree::open(path))
    }

    fn opened(path: &Path, tree: Result<Tree>) -> Result<Self> {
        tree.map(Self::from_tree)
            .with_context(|| format!("cannot open the session {}", path.display()))
    }

    /// An empty session. Its file, if it is to have one, is made when there is something to keep.
    pub(crate) fn create(header: Header, file: Option<PathBuf>) -> Result<Self> {
        Tree::create(header, file).map(Self::from_tree)
    }

    /// A session that [`unsaved_lines`](Self::unsaved_lines) gave.
    pub(crate) fn of_lines(lines: String, file: Option<PathBuf>) -> Result<Self> {
        Tree::scan(log::Log::new(lines.into(), file)).map(Self::from_tree)
    }

    /// The content of a session that is in no file.
    pub(crate) fn unsaved_lines(&self) -> Option<String> {
        let tree = self.0.lock();
        let bytes = tree.log.unsaved()?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    fn from_tree(tree: Tree) -> Self {
        Self(Arc::new(Mutex::new(tree)))
    }

    /// A new session with the entries from the root to `leaf`, and their labels.
    pub(crate) fn copy_branch(
        &self,
        leaf: Option<&str>,
        header: Header,
        file: Option<PathBuf>,
    ) -> Result<Self> {
        let labels = self.labels();
        let mut tree = self.0.lock();
        let slots = match leaf {
            Some(id) => tree.path_to(tree.find(id)?),
            None => Vec::new(),
        };
        let copy = Self::from_tree(tree.copy(&slots, header, file)?);
        // A label may have been set or removed by an entry on another branch, which was not copied.
        let copied = copy.labels();
        for target_id in labels.keys().chain(copied.keys()) {
            let differs = labels.get(target_id) != copied.get(target_id);
            if differs && copy.entry(target_id).is_some() {
                copy.append(EntryData::Label {
                    target_id: target_id.clone(),
                    label: labels.get(target_id).cloned(),
                })?;
            }
        }
        Ok(copy)
    }

    /// A new session with every entry.
    pub(crate) fn copy_all(&self, header: Header, file: Option<PathBuf>) -> Result<Self> {
        let mut tree = self.0.lock();
        let slots: Vec<_> = (0..tree.len()).collect();
        tree.copy(&slots, header, file).map(Self::from_tree)
    }

    /// The first line of the file.
    pub fn header(&self) -> Header {
        self.0.lock().header.clone()
    }

    /// The session's id.
    pub fn id(&self) -> String {
        self.0.lock().header.id.clone()
    }

    /// Where the session is saved, or will be once it has a message. `None` with `--no-session`.
    pub fn file(&self) -> Option<PathBuf> {
        self.0.lock().path().map(Into::into)
    }

    /// The name that the user or an extension gave it.
    pub fn name(&self) -> Option<String> {
        let mut tree = self.0.lock();
        for slot in tree.slots_of(Kind::SessionInfo).into_iter().rev() {
            if let Some(entry) = tree.load(slot)
                && let EntryData::SessionInfo { name } = &entry.data
            {
                return match name.as_deref() {
                    None | Some("") => None,
                    Some(name) => Some(name.into()),
                };
            }
        }
        None
    }

    /// The entry that the next one will follow.
    pub fn leaf_id(&self) -> Option<String> {
        let tree = self.0.lock();
        tree.leaf.map(|leaf| tree.id(leaf).into())
    }

    /// The entry with this id.
    pub fn entry(&self, id: &str) -> Option<Arc<Entry>> {
        let mut tree = self.0.lock();
        let slot = tree.find(id).ok()?;
        tree.load(slot)
    }

    /// Every entry of every branch, in the order that they were added.
    pub fn entries(&self) -> Vec<Arc<Entry>> {
        let mut tree = self.0.lock();
        (0..tree.len()).filter_map(|slot| tree.load(slot)).collect()
    }

    /// The entries from the root to the leaf, with those that a compaction has summarised.
    pub fn branch(&self) -> Vec<Arc<Entry>> {
        match self.leaf_id() {
            Some(leaf) => self.branch_to(&leaf),
            None => Vec::new(),
        }
    }

    /// The entries of the current branch that the latest compaction has not summarised.
    pub fn recent_entries(&self) -> Vec<Arc<Entry>> {
        let mut tree = self.0.lock();
        // A summary comes first in the context, but in the tree it follows the entries that it
        // keeps. So the recent entries start at the summary or at the item after it.
        let first_two: Vec<_> = tree.projection().visible().take(2).cloned().collect();
        let is_compacted = first_two
            .first()
            .is_some_and(|first| matches!(*first.message, Message::CompactionSummary(_)));
        let mut slots = tree.branch();
        if is_compacted {
            let is_start =
                |&slot: &usize| first_two.iter().any(|item| item.entry_id == tree.id(slot));
            let start = slots.iter().position(is_start).unwrap_or(slots.len());
            slots.drain(..start);
        }
        tree.load_all(&slots)
    }

    /// Goes back from the leaf, and gives the first value that `find` returns. Only the entries on
    /// the way are parsed.
    pub fn find_in_branch<T>(
        &self,
        mut find: impl FnMut(&Entry) -> Option<T>,
    ) -> Result<Option<T>> {
        let branch: Vec<String> = {
            let tree = self.0.lock();
            tree.branch()
                .into_iter()
                .map(|slot| tree.id(slot).into())
                .collect()
        };
        let found = branch.iter().rev().find_map(|id| {
            let entry = self.entry(id)?;
            find(&entry)
        });
        self.check_reads()?;
        Ok(found)
    }

    /// Fails if the file could not be read since the last call, in which case the methods that
    /// return no `Result` have left entries out.
    pub fn check_reads(&self) -> Result<()> {
        self.0.lock().check_reads()
    }

    /// Waits until what has been saved would outlast a power cut.
    pub(crate) async fn sync(&self) -> Result<()> {
        let Some(file) = self.0.lock().log.file_handle() else {
            return Ok(());
        };
        let syncing = tokio::task::spawn_blocking(move || file?.sync_data());
        syncing
            .await?
            .context("cannot sync the session to the disk")
    }

    /// The session's name, or failing that the text of its first prompt.
    pub fn title(&self) -> Option<String> {
        if let Some(name) = self.name() {
            return Some(name);
        }
        let mut tree = self.0.lock();
        for slot in tree.slots_of(Kind::Message) {
            if let Some(entry) = tree.load(slot)
                && let Some(message) = entry.message()
                && matches!(*message, Message::User(_))
            {
                return Some(message.text());
            }
        }
        None
    }

    /// The entries from the root to the one with this id.
    pub(crate) fn branch_to(&self, id: &str) -> Vec<Arc<Entry>> {
        let mut tree = self.0.lock();
        let Ok(last) = tree.find(id) else {
            return Vec::new();
        };
        let slots = tree.path_to(last);
        tree.load_all(&slots)
    }

    /// The JSON of the entries after `since`, or of all, as they are stored: with what this version
    /// does not know.
    pub fn stored_entries(&self, since: Option<&str>) -> Result<Vec<Value>> {
        let mut tree = self.0.lock();
        let first = match since {
            Some(id) => tree.find(id)? + 1,
            None => 0,
        };
        let entries = (first..tree.len())
            .filter_map(|slot| tree.load_json(slot))
            .collect();
        tree.check_reads()?;
        Ok(entries)
    }

    /// The conversation as a model would get it: the latest compaction's summary, and what follows
    /// it.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        let mut tree = self.0.lock();
        let items = tree.projection().visible();
        items.map(|item| item.message.clone()).collect()
    }

    /// The text of the latest reply that has any.
    pub fn last_answer(&self) -> Option<String> {
        for message in self.messages().iter().rev() {
            if let Some(reply) = message.as_assistant() {
                let text = reply.text();
                if !text.trim().is_empty() {
                    return Some(text);
                }
            }
        }
        None
    }

    /// The labels that entries have now, by entry id.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let mut tree = self.0.lock();
        let mut labels = BTreeMap::new();
        for slot in tree.slots_of(Kind::Label) {
            if let Some(entry) = tree.load(slot)
                && let EntryData::Label { target_id, label } = &entry.data
            {
                match label {
                    Some(label) => labels.insert(target_id.clone(), label.clone()),
                    None => labels.remove(target_id),
                };
            }
        }
        labels
    }

    /// The data of the latest custom entry of this type on the current branch.
    pub fn latest_custom(&self, custom_type: &str) -> Option<Value> {
        self.0.lock().latest_custom(custom_type)
    }

    /// Counts and cost of the whole session. The first call reads every entry.
    pub fn stats(&self) -> Stats {
        loop {
            if let Some(stats) = self.stats_if_quick() {
                return stats;
            }
        }
    }

    /// Like [`stats`](Self::stats), but `None` while many entries are still to be read.
    pub fn stats_if_quick(&self) -> Option<Stats> {
        /// Other threads get the lock after this many.
        const ENTRIES_PER_STEP: usize = 100;
        let mut tree = self.0.lock();
        let stats = tree.count(ENTRIES_PER_STEP);
        parking_lot::MutexGuard::unlock_fair(tree);
        stats
    }

    /// Names a session that is not open.
    pub fn rename(path: &Path, name: &str) -> Result<()> {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        Self::open(path)?.append(EntryData::SessionInfo { name: Some(name) })?;
        Ok(())
    }

    /// Removes the file of a session, unless that is open.
    pub fn delete(path: &Path) -> Result<()> {
        let _lock = log::Log::locked(path)?;
        Ok(std::fs::remove_file(path)?)
    }

    pub(crate) fn context_items(&self) -> Vec<ContextItem> {
        self.0.lock().projection().visible().cloned().collect()
    }

    pub(crate) fn context_size(&self) -> ContextSize {
        self.0.lock().projection().size()
    }

    pub(crate) fn size_after_compaction(&self) -> Option<ContextSize> {
        self.0.lock().projection().size_after_compaction()
    }

    /// The model and the thinking level that the current branch last used.
    pub(crate) fn recorded(&self) -> Recorded {
        self.0.lock().projection().recorded.clone()
    }

    pub(crate) fn append(&self, data: EntryData) -> Result<Arc<Entry>> {
        self.0.lock().append(data)
    }

    /// Makes the entry with this id the leaf. With `None`, the next entry is a new root.
    pub(crate) fn move_to(&self, id: Option<&str>) -> Result<()> {
        self.0.lock().move_to(id)
    }

    /// The damage that reading has come across since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        self.0.lock().take_warnings()
    }

    /// Ends writing, and lets another process continue the file.
    pub(crate) fn close(&self) {
        self.0.lock().close();
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
