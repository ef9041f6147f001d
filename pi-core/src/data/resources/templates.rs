//! Prompt templates.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex_lite::{Captures, Regex};

use super::frontmatter::Document;
use crate::plain::text::excerpt;

/// A Markdown file that `/name arguments` expands to.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Template {
    /// The name after the slash.
    pub name: String,
    /// What it asks for.
    pub description: String,
    /// The file.
    pub path: PathBuf,
    body: String,
}

impl Template {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let document = Document::read(path)?;
        let first_line = document.body.lines().next().unwrap_or_default();
        let description = document
            .text("description")
            .unwrap_or_else(|| excerpt(first_line, 80).into());
        let name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into();
        Ok(Self {
            name,
            description,
            path: path.into(),
            body: document.body,
        })
    }

    /// Fills in the placeholders in one pass, so that an argument with a `$` in it stays as it is.
    pub fn expand(&self, arguments: &str) -> String {
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?x) \$ (?: (?<plain> \d+|@|ARGUMENTS)
                | \{ (?<name> \d+|@|ARGUMENTS) :- (?<default> [^}]*) \}
                | \{ @: (?<from> \d+) (?: : (?<count> \d+))? \} )";
            Regex::new(pattern).expect("the pattern is valid")
        });
        if !arguments.is_empty() && !PLACEHOLDER.is_match(&self.body) {
            return format!("{}\n\n{arguments}", self.body);
        }
        let words = split(arguments);
        let fill = |placeholder: &Captures| {
            let selector = placeholder.name("plain").or(placeholder.name("name"));
            let text = match selector.map(|selector| selector.as_str()) {
                // The whole text keeps its lines, spaces and quotes, since it may be pasted code.
                Some("@" | "ARGUMENTS") => arguments.to_owned(),
                _ => select(placeholder, &words).join(" "),
            };
            if text.is_empty()
                && let Some(default) = placeholder.name("default")
            {
                return default.as_str().to_owned();
            }
            text
        };
        PLACEHOLDER.replace_all(&self.body, fill).into_owned()
    }
}

/// The words that a placeholder stands for. Positions count from 1.
fn select<'a>(placeholder: &Captures, words: &'a [String]) -> &'a [String] {
    // The group `plain` is the 2 of `$2`, and `name` that of `${2:-default}`.
    if let Some(selector) = placeholder.name("plain").or(placeholder.name("name")) {
        return match number(selector.as_str()) {
            0 => &[],
            position => range(words, position, 1),
        };
    }
    // What is left is `${@:FROM}` or `${@:FROM:COUNT}`.
    let from = match placeholder.name("from") {
        Some(digits) => number(digits.as_str()),
        None => 1,
    };
    let count = match placeholder.name("count") {
        Some(digits) => number(digits.as_str()),
        None => usize::MAX,
    };
    range(words, from, count)
}

/// Digits fail to parse only if the number is too large.
fn number(digits: &str) -> usize {
    digits.parse().unwrap_or(usize::MAX)
}

/// Up to `count` words, from the one at `position`.
fn range(words: &[String], position: usize, count: usize) -> &[String] {
    let rest = words.get(position.saturating_sub(1)..).unwrap_or_default();
    &rest[..count.min(rest.len())]
}

/// Splits at white space. A quote counts only at the start of a word and if it is closed, so
/// `doesn't` is one word.
fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let mut word = String::new();
        if let Some((quoted, after)) = split_quoted(rest) {
            word = quoted;
            rest = after;
        }
        let end = rest.find(char::is_whitespace).unwrap_or(rest.len());
        word.push_str(&rest[..end]);
        words.push(word);
        rest = rest[end..].trim_start();
    }
    words
}

/// If `text` starts with a quote that is closed: what is inside, unescaped, and what follows.
fn split_quoted(text: &str) -> Option<(String, &str)> {
    let inner = text.strip_prefix(['"', '\''])?;
    let quote = &text[..1];
    for (at, _) in inner.match_indices(quote) {
        let quoted = &inner[..at];
        if !quoted.ends_with('\\') {
            let unescaped = quoted.replace(&format!("\\{quote}"), quote);
            return Some((unescaped, &inner[at + 1..]));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_take_quoted_arguments() {
        let body = "$1|$2|$9|${9:-none}|${@:3}|${@:2:1}|$ARGUMENTS|$x".into();
        let template = Template {
            name: String::new(),
            description: String::new(),
            path: PathBuf::new(),
            body,
        };
        let expanded = template.expand(r#""a \"b\"" doesn't $1 "open"#);
        assert_eq!(
            expanded,
            r#"a "b"|doesn't||none|$1 "open|doesn't|"a \"b\"" doesn't $1 "open|$x"#
        );
    }
}
