//! Finds private keys in any text by their PEM form.
//!
//! The lines of a block may each follow a file's name, as in the output of `grep`, or be joined by
//! `\n` in a string. So it is the runs of base64 next to a `BEGIN` or `END` line that count.

use std::ops::Range;

const DASHES: &str = "-----";
/// A key of 16,384 bits fits, with a path before each line.
pub const MAX_BLOCK_BYTES: usize = 32 * 1024;
/// How far a label may reach on either side of the words `PRIVATE KEY`.
const MAX_LABEL_BYTES: usize = 32;
/// The shortest run of base64 that counts as a line of a key, in a block with both ends.
const MIN_RUN_IN_CLOSED_BLOCK: usize = 16;
/// The same, next to a lone `BEGIN` or `END` line.
const MIN_RUN_IN_OPEN_BLOCK: usize = 60;

/// Where the encoded lines of private keys are. A line may be listed twice.
pub fn key_lines(text: &str) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    for found in memchr::memmem::find_iter(text.as_bytes(), "PRIVATE KEY") {
        let label_start = found - label_length(text[..found].bytes().rev());
        let label_end = found + label_length(text[found..].bytes());
        let label = &text[label_start..label_end];
        let Some(before) = text[..label_start].strip_suffix(DASHES) else {
            continue;
        };
        let Some(after) = text[label_end..].strip_prefix(DASHES) else {
            continue;
        };
        if label.starts_with("BEGIN") {
            let near = crate::plain::text::head(after, MAX_BLOCK_BYTES);
            let length = near.find(DASHES).unwrap_or(near.len());
            let is_closed = near[length..].starts_with("-----END");
            let start = text.len() - after.len();
            add_lines(text, start..start + length, is_closed, &mut lines);
        } else if label.starts_with("END") {
            // The start of the block may have been cut off.
            let near = before.ceil_char_boundary(before.len().saturating_sub(MAX_BLOCK_BYTES));
            if !before[near..].contains("-----BEGIN") {
                let is_closed = false;
                add_lines(text, near..before.len(), is_closed, &mut lines);
            }
        }
    }
    lines
}

/// How many of these bytes may be part of a label such as `BEGIN SSH2 ENCRYPTED PRIVATE KEY`.
fn label_length(bytes: impl Iterator<Item = u8>) -> usize {
    let is_in_label = |byte: &u8| byte.is_ascii_uppercase() || b" 2".contains(byte);
    bytes.take(MAX_LABEL_BYTES).take_while(is_in_label).count()
}

fn is_base64(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=".contains(character)
}

/// Source code may have a lone `BEGIN` or `END` line. Unless the block has both, only runs that are
/// too long for a name count.
fn add_lines(text: &str, block: Range<usize>, is_closed: bool, lines: &mut Vec<Range<usize>>) {
    let shortest = if is_closed {
        MIN_RUN_IN_CLOSED_BLOCK
    } else {
        MIN_RUN_IN_OPEN_BLOCK
    };
    let text = &text[..block.end];
    let mut has_begun = false;
    let mut end = block.start;
    while let Some(gap) = text[end..].find(is_base64) {
        let mut start = end + gap;
        end = text.len() - text[start..].trim_start_matches(is_base64).len();
        // The `n` of `\n` is no part of the key.
        if text[..start].ends_with('\\') {
            start += 1;
        }
        let run = &text[start..end];
        let rest = &text[end..];
        let ends_line = rest.starts_with(['\r', '\n', '\\']);
        let is_in_path = rest.starts_with(['_', '.', ':', '-', '(']);
        let is_encoded = run.len() >= shortest
            && run.contains(|character: char| character.is_ascii_uppercase())
            && (ends_line || run.contains(|character: char| character.is_ascii_digit()));
        let is_short_last_line = is_closed && has_begun && ends_line && !run.is_empty();
        if (is_encoded && !is_in_path) || is_short_last_line {
            has_begun = true;
            lines.push(start..end);
        }
    }
}
