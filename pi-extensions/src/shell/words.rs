//! What a word of a script stands for, as far as that is known beforehand, and the variables that
//! go into it.

use std::path::PathBuf;

use pi::environment::Environment;
use pi::prelude::*;
use tree_sitter::Node;

use super::state::{Outcome, State, Word};
use super::{Reader, UNKNOWN, named_children, temp_dir};

/// A variable that doubles itself must not fill the memory.
const MAX_VARIABLE_BYTES: usize = 4096;

impl Reader {
    /// Quotes are removed and variables filled in. Globs stay as they are.
    pub(super) fn word(&self, node: Node, source: &str, state: &State) -> Word {
        let text = &source[node.byte_range()];

        match node.kind() {
            "word" if text == "~" || text.starts_with("~/") => {
                Word::new(self.variable("HOME", state).text + &unescape(&text[1..]))
            }
            "word" | "number" | "string_content" => Word::new(unescape(text)),
            "raw_string" => Word::new(strip_delimiters(text, "'")),
            "ansi_c_string" => Word::new(strip_delimiters(text, "$'")),
            "command_name" | "concatenation" | "string" => self.concatenation(node, source, state),
            "simple_expansion" => self.variable(&text[1..], state),
            "expansion" => self.expansion(strip_delimiters(text, "${"), state),
            "command_substitution" => self.substitution(node, text, state),
            "process_substitution" => Word::printed_by(self.substitutions.get(&node.id()).copied()),
            _ => Word::new(UNKNOWN),
        }
    }

    fn concatenation(&self, node: Node, source: &str, state: &State) -> Word {
        let mut whole = Word::new("");
        let mut previous_end = None;
        for child in named_children(node) {
            // The line feeds of a string lie between its children.
            if let Some(end) = previous_end {
                whole.text.push_str(&source[end..child.start_byte()]);
            }
            let part = self.word(child, source, state);
            whole.text.push_str(&part.text);
            whole.origin = whole.origin.or(part.origin);
            previous_end = Some(child.end_byte());
        }
        whole
    }

    /// Takes what is between the braces of `${…}`.
    fn expansion(&self, inner: &str, state: &State) -> Word {
        let inner = inner.trim_end_matches("[@]");
        let Some((name, modifier)) = inner.split_once(':') else {
            return self.variable(inner, state);
        };
        let value = self.variable(name, state);
        let is_set = !value.text.is_empty() && !value.text.starts_with(UNKNOWN);
        // `${x:-default}`, `${x:=default}` and `${x:?message}` all give a value that is set.
        if is_set && modifier.starts_with(['-', '=', '?']) {
            return value;
        }
        if let Some(default) = modifier.strip_prefix(['-', '='])
            && !default.is_empty()
            && !default.contains(['$', '`', '~'])
        {
            return Word::new(default);
        }
        Word::new(UNKNOWN)
    }

    fn substitution(&self, node: Node, text: &str, state: &State) -> Word {
        if text.contains("git rev-parse --show-toplevel") {
            let root = state
                .cwd
                .ancestors()
                .find(|folder| self.files().exists(&folder.join(".git")));
            return Word::new(root.unwrap_or(&state.cwd).to_string_lossy());
        }
        let command = text.trim_matches(['$', '(', ')', '`']);
        match command.split_whitespace().next() {
            Some("mktemp") => Word::new(mktemp_path(&self.environment).to_string_lossy()),
            Some("pwd") => self.variable("PWD", state),
            _ => Word::printed_by(self.substitutions.get(&node.id()).copied()),
        }
    }

    fn variable(&self, name: &str, state: &State) -> Word {
        if let Some(value) = state.variables.get(name) {
            return value.clone();
        }
        let processes = &self.environment.processes;
        let folder = match name {
            "HOME" => self.environment.home.clone(),
            "PWD" => Some(state.cwd.clone()),
            "TMPDIR" => Some(temp_dir(&self.environment)),
            // Only a variable that names a folder is filled in, so that the guard's question cannot
            // show a secret.
            _ => match processes.variable(name).map(PathBuf::from) {
                Some(path) if path.is_absolute() && self.files().is_dir(&path) => Some(path),
                _ => None,
            },
        };
        match folder {
            Some(folder) => Word::new(folder.to_string_lossy()),
            // The script sets it on another branch only, so it is empty on this one.
            None if self.assigned.contains(name) && processes.variable(name).is_none() => {
                Word::new("")
            }
            None => Word::new(UNKNOWN),
        }
    }

    pub(super) fn assign(&mut self, node: Node, source: &str, mut state: State) -> Result<Outcome> {
        self.visit_children(node, source, state.clone())?;
        let Some(name_node) = node.child_by_field_name("name") else {
            return Ok(Outcome::success(state));
        };
        let name = &source[name_node.byte_range()];
        let mut value = match node.child_by_field_name("value") {
            Some(value) => self.word(value, source, &state),
            None => Word::new(""),
        };
        if source[name_node.end_byte()..].starts_with("+=") {
            value.text.insert_str(0, &self.variable(name, &state).text);
        }
        if value.text.len() > MAX_VARIABLE_BYTES {
            value = Word::new(UNKNOWN);
        }
        self.assigned.insert(name.into());
        state.variables.insert(name.into(), value);
        Ok(Outcome::either(vec![state]))
    }

    pub(super) fn unset(&mut self, node: Node, source: &str, mut state: State) -> Result<Outcome> {
        self.visit_children(node, source, state.clone())?;
        for name in named_children(node) {
            state
                .variables
                .insert(source[name.byte_range()].into(), Word::new(""));
        }
        Ok(Outcome::success(state))
    }
}

/// Stands for the name that `mktemp` prints.
pub fn mktemp_path(environment: &Environment) -> PathBuf {
    temp_dir(environment).join("made-by-mktemp")
}

fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            plain.push(character);
        } else if let Some(escaped) = characters.next() {
            plain.push(escaped);
        }
    }
    plain
}

/// `text` without `opening` and without the one character that closes it.
fn strip_delimiters<'a>(text: &'a str, opening: &str) -> &'a str {
    let end = text.len().saturating_sub(1);
    text.get(opening.len()..end).unwrap_or_default()
}
