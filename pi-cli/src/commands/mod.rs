//! The slash commands that every distribution has. They are an extension like any other, and come
//! last in the list.

mod login;
mod model;
mod picker;
mod program;
mod resume;
mod saving_list;
mod scoped_models;
mod session;
mod settings;
mod tree;

pub(crate) use self::login::{LoginMethod, log_in, logout};
pub(crate) use self::model::model;
pub(crate) use self::resume::resume;
pub(crate) use self::session::{copy, new};
pub(crate) use self::tree::{TreePreferences, fork, tree};

pi::extension!("commands");

/// Returns the start of `text` as one line, for a row of a list.
fn one_line(text: &str) -> String {
    const MAX_BYTES: usize = 300;
    let start = pi::text::excerpt(text.trim(), MAX_BYTES);
    let words: Vec<_> = start.split_whitespace().collect();
    words.join(" ")
}

/// Lays out pairs in two columns.
fn columns(rows: &[(impl AsRef<str>, String)]) -> String {
    let name_widths = rows.iter().map(|(name, _)| name.as_ref().chars().count());
    let width = name_widths.max().unwrap_or_default();
    let mut lines = Vec::new();
    for (name, value) in rows {
        lines.push(format!("{:width$}  {value}", name.as_ref()));
    }
    lines.join("\n")
}
