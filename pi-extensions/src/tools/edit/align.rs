//! Works out which parts of a changed passage the new text only repeats.

use std::iter::zip;
use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffTag};

use super::view::line_ending;

/// A word, one other character, a sequence that is no UTF-8, or a line end with the blanks before
/// it.
pub type Token<'a> = &'a [u8];

/// Splits text so that two passages that match loosely have their tokens in the same places.
pub fn tokenize(text: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        let content = if line_ending(line).is_empty() {
            line
        } else {
            line.trim_ascii_end()
        };
        for chunk in content.utf8_chunks() {
            let mut rest = chunk.valid();
            while let Some(first) = rest.chars().next() {
                let word_length = rest
                    .find(|character: char| !character.is_alphanumeric())
                    .unwrap_or(rest.len());
                let (token, after) = rest.split_at(word_length.max(first.len_utf8()));
                tokens.push(token.as_bytes());
                rest = after;
            }
            if !chunk.invalid().is_empty() {
                tokens.push(chunk.invalid());
            }
        }
        if content.len() < line.len() {
            tokens.push(&line[content.len()..]);
        }
    }
    tokens
}

/// Returns, for each new token, the index of the old token that it repeats.
pub fn origins(old: &[Token], new: &[Token], deadline: Instant) -> Vec<Option<usize>> {
    let mut by_line = Alignment::new(old, new, deadline);
    for (old_line, new_line) in pair_lines(old, new) {
        by_line.compare(old_line, new_line);
    }
    let mut as_whole = Alignment::new(old, new, deadline);
    as_whole.compare(0..old.len(), 0..new.len());

    // A comparison of the whole may give a line's closing quote to a similar line that was added
    // after it. So it wins only if words have moved between lines, as when a paragraph is wrapped
    // anew.
    if as_whole.repeated_words > by_line.repeated_words {
        as_whole.origins
    } else {
        by_line.origins
    }
}

struct Alignment<'a> {
    old: &'a [Token<'a>],
    new: &'a [Token<'a>],
    deadline: Instant,
    origins: Vec<Option<usize>>,
    repeated_words: usize,
}

impl<'a> Alignment<'a> {
    fn new(old: &'a [Token<'a>], new: &'a [Token<'a>], deadline: Instant) -> Self {
        Self {
            old,
            new,
            deadline,
            origins: vec![None; new.len()],
            repeated_words: 0,
        }
    }

    fn compare(&mut self, old_range: Range<usize>, new_range: Range<usize>) {
        let old = &self.old[old_range.clone()];
        let new = &self.new[new_range.clone()];
        let mut repeats =
            similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(self.deadline));
        repeats.retain(|step| step.tag() == DiffTag::Equal);

        let repeated = repeats.iter().flat_map(|step| &old[step.old_range()]);
        let word_count = repeated.filter(|token| is_word(token)).count();
        self.repeated_words += word_count;
        // In text that is written anew, a quote in the middle matches an old one only by chance. It
        // must not turn into a typographic quote, which would break code.
        let is_rewritten = word_count == 0 && !punctuation(old).eq(punctuation(new));

        for step in repeats {
            let is_at_start = step.old_range().start == 0 && step.new_range().start == 0;
            let is_at_end = step.old_range().end == old.len() && step.new_range().end == new.len();
            if is_rewritten && !is_at_start && !is_at_end {
                continue;
            }
            for (old_index, new_index) in zip(step.old_range(), step.new_range()) {
                self.origins[new_range.start + new_index] = Some(old_range.start + old_index);
            }
        }
    }
}

/// Pairs old and new lines in order. The lines that one side has more are left out as one block, at
/// the place that leaves the most similar pairs.
fn pair_lines(old: &[Token], new: &[Token]) -> Vec<(Range<usize>, Range<usize>)> {
    let old_lines = lines(old);
    let new_lines = lines(new);
    let pair_count = old_lines.len().min(new_lines.len());
    let from_top = |index: usize| (old_lines[index].clone(), new_lines[index].clone());
    let from_bottom = |index: usize| {
        let remaining = pair_count - index;
        (
            old_lines[old_lines.len() - remaining].clone(),
            new_lines[new_lines.len() - remaining].clone(),
        )
    };
    let score = |(old_line, new_line): (Range<usize>, Range<usize>)| {
        similarity(&old[old_line], &new[new_line])
    };

    let mut total: usize = (0..pair_count).map(from_bottom).map(score).sum();
    let mut best_total = total;
    let mut pairs_above_block = 0;
    for index in 0..pair_count {
        total += score(from_top(index));
        total -= score(from_bottom(index));
        if total >= best_total {
            best_total = total;
            pairs_above_block = index + 1;
        }
    }
    let mut pairs: Vec<_> = (0..pairs_above_block).map(from_top).collect();
    pairs.extend((pairs_above_block..pair_count).map(from_bottom));
    pairs
}

fn lines(tokens: &[Token]) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for line in tokens.split_inclusive(|token| token.ends_with(b"\n")) {
        lines.push(start..start + line.len());
        start += line.len();
    }
    lines
}

/// Counts the tokens that two lines share at their start and at their end.
fn similarity(old: &[Token], new: &[Token]) -> usize {
    let at_start = zip(old, new).take_while(|(old, new)| old == new).count();
    let rest_backwards = zip(old[at_start..].iter().rev(), new[at_start..].iter().rev());
    let at_end = rest_backwards.take_while(|(old, new)| old == new).count();
    at_start + at_end
}

fn is_word(token: Token) -> bool {
    str::from_utf8(token).is_ok_and(|text| text.starts_with(char::is_alphanumeric))
}

fn punctuation<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = Token<'a>> {
    tokens
        .iter()
        .copied()
        .filter(|token| !is_word(token) && !token.trim_ascii().is_empty())
}
