//! What a word of a script stands for, as far as that is known beforehand.

use std::path::PathBuf;

use tree_sitter::Node;

use super::{Reader, UNKNOWN, children};

/// A variable that doubles itself must not fill the memory.
const MAX_WORD_BYTES: usize = 4096;

impl Reader {
    /// Quotes are removed and variables filled in. Globs stay as they are.
    pub(super) fn word(&self, node: Node, source: &str) -> String {
        let text = &source[node.byte_range()];
        let inner = |skipped: usize| text.get(skipped..text.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "word" if text == "~" || text.starts_with("~/") => self.variable("HOME") + &unescape(&text[1..]),
            "word" | "number" | "string_content" => unescape(text),
            "raw_string" => inner(1).into(),
            "ansi_c_string" => inner(2).into(),
            "command_name" | "concatenation" | "string" => {
                // The line feeds of a string lie between its children.
                let (mut word, mut end) = (String::new(), None);
                for part in children(node) {
                    word.extend([end.map_or("", |end| &source[end..part.start_byte()]), &self.word(part, source)]);
                    end = Some(part.end_byte());
                }
                word
            }
            "simple_expansion" => self.variable(&text[1..]),
            "expansion" => {
                match (self.variable(inner(2).split(':').next().unwrap_or_default()), inner(2).split_once(":-")) {
                    (unknown, Some((_, default)))
                        if unknown.starts_with(UNKNOWN) && !default.contains(['$', '`', '~']) =>
                    {
                        default.into()
                    }
                    (value, _) => value,
                }
            }
            "command_substitution" if text.contains("git rev-parse --show-toplevel") => self
                .cwd
                .ancestors()
                .find(|folder| folder.join(".git").exists())
                .unwrap_or(&self.cwd)
                .to_string_lossy()
                .into(),
            "command_substitution" => match text.trim_matches(['$', '(', ')', '`']).split_whitespace().next() {
                Some("mktemp") => std::env::temp_dir().join("made-by-mktemp").to_string_lossy().into(),
                Some("pwd") => self.variable("PWD"),
                _ => UNKNOWN.into(),
            },
            _ => UNKNOWN.into(),
        }
    }

    /// Of the environment only folders are read, so that no secret ends up in a question.
    pub(super) fn variable(&self, name: &str) -> String {
        let folder = match name {
            "HOME" => std::env::home_dir(),
            "PWD" => Some(self.cwd.clone()),
            "TMPDIR" => Some(std::env::temp_dir()),
            _ => std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute() && path.is_dir()),
        };
        let set = self.variables.get(name).filter(|value| value.len() <= MAX_WORD_BYTES).cloned();
        set.or(folder.map(|folder| folder.to_string_lossy().into())).unwrap_or_else(|| UNKNOWN.into())
    }
}

fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    std::iter::from_fn(|| {
        characters.next().and_then(|first| if first == '\\' { characters.next() } else { Some(first) })
    })
    .collect()
}
