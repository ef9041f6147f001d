//! Finds each passage, and changes the characters that differ between its old and new text, and no
//! others.

use std::cell::LazyCell;
use std::ops::Range;
use std::time::Instant;

use memchr::memmem::Finder;
use pi::prelude::*;
use similar::{Algorithm, DiffTag};

use super::view::{Leniency, View, line_ending};
use super::{Replacement, align, diff};

/// What `read` shows for bytes that are no UTF-8.
const REPLACEMENT_CHARACTER: &str = "\u{fffd}";

/// Where in the file one of the edits applies.
struct Place {
    bytes: Range<usize>,
    edit_index: usize,
}

pub fn apply(file: &[u8], edits: &[Replacement]) -> Result<Vec<u8>> {
    let places = locate(file, edits)?;
    let mut rewrite = Rewrite {
        edited: Vec::with_capacity(file.len()),
        ending: b"\n",
        is_legacy: str::from_utf8(file).is_err()
            && file.utf8_chunks().all(|chunk| chunk.valid().is_ascii()),
        deadline: diff::deadline(),
    };
    let mut copied = 0;
    for place in places {
        rewrite
            .edited
            .extend_from_slice(&file[copied..place.bytes.start]);
        rewrite.ending = nearest_line_ending(file, place.bytes.start);
        copied = place.bytes.end;
        rewrite.passage(&file[place.bytes], &edits[place.edit_index])?;
    }
    rewrite.edited.extend_from_slice(&file[copied..]);
    Ok(rewrite.edited)
}

/// Returns the place of each edit, in the order of the file.
fn locate(file: &[u8], edits: &[Replacement]) -> Result<Vec<Place>> {
    let exact = View::new(file, Leniency::Exact);
    let loose = LazyCell::new(|| View::new(file, Leniency::Loose));
    let mut places = Vec::new();
    for (edit_index, edit) in edits.iter().enumerate() {
        let found = match find(&exact, &edit.old_text, Leniency::Exact) {
            Ok(None) => find(&loose, &edit.old_text, Leniency::Loose),
            found => found,
        };
        match found {
            Ok(Some(bytes)) => places.push(Place { bytes, edit_index }),
            Ok(None) => {
                bail!(
                    "edits[{edit_index}].oldText is not in the file; \
                     read it again and copy the text exactly"
                )
            }
            Err(why) => bail!("edits[{edit_index}].oldText {why}"),
        }
    }
    places.sort_by_key(|place| place.bytes.start);
    for [first, second] in places.array_windows() {
        if first.bytes.end > second.bytes.start {
            bail!(
                "edits[{}] and edits[{}] overlap; make them one",
                first.edit_index,
                second.edit_index
            );
        }
    }
    Ok(places)
}

fn find(view: &View, passage: &str, leniency: Leniency) -> Result<Option<Range<usize>>> {
    let wanted = View::new(passage.as_bytes(), leniency).text;
    ensure!(!wanted.is_empty(), "is empty");
    let finder = Finder::new(&wanted);
    let text = view.text.as_bytes();
    let Some(first) = finder.find(text) else {
        return Ok(None);
    };
    if let Some(distance) = finder.find(&text[first + 1..]) {
        let line_number = |at: usize| memchr::memchr_iter(b'\n', &text[..at]).count() + 1;
        let one = line_number(first);
        let other = line_number(first + 1 + distance);
        bail!(
            "occurs more than once, on lines {one} and {other}; \
             add text around it to make it unique"
        );
    }
    Ok(Some(view.to_bytes(first..first + wanted.len())))
}

/// The ending of the line that `at` is in, or of the line before if that has none.
fn nearest_line_ending(file: &[u8], at: usize) -> &'static [u8] {
    let newline = match memchr::memchr(b'\n', &file[at..]) {
        Some(distance) => Some(at + distance),
        None => memchr::memrchr(b'\n', file),
    };
    match newline {
        Some(newline) => line_ending(&file[..=newline]),
        None => b"\n",
    }
}

