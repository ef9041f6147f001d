//! Values that stand for a secret: literal text with `$NAME` or `${NAME}` in it, or `!command`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use crate::plain::{process, text};

enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once('$') {
        let (piece, length) = piece_after_dollar(after);
        pieces.push(Piece::Text(before));
        pieces.push(piece);
        rest = &after[length..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// What a `$` that is followed by `after` stands for, and how many bytes of `after` belong to it.
fn piece_after_dollar(after: &str) -> (Piece<'_>, usize) {
    if let Some(braced) = after.strip_prefix('{')
        && let Some((name, _)) = braced.split_once('}')
    {
        return (Piece::Variable(name), name.len() + "{}".len());
    }
    let is_escape = after.starts_with(['$', '!']);
    if is_escape {
        return (Piece::Text(&after[..1]), 1);
    }
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let length = after.find(ends_name).unwrap_or(after.len());
    if length == 0 || after.starts_with(|c: char| c.is_ascii_digit()) {
        return (Piece::Text("$"), 0);
    }
    (Piece::Variable(&after[..length]), length)
}

/// The environment variables that `value` names.
pub fn variables(value: &str) -> impl Iterator<Item = &str> {
    let mut names = Vec::new();
    if !value.starts_with('!') {
        for piece in pieces(value) {
            if let Piece::Variable(name) = piece {
                names.push(name);
            }
        }
    }
    names.into_iter()
}

/// The text that `value` stands for, if it names no variable and no command.
pub fn literal(value: &str) -> Option<String> {
    if value.starts_with('!') {
        return None;
    }
    let mut literal = String::new();
    for piece in pieces(value) {
        match piece {
            Piece::Text(text) => literal.push_str(text),
            Piece::Variable(_) => return None,
        }
    }
    Some(literal)
}

/// How to write `text` so that [`resolve_value`](crate::config::resolve_value) gives it back as it is.
pub fn escape(text: &str) -> String {
    let escaped = text.replace('$', "$$");
    if escaped.starts_with('!') {
        format!("${escaped}")
    } else {
        escaped
    }
}

/// The variables that one provider sees: the process's, and above them those of its `env` in
/// `auth.json`.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    /// The value of `name`. A blank one counts as not set.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = match self.0.get(name) {
            Some(value) => value.clone(),
            None => std::env::var(name).ok()?,
        };
        let value = value.trim();
        if value.is_empty() {
            return None;
        }
        Some(value.to_owned())
    }

    pub fn require(&self, name: &str) -> Result<String> {
        self.get(name)
            .with_context(|| format!("the environment variable {name} is not set"))
    }
}

/// Whether `value` looks resolvable. No command is run to find out.
pub fn is_available(value: &str, known: &Variables) -> bool {
    variables(value).all(|name| known.get(name).is_some())
}

/// Reads a value as keys and headers are written: text with `$NAME` or `${NAME}` in it, or
/// `!command` for its output.
pub async fn resolve(value: &str) -> Result<String> {
    resolve_with(value, &Variables::default()).await
}

pub async fn resolve_with(value: &str, known: &Variables) -> Result<String> {
    let Some(script) = value.strip_prefix('!') else {
        let mut resolved = String::new();
        for piece in pieces(value) {
            match piece {
                Piece::Text(text) => resolved.push_str(text),
                Piece::Variable(name) => resolved.push_str(&known.require(name)?),
            }
        }
        return Ok(resolved);
    };
    // The command may have a secret in it, so errors do not quote it.
    let mut command = tokio::process::Command::new(process::default_shell());
    command.args(["-c", script]).envs(&known.0);
    let finished = tokio::time::timeout(Duration::from_secs(30), process::output(command)).await;
    let output = finished.context("its command took more than 30 seconds")??;
    let secret = text::decode(&output.stdout);
    let stderr = text::decode(&output.stderr);
    ensure!(
        output.status.success(),
        "its command failed ({}): {}",
        output.status,
        stderr.trim()
    );
    ensure!(!secret.trim().is_empty(), "its command printed nothing");
    Ok(secret.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[pi::test]
    async fn variables_and_escapes_are_told_apart() {
        assert_eq!(
            variables("a$ONE-${TWO}$$THREE $4 $").collect::<Vec<_>>(),
            ["ONE", "TWO"]
        );
        assert_eq!(resolve("$!x$$y$4$").await.unwrap(), "!x$y$4$");
        assert_eq!(resolve("<${CARGO_PKG_NAME}>").await.unwrap(), "<pi-core>");
        assert_eq!(resolve("!echo ' key '").await.unwrap(), "key");
    }
}
