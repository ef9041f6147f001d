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

/// Applies one list to the tool `name`. A list that replaces the selection leaves an unnamed tool
/// as `unnamed`.
fn apply(list: &[impl AsRef<str>], name: &str, before: bool, unnamed: bool) -> bool {
    let entries = || list.iter().map(AsRef::as_ref);
    let last_change = entries().rfind(|entry| is_change(entry) && matches(&entry[1..], name));
    if let Some(change) = last_change {
        return change.starts_with('+');
    }
    if !replaces(list) {
        return before;
    }
    let is_named = entries().any(|entry| !is_change(entry) && matches(entry, name));
    is_named || unnamed
}

impl ToolSelection {
    /// Whether the tool may be on at all. An extension cannot turn on what the command line has
    /// ruled out.
    pub(crate) fn permits(&self, name: &str) -> bool {
        if self.exclude.iter().any(|pattern| matches(pattern, name)) {
            return false;
        }
        match &self.list {
            Some(list) => apply(list, name, true, false),
            None => true,
        }
    }

    /// Whether a tool is on until an extension says otherwise.
    pub(crate) fn starts_on(&self, name: &str, defaults: ToolDefaults, config: &Config) -> bool {
        let mut is_on = defaults.is_on;
        // `defaultTools` replaces only the base set, so other tools keep their default.
        let if_unnamed = defaults.is_on && !defaults.is_builtin;
        for layer in &config.layers {
            if let Some(list) = layer.values["defaultTools"].as_array() {
                let list: Vec<_> = list.iter().filter_map(|entry| entry.as_str()).collect();
                is_on = apply(&list, name, is_on, if_unnamed);
            }
        }
        if self.no_builtin && defaults.is_builtin {
            is_on = false;
        }
        if let Some(list) = &self.list {
            is_on = apply(list, name, is_on, false);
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
