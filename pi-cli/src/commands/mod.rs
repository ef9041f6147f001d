//! The slash commands that every distribution has. They are an extension like any other, and come
//! last in the list.

mod login;
mod model;
mod program;
mod session;
mod settings;
mod tree;

pub(crate) use self::login::{log_in, logout};
pub(crate) use self::model::model;
pub(crate) use self::session::{copy, new, resume};
pub(crate) use self::tree::{fork, tree};

pi::extension!("commands");

/// The start of `text` as one line, for a row of a list.
fn one_line(text: &str) -> String {
    pi::text::excerpt(text.trim(), 300)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Lays out pairs in two columns.
fn columns(rows: impl IntoIterator<Item = (String, String)>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = rows
        .iter()
        .map(|(name, _)| name.chars().count())
        .max()
        .unwrap_or_default();
    rows.iter()
        .map(|(name, value)| format!("{name:width$}  {value}"))
        .collect::<Vec<_>>()
        .join("\n")
}