struct Rewrite {
    edited: Vec<u8>,
    /// The ending for new lines, which is that of the nearest line of the file.
    ending: &'static [u8],
    /// Whether the file is in a one-byte or other encoding that we cannot name.
    is_legacy: bool,
    /// When all comparisons of this call give up on being minimal.
    deadline: Instant,
}

impl Rewrite {
    /// Writes the new form of `found`. What the model only repeated keeps its bytes, whatever the
    /// search overlooked.
    fn passage(&mut self, found: &[u8], edit: &Replacement) -> Result<()> {
        let old_text = edit.old_text.replace("\r\n", "\n");
        let new_text = edit.new_text.replace("\r\n", "\n");
        let old: Vec<_> = old_text.split_inclusive('\n').collect();
        let new: Vec<_> = new_text.split_inclusive('\n').collect();
        let stored: Vec<_> = found.split_inclusive(|byte| *byte == b'\n').collect();
        let deadline = Some(self.deadline);
        let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        for step in steps {
            let stored_lines = stored.get(step.old_range()).unwrap_or_default();
            if step.tag() == DiffTag::Equal {
                for line in stored_lines {
                    self.adopt_ending(line);
                    self.edited.extend_from_slice(line);
                }
            } else {
                self.changed_lines(
                    stored_lines,
                    &old[step.old_range()].concat(),
                    &new[step.new_range()].concat(),
                )?;
            }
        }
        Ok(())
    }

    /// Writes `new` in place of `stored_lines`, which the model knows as `old`.
    fn changed_lines(&mut self, stored_lines: &[&[u8]], old: &str, new: &str) -> Result<()> {
        let stored = stored_lines.concat();
        let mut unreadable = self.unreadable_bytes(&stored, new)?.into_iter();
        let stored_tokens = align::tokenize(&stored);
        let old_tokens = align::tokenize(old.as_bytes());
        let new_tokens = align::tokenize(new.as_bytes());
        let origins = if stored == old.as_bytes() {
            // The search overlooked nothing here, so the new text can be written as it is.
            vec![None; new_tokens.len()]
        } else {
            align::origins(&old_tokens, &new_tokens, self.deadline)
        };

        let mut replaced_lines = stored_lines.iter();
        for (token, origin) in new_tokens.into_iter().zip(origins) {
            let kept = origin.and_then(|index| stored_tokens.get(index));
            if token == REPLACEMENT_CHARACTER.as_bytes() {
                self.edited
                    .extend_from_slice(unreadable.next().unwrap_or(token));
            } else if let Some(new_blanks) = token.strip_suffix(b"\n") {
                let blanks = match kept {
                    Some(kept) => &kept[..kept.len() - line_ending(kept).len()],
                    None => new_blanks,
                };
                if let Some(line) = replaced_lines.next() {
                    self.adopt_ending(line);
                }
                self.edited.extend_from_slice(blanks);
                self.edited.extend_from_slice(self.ending);
            } else if let Some(kept) = kept {
                self.edited.extend_from_slice(kept);
            } else {
                ensure!(
                    token.is_ascii() || !self.is_legacy,
                    "the file is not UTF-8, so only ASCII text can be put in it"
                );
                self.edited.extend_from_slice(token);
            }
        }
        Ok(())
    }

    /// Returns the bytes that each U+FFFD of the new text stands for, in order.
    fn unreadable_bytes<'a>(&self, stored: &'a [u8], new: &str) -> Result<Vec<&'a [u8]>> {
        let invalid = stored.utf8_chunks().map(|chunk| chunk.invalid());
        let unreadable: Vec<_> = invalid.filter(|bytes| !bytes.is_empty()).collect();
        let marks = new.matches(REPLACEMENT_CHARACTER).count();
        let is_clear =
            marks == 0 || marks == unreadable.len() || (unreadable.is_empty() && !self.is_legacy);
        ensure!(
            is_clear,
            "the file is not UTF-8, and it is unclear which bytes the new text's \u{fffd} stand for"
        );
        Ok(unreadable)
    }

    fn adopt_ending(&mut self, line: &[u8]) {
        let ending = line_ending(line);
        if !ending.is_empty() {
            self.ending = ending;
        }
    }
}
