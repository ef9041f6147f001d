//! What an edit changed, for the screen.

use std::time::{Duration, Instant};

use pi::prelude::*;
use pi::text::excerpt;
use similar::{Change, DiffTag, TextDiff};

/// The details are saved in the session, so those of a huge change are cut.
const MAX_BYTES: usize = 256 << 10;
/// How many unchanged lines are shown around a change.
const CONTEXT_LINES: usize = 3;

/// Past this, a diff gives up on being minimal. It is still correct.
pub fn deadline() -> Instant {
    Instant::now() + Duration::from_secs(1)
}

/// The details that Pi's `edit` has: `diff`, whose lines are a sign, a line number and the text;
/// `patch`, a unified diff; and `firstChangedLine`.
pub fn details(path: &str, old: &str, new: &str) -> Value {
    let changes = TextDiff::configure()
        .deadline(deadline())
        .diff_lines(old, new);
    let line_count = old.lines().count().max(new.lines().count());
    let width = line_count.to_string().len();
    let mut hunks = Vec::new();
    for hunk in changes.grouped_ops(CONTEXT_LINES) {
        let mut lines = Vec::new();
        for step in &hunk {
            for change in changes.iter_changes(step) {
                lines.push(numbered_line(&change, width));
            }
        }
        hunks.push(lines.join("\n"));
    }
    let diff = hunks.join(&format!("\n {:width$} ...\n", ""));
    let patch = changes.unified_diff().header(path, path).to_string();
    let patch = if patch.len() <= MAX_BYTES {
        Some(patch)
    } else {
        None
    };
    let first_changed = changes
        .ops()
        .iter()
        .find(|step| step.tag() != DiffTag::Equal);
    json!({
        "diff": excerpt(&diff, MAX_BYTES),
        "patch": patch,
        "firstChangedLine": first_changed.map(|step| step.new_range().start + 1),
    })
}

/// A removed line has its number in the old text, and any other its number in the new.
fn numbered_line(change: &Change<&str>, width: usize) -> String {
    let index = change.new_index().or(change.old_index());
    let number = index.unwrap_or_default() + 1;
    let text = change.value().trim_end_matches(['\r', '\n']);
    format!("{}{number:>width$} {}", change.tag(), excerpt(text, 2000))
}
