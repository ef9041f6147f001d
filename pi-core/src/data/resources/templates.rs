//! Prompt templates.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex_lite::{Captures, Regex};

use super::frontmatter::Document;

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
        let first_line = || {
            crate::plain::text::excerpt(document.body.lines().next().unwrap_or_default(), 80).into()
        };
        let description = document.text("description").unwrap_or_else(first_line);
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
    pub(super) fn expand(&self, arguments: &str) -> String {
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?x) \$ (?: (?<plain> \d+|@|ARGUMENTS)
                | \{ (?<name> \d+|@|ARGUMENTS) :- (?<default> [^}]*) \}
                | \{ @: (?<from> \d+) (?: : (?<count> \d+))? \} )";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let words = split(arguments);
        let fill = |found: &Captures| {
            let part = |name| found.name(name).map(|part| part.as_str());
            let number = |name| part(name).map(|digits| digits.parse().unwrap_or(usize::MAX));
            let (from, count) = match part("plain").or(part("name")) {
                Some("@" | "ARGUMENTS") => (1, None),
                Some(digits) => (
                    digits
                        .parse()
                        .ok()
                        .filter(|position| *position > 0)
                        .unwrap_or(usize::MAX),
                    Some(1),
                ),
                None => (number("from").unwrap_or(1).max(1), number("count")),
            };
            let chosen: Vec<_> = words
                .iter()
                .skip(from - 1)
                .take(count.unwrap_or(usize::MAX))
                .map(String::as_str)
                .collect();
            Some(chosen.join(" "))
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| part("default").unwrap_or_default().into())
        };
        PLACEHOLDER.replace_all(&self.body, fill).into_owned()
    }
}

/// Splits at white space. A quote counts only at the start of a word and if it is closed, so
/// `doesn't` is one word.
fn split(text: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let is_closing = |&(at, _): &(usize, &str)| at > 0 && !rest[..at].ends_with('\\');
        let closing = matches!(first, '"' | '\'')
            .then(|| rest.match_indices(first).find(is_closing))
            .flatten();
        let (mut word, after) = match closing {
            Some((at, quote)) => (
                rest[1..at].replace(&format!("\\{quote}"), quote),
                &rest[at + 1..],
            ),
            None => (String::new(), rest),
        };
        let end = after.find(char::is_whitespace).unwrap_or(after.len());
        word.push_str(&after[..end]);
        words.push(word);
        rest = after[end..].trim_start();
    }
    words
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
            r#"a "b"|doesn't||none|$1 "open|doesn't|a "b" doesn't $1 "open|$x"#
        );
    }
}
