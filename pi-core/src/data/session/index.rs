//! Finds the tree in a session file without building its entries.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::Header;
use crate::plain::json;

/// No line that a session needs is this long, and a file without line ends must not fill the
/// memory.
const MAX_LINE_BYTES: u64 = 256 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The entry types that are looked for without reading the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Message,
    Custom,
    ModelChange,
    ThinkingLevelChange,
    Label,
    SessionInfo,
    Other,
}

pub struct Slot {
    pub id: Arc<str>,
    /// Always an earlier slot, so the tree has no cycles whatever the file says.
    pub parent: Option<usize>,
    pub kind: Kind,
    pub span: Range<u64>,
    pub line: usize,
}

#[derive(Default)]
pub struct Index {
    pub header: Option<Header>,
    pub slots: Vec<Slot>,
    pub by_id: HashMap<Arc<str>, usize>,
    pub line_count: usize,
    pub damaged_lines: Vec<usize>,
    /// The parent of each damaged entry whose line still says it, so that its children can move up.
    lost: HashMap<String, Option<usize>>,
}

struct Head<'a> {
    kind: &'a str,
    id: &'a str,
    parent: Option<&'a str>,
}

impl Index {
    pub fn scan(mut reader: impl BufRead) -> Result<Self> {
        let mut index = Self::default();
        let mut line = Vec::new();
        let mut offset = 0;
        loop {
            line.clear();
            let mut limited = reader.by_ref().take(MAX_LINE_BYTES);
            let length = limited.read_until(b'\n', &mut line)? as u64;
            if length == 0 {
                return Ok(index);
            }
            ensure!(
                length < MAX_LINE_BYTES,
                "line {} is longer than the limit of 256 MiB",
                index.line_count + 1
            );
            let is_last = reader.fill_buf()?.is_empty();
            index.add(&line, offset..offset + length, is_last);
            offset += length;
        }
    }

    /// A line whose start is in the usual form is taken on trust, unless it `may_be_torn`. If it is
    /// damaged after all, that shows when the entry is read.
    pub fn add(&mut self, line: &[u8], span: Range<u64>, may_be_torn: bool) {
        self.line_count += 1;
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let line = line.trim_ascii();
        if line.is_empty() {
            return;
        }
        let head = usual_head(line);
        if let Some(head) = &head
            && line.ends_with(b"}")
            && !may_be_torn
        {
            self.push(head, span);
            return;
        }
        let parsed = self.add_parsed(&String::from_utf8_lossy(line), span);
        if parsed.is_err() {
            self.damaged_lines.push(self.line_count);
            if let Some(head) = head {
                let parent = self.resolve(head.parent);
                self.lost.insert(head.id.into(), parent);
            }
        }
    }

    /// The slow path, for the header and for lines whose keys are in any other order.
    fn add_parsed(&mut self, line: &str, span: Range<u64>) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct AnyHead {
            r#type: String,
            id: String,
            /// Only `null` makes a root. A line without the key counts as having lost its parent.
            #[serde(default = "no_such_entry")]
            parent_id: Option<String>,
        }
        fn no_such_entry() -> Option<String> {
            Some(String::new())
        }
        let head: AnyHead = json::parse(line)?;
        if head.r#type != "session" {
            let head = Head {
                kind: &head.r#type,
                id: &head.id,
                parent: head.parent_id.as_deref(),
            };
            self.push(&head, span);
        } else if self.header.is_none() {
            self.header = Some(json::parse(line)?);
        }
        Ok(())
    }

    fn push(&mut self, head: &Head, span: Range<u64>) {
        let kind = match head.kind {
            "message" => Kind::Message,
            "custom" => Kind::Custom,
            "model_change" => Kind::ModelChange,
            "thinking_level_change" => Kind::ThinkingLevelChange,
            "label" => Kind::Label,
            "session_info" => Kind::SessionInfo,
            _ => Kind::Other,
        };
        let id: Arc<str> = head.id.into();
        let parent = self.resolve(head.parent);
        self.by_id.insert(id.clone(), self.slots.len());
        self.slots.push(Slot {
            id,
            parent,
            kind,
            span,
            line: self.line_count,
        });
    }

    /// An entry whose parent's line is gone follows the entry before it, which keeps the earlier
    /// history.
    fn resolve(&self, parent: Option<&str>) -> Option<usize> {
        let parent = parent?;
        let previous = self.slots.len().checked_sub(1);
        // Nearly every entry follows the one before it, which needs no hashing to find.
        if self.slots.last().is_some_and(|last| *last.id == *parent) {
            return previous;
        }
        if let Some(&slot) = self.by_id.get(parent) {
            return Some(slot);
        }
        if let Some(&grandparent) = self.lost.get(parent) {
            return grandparent;
        }
        previous
    }
}

/// Reads `{"type":"…","id":"…","parentId":…`, which is how both we and upstream Pi start nearly
/// every line.
fn usual_head(line: &[u8]) -> Option<Head<'_>> {
    /// The JSON string after `prefix`, unless it has an escape, and the bytes after that string.
    fn string<'a>(bytes: &'a [u8], prefix: &str) -> Option<(&'a str, &'a [u8])> {
        let bytes = bytes.strip_prefix(prefix.as_bytes())?.strip_prefix(b"\"")?;
        let end = memchr::memchr2(b'"', b'\\', bytes)?;
        if bytes[end] == b'\\' {
            return None;
        }
        let text = str::from_utf8(&bytes[..end]).ok()?;
        Some((text, &bytes[end + 1..]))
    }
    let (kind, rest) = string(line, r#"{"type":"#)?;
    let (id, rest) = string(rest, r#","id":"#)?;
    let parent = if rest.starts_with(br#","parentId":null"#) {
        None
    } else {
        let (parent, _) = string(rest, r#","parentId":"#)?;
        Some(parent)
    };
    Some(Head { kind, id, parent })
}
