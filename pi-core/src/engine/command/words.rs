//! Splits a command's text into words. It is not a shell's way, because people write prose there:
//! an apostrophe opens no quotation, and a backslash escapes nothing.

pub struct Word<'a> {
    /// The word without its quotes.
    pub text: &'a str,
    /// The word as it was typed, with the space in front of it.
    pub typed: &'a str,
    pub is_quoted: bool,
}

pub fn split(mut rest: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    while !rest.trim_start().is_empty() {
        let start = rest.trim_start();
        let quoted = quotation(start);
        let length = match quoted {
            Some(inner) => inner.len() + 2,
            None => start.find(char::is_whitespace).unwrap_or(start.len()),
        };
        let (typed, after) = rest.split_at(rest.len() - start.len() + length);
        words.push(Word {
            text: quoted.unwrap_or(&start[..length]),
            typed,
            is_quoted: quoted.is_some(),
        });
        rest = after;
    }
    words
}

/// What is between the quote that `text` starts with and the next one that ends a word.
fn quotation(text: &str) -> Option<&str> {
    let quote = text
        .chars()
        .next()
        .filter(|first| matches!(first, '"' | '\''))?;
    let inner = &text[1..];
    let mut ends = inner.match_indices(quote).map(|(end, _)| end);
    let end = ends.find(|end| {
        inner[end + 1..]
            .chars()
            .next()
            .is_none_or(char::is_whitespace)
    })?;
    Some(&inner[..end])
}
