//! Values that stand for a secret: literal text with `$NAME` or `${NAME}` in it, or `!command`.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};

use crate::plain::process;

enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once('$') {
        let bare = after
            .find(|c: char| !(c.is_ascii_alphanumeric() || c == '_'))
            .unwrap_or(after.len());
        let (piece, used) = match after
            .strip_prefix('{')
            .and_then(|inner| inner.split_once('}'))
        {
            Some((name, _)) => (Piece::Variable(name), name.len() + 2),
            None if after.starts_with(['$', '!']) => (Piece::Text(&after[..1]), 1),
            None if bare == 0 || after.starts_with(|c: char| c.is_ascii_digit()) => {
                (Piece::Text("$"), 0)
            }
            None => (Piece::Variable(&after[..bare]), bare),
        };
        pieces.extend([Piece::Text(before), piece]);
        rest = &after[used..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The environment variables that `value` names.
pub fn variables(value: &str) -> impl Iterator<Item = &str> {
    let pieces = if value.starts_with('!') {
        Vec::new()
    } else {
        pieces(value)
    };
    pieces.into_iter().filter_map(|piece| {
        if let Piece::Variable(name) = piece {
            Some(name)
        } else {
            None
        }
    })
}

/// The text that `value` stands for, if it names no variable and no command.
pub fn literal(value: &str) -> Option<String> {
    if value.starts_with('!') {
        return None;
    }
    let text_of = |piece| match piece {
        Piece::Text(text) => Some(text),
        Piece::Variable(_) => None,
    };
    pieces(value).into_iter().map(text_of).collect()
}

/// How to write `text` so that it is read back as it is.
pub fn escape(text: &str) -> String {
    let escaped = text.replace('$', "$$");
    if escaped.starts_with('!') {
        format!("${escaped}")
    } else {
        escaped
    }
}

fn variable(name: &str) -> Result<String> {
    let value = std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty());
    value.ok_or_else(|| anyhow!("the environment variable {name} is not set"))
}

/// Whether `value` looks resolvable. No command is run to find out.
pub fn is_available(value: &str) -> bool {
    variables(value).all(|name| variable(name).is_ok())
}

/// Reads a value as keys and headers are written: text with `$NAME` or `${NAME}` in it, or
/// `!command` for its output.
pub async fn resolve(value: &str) -> Result<String> {
    let Some(script) = value.strip_prefix('!') else {
        let resolve = |piece| match piece {
            Piece::Text(text) => Ok(text.to_owned()),
            Piece::Variable(name) => variable(name),
        };
        return pieces(value).into_iter().map(resolve).collect();
    };
    // The command may have a secret in it, so errors do not quote it.
    let mut command = tokio::process::Command::new(process::default_shell());
    command.args(["-c", script]);
    let finished = tokio::time::timeout(Duration::from_secs(30), process::output(command)).await;
    let output = finished.context("its command took more than 30 seconds")??;
    let (secret, complaint) = (
        crate::plain::text::decode(&output.stdout),
        crate::plain::text::decode(&output.stderr),
    );
    ensure!(
        output.status.success(),
        "its command failed ({}): {}",
        output.status,
        complaint.trim()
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
