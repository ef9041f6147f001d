//! Text that comes from users, models and files.

use std::borrow::Cow;

pub use super::fuzzy::rank;

/// The most bytes that a tool should return at once. The runner cuts a little above this, to leave
/// room for a note.
pub const MAX_OUTPUT_BYTES: usize = 50 * 1024;

/// The most lines that a tool should return at once.
pub const MAX_OUTPUT_LINES: usize = 2000;

/// Decodes a text file as UTF-8, or as its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    text
}

/// Makes `text` safe to write to a terminal. Line feeds and tabs stay, and other control characters
/// become visible. Each character is judged alone, so it does not matter where a stream was split.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let visible = |c: char| match c {
        '\r' => None,
        c if !is_unsafe(c) => Some(c),
        // Unicode has a picture for each C0 control, in the same order.
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)),
        _ => Some(char::REPLACEMENT_CHARACTER),
    };
    Cow::Owned(text.chars().filter_map(visible).collect())
}

/// Turns every line end into a line feed. Terminals paste them as carriage returns.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// At most the first `bytes` bytes of `text`, cut between characters.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Where as many whole lines from the start end as a tool may return. A first line that is longer
/// is cut.
pub(crate) fn end_of_head(text: &str) -> usize {
    let fitting = head(text, MAX_OUTPUT_BYTES);
    let mut ends: Vec<_> = memchr::memchr_iter(b'\n', fitting.as_bytes())
        .map(|end| end + 1)
        .collect();
    if fitting.len() == text.len() {
        ends.push(text.len());
    }
    ends.truncate(MAX_OUTPUT_LINES);
    ends.pop().unwrap_or(fitting.len())
}

/// Where as many whole lines from the end begin as a tool may return. A last line that is longer is
/// cut.
pub(crate) fn start_of_tail(text: &str) -> usize {
    let by_bytes = text.ceil_char_boundary(text.len().saturating_sub(MAX_OUTPUT_BYTES));
    let lines = text.strip_suffix('\n').unwrap_or(text).as_bytes();
    // The starts of the lines, from the last line to the first, which starts at 0.
    let starts = memchr::memrchr_iter(b'\n', lines)
        .map(|end| end + 1)
        .chain([0]);
    let mut cut = by_bytes;
    for start in starts.take(MAX_OUTPUT_LINES) {
        if start < by_bytes {
            break;
        }
        cut = start;
    }
    cut
}

/// `text` if it fits in `bytes` bytes, and otherwise its start and an ellipsis.
pub fn excerpt(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(format!("{}…", head(text, bytes)))
    }
}

/// `text` if it fits in `bytes` bytes, and otherwise its start and its end with an ellipsis between
/// them.
pub(crate) fn excerpt_middle(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return Cow::Borrowed(text);
    }
    let end = &text[text.ceil_char_boundary(text.len() - bytes / 2)..];
    Cow::Owned(format!("{}\n…\n{end}", head(text, bytes / 2)))
}

/// Escapes `text` for the content or a quoted attribute of an HTML or XML element.
pub fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// Whether all of `text` fits `pattern`, in which `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    pattern == text
        || (pattern.contains('*')
            && wildmatch::WildMatchPattern::<'*', '\0'>::new(pattern).matches(text))
}

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// This bounds the time that a very long name takes.
    const MAX_COMPARED_BYTES: usize = 128;
    let name = head(name, MAX_COMPARED_BYTES).to_lowercase();
    // One slip is allowed for every four letters, and three at most.
    let max_distance = name.len().div_ceil(4).min(3);
    let mut near = Vec::new();
    for candidate in candidates {
        let distance = strsim::osa_distance(&name, &candidate.to_lowercase());
        if distance <= max_distance {
            near.push((distance, candidate));
        }
    }
    let (_distance, nearest) = near.into_iter().min()?;
    Some(nearest)
}

/// Joins the wrapped lines of a doc comment. Paragraphs, lists, tables and code blocks keep their
/// line breaks.
pub(crate) fn unwrap_doc(doc: &str) -> String {
    let mut joined = String::with_capacity(doc.len());
    let mut in_code = false;
    let mut can_continue = false;
    for line in doc.trim().lines() {
        let text = line.trim();
        let is_fence = text.starts_with("```");
        let is_numbered = text
            .split_once(". ")
            .is_some_and(|(number, _)| number.parse::<u8>().is_ok());
        let starts_block = is_fence
            || is_numbered
            || ["- ", "* ", "|", "# "]
                .iter()
                .any(|mark| text.starts_with(mark));
        if can_continue && !starts_block && !text.is_empty() {
            joined.push(' ');
            joined.push_str(text);
        } else {
            if !joined.is_empty() {
                joined.push('\n');
            }
            joined.push_str(line.strip_prefix(' ').unwrap_or(line).trim_end());
        }
        if is_fence {
            in_code = !in_code;
        }
        can_continue = !(in_code || is_fence || text.is_empty() || text.starts_with(['|', '#']));
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_become_visible() {
        assert_eq!(
            printable("a\x1b[2Jb\u{9b}c\r\n\td\x07"),
            "a␛[2Jb\u{fffd}c\n\td␇"
        );
    }

    #[test]
    fn wrapped_lines_join_and_structure_stays() {
        let doc = " One\n two.\n\n - a\n   b\n - c\n ```\n x\n   y\n ```\n End\n";
        assert_eq!(
            unwrap_doc(doc),
            "One two.\n\n- a b\n- c\n```\nx\n  y\n```\nEnd"
        );
    }
}
