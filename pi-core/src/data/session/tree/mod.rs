//! A session's log and index, and what is remembered about the current branch.

mod reattach;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::entry::timestamp;
use super::index::{Index, Kind};
use super::log::{Log, OutsideChange};
use super::projection::Projection;
use super::{Entry, EntryData, Header, Stats, migrate};
use crate::plain::{fs, json, text};

pub struct Tree {
    pub header: Header,
    pub leaf: Option<usize>,
    pub log: Log,
    index: Index,
    reported_lines: BTreeSet<usize>,
    /// Why an entry could not be read, since `check_reads` was last called.
    read_failure: Option<String>,
    warnings: Vec<String>,
    // Each of these is worked out on first use and then kept up to date.
    projection: Option<Projection>,
    latest_custom: HashMap<String, Option<Value>>,
    /// The totals of the first `counted_slots` entries.
    stats: Stats,
    counted_slots: usize,
}

impl Tree {
    pub fn create(header: Header, file: Option<PathBuf>) -> Result<Self> {
        Self::scan(Log::new(header_line(&header)?, file))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut log = Log::read_only(path)?;
        let upgraded = migrate::upgrade(log.reader()?)?;
        if let Some(upgraded) = upgraded {
            log = Log::new(upgraded, log.path.take());
            log.close();
        }
        Self::scan(log)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let mut log = Log::locked(path)?;
        let upgraded = migrate::upgrade(log.reader()?)?;
        if let Some(upgraded) = upgraded {
            fs::write_private(path, &upgraded)?;
            log.close();
            log = Log::locked(path)?;
        }
        Self::scan(log)
    }

    pub fn scan(mut log: Log) -> Result<Self> {
        let mut index = Index::scan(log.reader()?)?;
        let is_session =
            index.header.is_some() || index.slots.iter().any(|slot| slot.kind == Kind::Message);
        ensure!(is_session, "it is not a Pi session file");
        let header = index
            .header
            .take()
            .unwrap_or_else(|| Header::new(Path::new(""), None));
        let leaf = index.slots.len().checked_sub(1);
        Ok(Self {
            header,
            leaf,
            log,
            index,
            reported_lines: BTreeSet::new(),
            read_failure: None,
            warnings: Vec::new(),
            projection: None,
            latest_custom: HashMap::new(),
            stats: Stats::default(),
            counted_slots: 0,
        })
    }

    /// A new session that starts with these entries, as they are stored.
    pub fn copy(&mut self, slots: &[usize], header: Header, file: Option<PathBuf>) -> Result<Self> {
        let mut content = header_line(&header)?;
        for entry in slots.iter().filter_map(|&slot| self.load_json(slot)) {
            serde_json::to_writer(&mut content, &entry)?;
            content.push(b'\n');
        }
        self.check_reads()?;
        let mut copy = Self::scan(Log::new(content, file))?;
        if !copy.slots_of(Kind::Message).is_empty() {
            copy.log.save()?;
        }
        Ok(copy)
    }

    pub fn path(&self) -> Option<&Path> {
        self.log.path.as_deref()
    }

    pub fn len(&self) -> usize {
        self.index.slots.len()
    }

    pub fn id(&self, slot: usize) -> &str {
        &self.index.slots[slot].id
    }

    pub fn kind(&self, slot: usize) -> Kind {
        self.index.slots[slot].kind
    }

    pub fn find(&self, id: &str) -> Result<usize> {
        self.index
            .by_id
            .get(id)
            .copied()
            .ok_or_else(|| anyhow!("the session has no entry `{id}`"))
    }

    pub fn slots_of(&self, kind: Kind) -> Vec<usize> {
        (0..self.len())
            .filter(|&slot| self.kind(slot) == kind)
            .collect()
    }

    /// The slots from the root to `last`.
    pub fn path_to(&self, last: usize) -> Vec<usize> {
        let mut path: Vec<_> =
            std::iter::successors(Some(last), |&slot| self.index.slots[slot].parent).collect();
        path.reverse();
        path
    }

    pub fn branch(&self) -> Vec<usize> {
        self.leaf.map(|leaf| self.path_to(leaf)).unwrap_or_default()
    }

    pub fn load(&mut self, slot: usize) -> Option<Arc<Entry>> {
        let mut entry: Entry = self.parse(slot)?;
        entry.parent_id = self.parent_id(slot);
        Some(Arc::new(entry))
    }

    /// The entries in `slots`, without those that cannot be read.
    pub fn load_all(&mut self, slots: &[usize]) -> Vec<Arc<Entry>> {
        slots.iter().filter_map(|&slot| self.load(slot)).collect()
    }

    pub fn load_json(&mut self, slot: usize) -> Option<Value> {
        let mut entry: serde_json::Map<String, Value> = self.parse(slot)?;
        entry.insert("parentId".into(), self.parent_id(slot).into());
        Some(entry.into())
    }

    /// The index's view, in which the child of a damaged entry has moved up.
    fn parent_id(&self, slot: usize) -> Option<String> {
        self.index.slots[slot]
            .parent
            .map(|parent| self.id(parent).into())
    }

