//! Brings older session files to version 3.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::entry::VERSION;
use crate::plain::{json, text};

/// The file's content in today's format, or `None` if that is what it has. Lines that cannot be
/// read are kept.
pub fn upgrade(mut reader: impl BufRead) -> Result<Option<Vec<u8>>> {
    let start = text::decode(reader.fill_buf()?);
    let first_line = start.lines().find(|line| !line.trim().is_empty());
    let header: Value = json::parse(first_line.unwrap_or_default()).unwrap_or_default();
    if header["type"] != "session" {
        return Ok(None);
    }
    let version = header["version"].as_u64().unwrap_or(1);
    ensure!(
        version <= VERSION.into(),
        "its format is version {version}, and this program knows up to {VERSION}"
    );
    let is_utf16 = matches!(reader.fill_buf()?, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if version == u64::from(VERSION) && !is_utf16 {
        return Ok(None);
    }

    let mut old = Vec::new();
    Read::read_to_end(&mut reader, &mut old)?;
    let mut new = Vec::with_capacity(old.len());
    let mut position = 0;
    for line in text::decode(&old).lines() {
        if line.trim().is_empty() {
            continue;
        }
        match json::parse::<Map<String, Value>>(line) {
            Ok(mut entry) => {
                upgrade_entry(&mut entry, version, position);
                serde_json::to_writer(&mut new, &entry)?;
                position += 1;
            }
            Err(_) => new.extend_from_slice(line.as_bytes()),
        }
        new.push(b'\n');
    }
    Ok(Some(new))
}

/// Version 1 is a plain list, in which a compaction names a position. Version 2 calls custom
/// messages `hookMessage`.
fn upgrade_entry(entry: &mut Map<String, Value>, version: u64, position: u64) {
    let id_at = |position: u64| Value::from(format!("{position:08x}"));
    if position == 0 {
        entry.insert("version".into(), VERSION.into());
        return;
    }
    if version < 2 {
        entry.insert("id".into(), id_at(position));
        let parent_id = if position == 1 {
            Value::Null
        } else {
            id_at(position - 1)
        };
        entry.insert("parentId".into(), parent_id);
        if let Some(index) = entry.shift_remove("firstKeptEntryIndex")
            && let Some(first_kept) = index.as_u64()
        {
            entry.insert("firstKeptEntryId".into(), id_at(first_kept));
        }
    }
    if let Some(message) = entry.get_mut("message")
        && let Some(role) = message.get_mut("role")
        && *role == "hookMessage"
    {
        *role = "custom".into();
    }
}
