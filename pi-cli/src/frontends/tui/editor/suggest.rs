//! What can be completed: commands, their arguments, files, and what extensions offer.

use pi::ui::Completer;
use pi::{Completion, Context};

use super::CompletionCause;
use super::files::{Files, in_named_folder};
use crate::frontends::tui::bridge::Bridge;
use crate::frontends::tui::hosted::{Faults, Hosted};

pub const MAX_COMPLETIONS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Command,
    Argument,
    /// A word with `@` or an extension's trigger in front.
    Word,
    /// Any word, after Tab.
    Path,
}

pub struct Offer {
    pub scope: Scope,
    /// How many bytes before the cursor a completion replaces.
    pub typed_bytes: usize,
    pub completions: Vec<Completion>,
}

impl Offer {
    fn new(scope: Scope, typed: &str, mut completions: Vec<Completion>) -> Self {
        completions.truncate(MAX_COMPLETIONS);
        Self {
            scope,
            typed_bytes: typed.len(),
            completions,
        }
    }
}

pub struct Sources<'a> {
    pub context: &'a Context,
    pub bridge: &'a Bridge,
    pub completers: &'a mut [(char, Hosted<Completer>)],
    pub faults: &'a Faults,
}

impl Sources<'_> {
    /// Returns the completions for the text before the cursor, of which there may be none.
    pub(super) fn offer(
        mut self,
        before_cursor: &str,
        files: &mut Files,
        cause: CompletionCause,
    ) -> Offer {
        files.wanted = None;
        if let Some(command_line) = before_cursor.strip_prefix('/') {
            let offer = match command_line.split_once(' ') {
                Some((name, argument)) => Offer::new(
                    Scope::Argument,
                    argument,
                    self.context.complete_command(name, argument),
                ),
                None => Offer::new(Scope::Command, before_cursor, self.commands(command_line)),
            };
            if !offer.completions.is_empty() {
                return offer;
            }
        }
        let word = before_cursor
            .rsplit(char::is_whitespace)
            .next()
            .unwrap_or_default();
        let mut completions = self.ask_extensions(word);
        if let Some(typed) = word.strip_prefix('@') {
            completions.extend(complete_path(typed, self.paths(typed, files, cause), "@"));
        } else if cause == CompletionCause::Tab && completions.is_empty() && !word.is_empty() {
            return Offer::new(
                Scope::Path,
                word,
                complete_path(word, self.paths(word, files, cause), ""),
            );
        }
        Offer::new(Scope::Word, word, completions)
    }

    fn paths(&self, typed: &str, files: &mut Files, cause: CompletionCause) -> Vec<String> {
        let cwd = self.context.cwd();
        in_named_folder(typed, cwd)
            .unwrap_or_else(|| files.matching(typed, cwd, self.bridge, cause))
    }

    /// Returns the commands that match `typed`. Those whose name starts with it come first.
    fn commands(&self, typed: &str) -> Vec<Completion> {
        let mut commands = pi::text::rank(typed, self.context.commands(), |command| &command.name);
        commands.sort_by_key(|command| !command.name.starts_with(typed));
        let mut completions = Vec::new();
        for command in commands {
            let mut description = command.description;
            if !command.usage.is_empty() {
                description = format!("{}  {description}", command.usage);
            }
            completions.push(Completion::new(format!("/{}", command.name), description));
        }
        completions
    }

    /// Returns what the completers offer whose trigger is the first character of `word`.
    fn ask_extensions(&mut self, word: &str) -> Vec<Completion> {
        let mut completions = Vec::new();
        for (trigger, completer) in self.completers.iter_mut() {
            if let Some(typed) = word.strip_prefix(*trigger)
                && let Some(offered) = completer.call(self.faults, |complete| complete(typed))
            {
                completions.extend(offered);
            }
        }
        completions
    }
}

/// Returns the paths that match `typed`, each with `prefix` in front.
fn complete_path(typed: &str, mut matching: Vec<String>, prefix: &str) -> Vec<Completion> {
    if typed.ends_with('/') {
        // The folder has been typed in full, so only its content is of use.
        matching.retain(|path| *path != typed);
    }
    let mut completions = Vec::new();
    for path in matching.into_iter().take(MAX_COMPLETIONS) {
        let text = if path.contains(' ') {
            format!("{prefix}\"{path}\"")
        } else {
            format!("{prefix}{path}")
        };
        completions.push(Completion::from(text));
    }
    completions
}
