//! What can be completed: commands, their arguments, files, and what extensions offer.

use pi::ui::Completer;
use pi::{Completion, Context};

use super::files::Files;
use crate::fuzzy;
use crate::tui::bridge::Bridge;
use crate::tui::hosted::{Faults, Hosted};

const MAX_COMPLETIONS: usize = 200;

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
    pub typed: usize,
    pub completions: Vec<Completion>,
}

pub struct Sources<'a> {
    pub context: &'a Context,
    pub bridge: &'a Bridge,
    pub completers: &'a mut [(char, Hosted<Completer>)],
    pub faults: &'a Faults,
}

impl Sources<'_> {
    pub(super) fn offer(
        self,
        before_cursor: &str,
        files: &mut Files,
        is_asking: bool,
    ) -> Option<Offer> {
        let offer = |scope, typed: &str, mut completions: Vec<_>| {
            completions.truncate(MAX_COMPLETIONS);
            Some(Offer {
                scope,
                typed: typed.len(),
                completions,
            })
        };
        match before_cursor
            .strip_prefix('/')
            .map(|line| line.split_once(' '))
        {
            Some(None) => {
                let commands = self
                    .context
                    .commands()
                    .into_iter()
                    .map(|one| Completion::new(format!("/{}", one.name), one.description));
                let mut matching =
                    fuzzy::best(&before_cursor[1..], commands, |one| &one.value[1..]);
                matching.sort_by_key(|one| !one.value.starts_with(before_cursor));
                return offer(Scope::Command, before_cursor, matching);
            }
            Some(Some((name, typed))) => match self.context.complete_command(name, typed) {
                none if none.is_empty() => {}
                some => return offer(Scope::Argument, typed, some),
            },
            None => {}
        }

        let word = before_cursor.rsplit(char::is_whitespace).next()?;
        let mut completions = Vec::new();
        for (trigger, completer) in self.completers {
            let offered = word
                .strip_prefix(*trigger)
                .and_then(|typed| completer.call(self.faults, |complete| complete(typed)));
            completions.extend(offered.into_iter().flatten());
        }
        let mut paths = |typed: &str, mark: &str| {
            let matching = fuzzy::best(
                typed,
                files.all(self.context.cwd(), self.bridge, is_asking),
                |path| path,
            );
            let quoted = |path: &String| {
                if path.contains(' ') {
                    format!("{mark}\"{path}\"")
                } else {
                    format!("{mark}{path}")
                }
            };
            matching
                .into_iter()
                .filter(|path| !(*path == typed && path.ends_with('/')))
                .take(MAX_COMPLETIONS)
                .map(|path| quoted(path).into())
                .collect::<Vec<_>>()
        };
        match word.strip_prefix('@') {
            Some(typed) => completions.extend(paths(typed, "@")),
            None if is_asking && completions.is_empty() && !word.is_empty() => {
                return offer(Scope::Path, word, paths(word, ""));
            }
            None => {}
        }
        offer(Scope::Word, word, completions)
    }
}
