//! What an edit changed, for the screen.

use std::time::{Duration, Instant};

use pi::prelude::*;
use pi::text::excerpt;
use similar::TextDiff;

/// The details are saved in the session, so those of a huge change are cut.
const MAX_BYTES: usize = 256 << 10;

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
    let width = old
        .lines()
        .count()
        .max(new.lines().count())
        .to_string()
        .len();
    let hunks = changes.grouped_ops(3).into_iter().map(|hunk| {
        let lines = hunk
            .iter()
            .flat_map(|step| changes.iter_changes(step))
            .map(|change| {
                let number = change
                    .new_index()
                    .or(change.old_index())
                    .unwrap_or_default()
                    + 1;
                format!(
                    "{}{number:>width$} {}",
                    change.tag(),
                    excerpt(change.value().trim_end_matches(['\r', '\n']), 2000)
                )
            });
        lines.collect::<Vec<_>>().join("\n")
    });
    let diff = hunks
        .collect::<Vec<_>>()
        .join(&format!("\n {:width$} ...\n", ""));
    let patch = Some(changes.unified_diff().header(path, path).to_string())
        .filter(|patch| patch.len() <= MAX_BYTES);
    let first_changed = changes
        .ops()
        .iter()
        .find(|step| step.tag() != similar::DiffTag::Equal);
    json!({
        "diff": excerpt(&diff, MAX_BYTES),
        "patch": patch,
        "firstChangedLine": first_changed.map(|step| step.new_range().start + 1),
    })
}
