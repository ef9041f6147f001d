//! Which tools are on.

use super::Config;
use crate::plain::text::matches;

/// What the command line says about tools. The default leaves it to the settings and the tools
/// themselves.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ToolSelection {
    /// As `--tools`: names and `*` patterns that are all that may be on, or `+name` and `-name`
    /// changes.
    pub list: Option<Vec<String>>,
    /// As `--exclude-tools`: names and patterns that may never be on.
    pub exclude: Vec<String>,
    /// As `--no-builtin-tools`: the base set starts off.
    pub no_builtin: bool,
}

/// What a tool itself says about being on.
#[derive(Clone, Copy)]
pub(crate) struct ToolDefaults {
    pub is_on: bool,
    pub is_builtin: bool,
}

fn is_change(entry: &str) -> bool {
    entry.starts_with(['+', '-'])
}

/// Whether `list` replaces the selection, and does not only change it.
fn replaces(list: &[impl AsRef<str>]) -> bool {
    list.is_empty() || list.iter().any(|entry| !is_change(entry.as_ref()))
}

/// What one list says about one tool.
enum Mention {
    On,
    Off,
    /// The list replaces the selection, and does not name the tool.
    LeftOut,
    /// The list only changes other tools.
    Unchanged,
}

fn mention_in(list: &[impl AsRef<str>], name: &str) -> Mention {
    let entries = || list.iter().map(AsRef::as_ref);
    let last_change = entries().rfind(|entry| is_change(entry) && matches(&entry[1..], name));
    match last_change {
        Some(change) if change.starts_with('+') => Mention::On,
        Some(_) => Mention::Off,
        None if !replaces(list) => Mention::Unchanged,
        None if entries().any(|entry| !is_change(entry) && matches(entry, name)) => Mention::On,
        None => Mention::LeftOut,
    }
}

impl ToolSelection {
    /// Whether the tool may be on at all. An extension cannot turn on what the command line has
    /// ruled out.
    pub(crate) fn permits(&self, name: &str) -> bool {
        if self.exclude.iter().any(|pattern| matches(pattern, name)) {
            return false;
        }
        match &self.list {
            Some(list) => matches!(mention_in(list, name), Mention::On | Mention::Unchanged),
            None => true,
        }
    }

    /// Whether a tool is on until an extension says otherwise.
    pub(crate) fn starts_on(&self, name: &str, defaults: ToolDefaults, config: &Config) -> bool {
        let mut is_on = defaults.is_on;
        for layer in &config.layers {
            if let Some(list) = layer.values["defaultTools"].as_array() {
                let list: Vec<_> = list.iter().filter_map(|entry| entry.as_str()).collect();
                is_on = match mention_in(&list, name) {
                    Mention::On => true,
                    Mention::Off => false,
                    // `defaultTools` replaces only the base set, so other tools keep their default.
                    Mention::LeftOut => defaults.is_on && !defaults.is_builtin,
                    Mention::Unchanged => is_on,
                };
            }
        }
        if self.no_builtin && defaults.is_builtin {
            is_on = false;
        }
        if let Some(list) = &self.list {
            is_on = match mention_in(list, name) {
                Mention::On => true,
                Mention::Off | Mention::LeftOut => false,
                Mention::Unchanged => is_on,
            };
        }
        is_on && self.permits(name)
    }

    /// What the command line mentions, to be checked for misspellings.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &str> {
        self.list
            .iter()
            .flatten()
            .chain(&self.exclude)
            .map(String::as_str)
    }
}