    fn parse<T: DeserializeOwned>(&mut self, slot: usize) -> Option<T> {
        let slot = &self.index.slots[slot];
        let line = match self.log.read(slot.span.clone()) {
            Ok(line) => line,
            Err(error) => {
                self.read_failure = Some(error.to_string());
                return None;
            }
        };
        if let Ok(parsed) = json::parse(&text::decode(&line)) {
            return Some(parsed);
        }
        if self.log.outside_change() == Some(OutsideChange::Rewritten) {
            self.read_failure = Some("another program has changed it".into());
        } else {
            self.index.damaged_lines.push(slot.line);
        }
        None
    }

    /// Fails if a read has failed since the last call. What was worked out meanwhile may lack
    /// entries, and is forgotten.
    pub fn check_reads(&mut self) -> Result<()> {
        let Some(cause) = self.read_failure.take() else {
            return Ok(());
        };
        self.projection = None;
        self.latest_custom.clear();
        self.stats = Stats::default();
        self.counted_slots = 0;
        bail!(
            "cannot read the session {}: {cause}",
            self.path().unwrap_or(Path::new("")).display()
        )
    }

    pub fn append(&mut self, mut data: EntryData) -> Result<Arc<Entry>> {
        self.reattach()?;
        let id = self.unused_id();
        match &mut data {
            EntryData::Compaction(compaction) if compaction.first_kept_entry_id.is_empty() => {
                compaction.first_kept_entry_id.clone_from(&id);
            }
            // A session with only a model and a name is not worth a file.
            EntryData::Message { .. } | EntryData::CustomMessage(_) | EntryData::Custom { .. } => {
                self.log.save()?
            }
            _ => {}
        }
        let entry = Entry {
            id,
            parent_id: self.leaf.map(|leaf| self.id(leaf).into()),
            timestamp: timestamp(),
            data,
        };
        let line = entry.to_line()?;
        let span = self.log.append(&line)?;
        self.index.add(&line, span, /* may_be_torn */ false);
        self.leaf = Some(self.find(&entry.id)?);
        self.update_caches(&entry);
        Ok(Arc::new(entry))
    }

    fn unused_id(&self) -> String {
        loop {
            let id = format!("{:08x}", fastrand::u32(..));
            if !self.index.by_id.contains_key(id.as_str()) {
                return id;
            }
        }
    }

    fn update_caches(&mut self, appended: &Entry) {
        if let Some(projection) = self.projection.take() {
            self.projection = projection.followed_by(appended);
        }
        if let EntryData::Custom { custom_type, data } = &appended.data
            && let Some(latest) = self.latest_custom.get_mut(custom_type)
        {
            *latest = Some(data.clone());
        }
        if self.counted_slots + 1 == self.len() {
            self.stats.add(appended);
            self.counted_slots += 1;
        }
    }

    pub fn move_to(&mut self, id: Option<&str>) -> Result<()> {
        self.leaf = match id {
            Some(id) => Some(self.find(id)?),
            None => None,
        };
        self.projection = None;
        self.latest_custom.clear();
        Ok(())
    }

    pub fn projection(&mut self) -> &Projection {
        let projection = self
            .projection
            .take()
            .unwrap_or_else(|| Projection::build(self));
        self.projection.insert(projection)
    }

    pub fn latest_custom(&mut self, wanted: &str) -> Option<Value> {
        if let Some(cached) = self.latest_custom.get(wanted) {
            return cached.clone();
        }
        let latest = self.find_latest_custom(wanted);
        self.latest_custom.insert(wanted.into(), latest.clone());
        latest
    }

    fn find_latest_custom(&mut self, wanted: &str) -> Option<Value> {
        for slot in self.branch().into_iter().rev() {
            if self.kind(slot) == Kind::Custom
                && let Some(entry) = self.parse::<Entry>(slot)
                && let EntryData::Custom { custom_type, data } = entry.data
                && custom_type == wanted
            {
                return Some(data);
            }
        }
        None
    }

    /// Counts up to `limit` more entries, and returns the totals if that was all of them.
    pub fn count(&mut self, limit: usize) -> Option<Stats> {
        let end = self.len().min(self.counted_slots + limit);
        for slot in self.counted_slots..end {
            if let Some(entry) = self.parse(slot) {
                self.stats.add(&entry);
            }
        }
        self.counted_slots = end;
        (end == self.len()).then_some(self.stats)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        const LINES_NAMED: usize = 5;
        let mut warnings = std::mem::take(&mut self.warnings);
        if let Err(error) = self.check_reads() {
            warnings.push(error.to_string());
        }
        let mut new = std::mem::take(&mut self.index.damaged_lines);
        // Each line is reported once: `insert` is false for one that is in the set already.
        new.retain(|line| self.reported_lines.insert(*line));
        let path = self.path().unwrap_or(Path::new("session")).display();
        for line in new.iter().take(LINES_NAMED) {
            warnings.push(format!(
                "{path}:{line}: this line is damaged and was skipped"
            ));
        }
        if new.len() > LINES_NAMED {
            warnings.push(format!(
                "{path}: {} more lines are damaged",
                new.len() - LINES_NAMED
            ));
        }
        warnings
    }

    pub fn close(&mut self) {
        self.log.close();
    }
}

fn header_line(header: &Header) -> Result<Vec<u8>> {
    #[derive(serde::Serialize)]
    #[serde(tag = "type", rename = "session")]
    struct Line<'a> {
        #[serde(flatten)]
        header: &'a Header,
    }
    let mut line = serde_json::to_vec(&Line { header })?;
    line.push(b'\n');
    Ok(line)
}
