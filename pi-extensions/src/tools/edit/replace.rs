//! Finds each passage, and changes its bytes and no others.

use std::cell::LazyCell;
use std::ops::Range;

use memchr::memmem::Finder;
use pi::prelude::*;
use similar::{Algorithm, DiffTag};

use super::Replacement;
use super::view::{Leniency, View, line_ending};

pub fn apply(file: &[u8], edits: &[Replacement]) -> Result<Vec<u8>> {
    let (exact, loose) = (View::new(file, Leniency::Exact), LazyCell::new(|| View::new(file, Leniency::Loose)));
    let mut places = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let place = match find(&exact, &edit.old_text, Leniency::Exact) {
            Ok(None) => find(&loose, &edit.old_text, Leniency::Loose),
            found => found,
        };
        let place =
            place.and_then(|place| place.context("is not in the file; read it again and copy the text exactly"));
        places.push((place.map_err(|why| anyhow!("edits[{index}].oldText {why}"))?, index));
    }
    places.sort_by_key(|(place, _)| place.start);
    if let Some([(_, first), (_, second)]) =
        places.array_windows().find(|[(first, _), (second, _)]| first.end > second.start)
    {
        bail!("edits[{first}] and edits[{second}] overlap; make them one");
    }

    let is_legacy = str::from_utf8(file).is_err() && file.utf8_chunks().all(|chunk| chunk.valid().is_ascii());
    let (mut edited, mut copied) = (Vec::with_capacity(file.len()), 0);
    for (place, index) in places {
        let line_end =
            memchr::memchr(b'\n', &file[place.start..]).map(|at| place.start + at).or(memchr::memrchr(b'\n', file));
        let ending = line_end.map_or(&b"\n"[..], |at| line_ending(&file[..=at]));
        edited.extend_from_slice(&file[copied..place.start]);
        Rewrite { edited: &mut edited, ending, is_legacy }.passage(&file[place.clone()], &edits[index])?;
        copied = place.end;
    }
    edited.extend_from_slice(&file[copied..]);
    Ok(edited)
}

fn find(view: &View, passage: &str, leniency: Leniency) -> Result<Option<Range<usize>>> {
    let wanted = View::new(passage.as_bytes(), leniency).text;
    ensure!(!wanted.is_empty(), "is empty");
    let (finder, text) = (Finder::new(&wanted), view.text.as_bytes());
    let Some(first) = finder.find(text) else { return Ok(None) };
    if let Some(after) = finder.find(&text[first + 1..]) {
        let [one, other] = [first, first + 1 + after].map(|at| memchr::memchr_iter(b'\n', &text[..at]).count() + 1);
        bail!("occurs more than once, on lines {one} and {other}; add text around it to make it unique");
    }
    Ok(Some(view.to_bytes(first..first + wanted.len())))
}

struct Rewrite<'a> {
    edited: &'a mut Vec<u8>,
    /// For new lines: that of the nearest line of the file.
    ending: &'static [u8],
    /// Whether the file is in a one-byte or other encoding that we cannot name.
    is_legacy: bool,
}

impl Rewrite<'_> {
    /// A line that the model only repeated keeps the bytes that it has, whatever the search overlooked in it.
    fn passage(&mut self, found: &[u8], edit: &Replacement) -> Result<()> {
        let [old, new] = [&edit.old_text, &edit.new_text].map(|text| text.replace("\r\n", "\n"));
        let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let stored: Vec<_> = found.split_inclusive(|byte| *byte == b'\n').collect();
        for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(super::diff::deadline())) {
            let replaced = stored.get(step.old_range()).unwrap_or_default();
            if step.tag() == DiffTag::Equal {
                replaced.iter().for_each(|line| self.follow(line));
                self.edited.extend(replaced.concat());
                continue;
            }
            let joined = replaced.concat();
            let mut unreadable = joined.utf8_chunks().map(|chunk| chunk.invalid()).filter(|bytes| !bytes.is_empty());
            let marks: usize = new[step.new_range()].iter().map(|line| line.matches('\u{fffd}').count()).sum();
            let count = unreadable.clone().count();
            let is_clear = marks == 0 || marks == count || (count == 0 && !self.is_legacy);
            ensure!(is_clear, "the file is not UTF-8, and it is unclear which bytes the new text's \u{fffd} stand for");
            for (index, line) in new[step.new_range()].iter().enumerate() {
                replaced.get(index).inspect(|line| self.follow(line));
                self.line(line, &mut unreadable)?;
            }
        }
        Ok(())
    }

    fn follow(&mut self, line: &[u8]) {
        self.ending = Some(line_ending(line)).filter(|ending| !ending.is_empty()).unwrap_or(self.ending);
    }

    /// Each U+FFFD gets back the bytes that it stood for.
    fn line<'a>(&mut self, line: &str, unreadable: &mut impl Iterator<Item = &'a [u8]>) -> Result<()> {
        for (index, piece) in line.trim_end_matches('\n').split('\u{fffd}').enumerate() {
            ensure!(piece.is_ascii() || !self.is_legacy, "the file is not UTF-8, so only ASCII text can be put in it");
            if index > 0 {
                self.edited.extend_from_slice(unreadable.next().unwrap_or("\u{fffd}".as_bytes()));
            }
            self.edited.extend_from_slice(piece.as_bytes());
        }
        if line.ends_with('\n') {
            self.edited.extend_from_slice(self.ending);
        }
        Ok(())
    }
}
