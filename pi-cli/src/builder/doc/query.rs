//! Reads what an author has typed for an item, and finds the entries that it may mean.

use super::index::{Entry, Level};

/// What the marks around the names say about the item.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Path,
    /// `ctx.ask` or `.ask`
    Member,
    /// `#[pi::tool]` or `extension!`
    Macro,
}

pub struct Query {
    /// The parts between `::` and `.`.
    names: Vec<String>,
    form: Form,
}

/// How well an entry fits. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_other_owner: bool,
    is_other_spelling: bool,
    level: Level,
}

#[derive(Default)]
pub struct Matches<'a> {
    pub best: Vec<&'a Entry>,
    /// Those that fit less well.
    pub others: Vec<&'a Entry>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let bare = without_arguments(text);
        // This drops the `&mut` of a type, and the `fn` or `struct` of a declaration.
        let last_word = bare.split_whitespace().last().unwrap_or_default();
        let path = last_word
            .trim_end_matches(['?', ';'])
            .trim_end_matches(".await");
        let form = if path.contains(['#', '!']) {
            Form::Macro
        } else if path.trim_end_matches('.').contains('.') {
            Form::Member
        } else {
            Form::Path
        };

        let mut names = Vec::new();
        for name in path.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-')) {
            match name {
                "" => {}
                "pi_core" | "pi-core" => names.push("pi".into()),
                "ctx" => names.push("Context".into()),
                _ => names.push(name.into()),
            }
        }
        Self { names, form }
    }

    /// The item's own name, without its path.
    pub fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }

    pub fn find<'a>(&self, entries: &'a [Entry]) -> Matches<'a> {
        let mut ranked = Vec::new();
        for entry in entries {
            if let Some(rank) = self.rank(entry) {
                ranked.push((rank, entry));
            }
        }
        ranked.sort_by_key(|(rank, _entry)| *rank);
        let Some(&(best_rank, _)) = ranked.first() else {
            return self.find_foreign_owner(entries);
        };

        let mut matches = Matches::default();
        for (rank, entry) in ranked {
            if rank == best_rank {
                matches.best.push(entry);
            } else {
                matches.others.push(entry);
            }
        }
        matches
    }

    /// The index has nothing inside other crates' items, so `Line::from` leads to `Line`.
    fn find_foreign_owner<'a>(&self, entries: &'a [Entry]) -> Matches<'a> {
        let mut matches = Matches::default();
        for entry in entries {
            let mut owners = (1..self.names.len()).map(|length| &self.names[..length]);
            if entry.kind == "re-export" && owners.any(|owner| has_path(entry, owner, str::eq)) {
                matches.best.push(entry);
            }
        }
        matches
    }

    fn rank(&self, entry: &Entry) -> Option<Rank> {
        let fits_form = match self.form {
            Form::Path => true,
            Form::Member => matches!(entry.kind, "method" | "field"),
            Form::Macro => matches!(entry.kind, "attribute" | "macro" | "re-export"),
        };
        let (name, before) = self.names.split_last()?;
        let mut path = self.names.as_slice();
        let mut is_other_owner = false;
        // What stands before a dot is a variable or a call, so it only hints at the type.
        if self.form == Form::Member {
            path = std::slice::from_ref(name);
            is_other_owner = before.last().is_some_and(|hint| !has_owner(entry, hint));
        }
        if !fits_form || !has_path(entry, path, is_alike) {
            return None;
        }
        Some(Rank {
            is_other_owner,
            is_other_spelling: !has_path(entry, path, str::eq),
            level: entry.level(),
        })
    }
}

/// Whether one of the entry's paths ends with `names`.
fn has_path(entry: &Entry, names: &[String], is_same: fn(&str, &str) -> bool) -> bool {
    entry.paths.iter().any(|path| {
        let mut pairs = path.iter().rev().zip(names.iter().rev());
        path.len() >= names.len() && pairs.all(|(own, name)| is_same(own, name))
    })
}

/// Whether the name of a member's type ends with `hint`, as `ToolCall` does with `call`.
fn has_owner(entry: &Entry, hint: &str) -> bool {
    entry.paths.iter().any(|path| match path.as_slice() {
        [.., owner, _member] => fold(owner).ends_with(&fold(hint)),
        _ => false,
    })
}

pub fn is_alike(one: &str, other: &str) -> bool {
    fold(one) == fold(other)
}

/// Makes `ToolCall`, `tool_call` and `tool-call` the same.
fn fold(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}

/// Drops all that is in round or angle brackets.
fn without_arguments(text: &str) -> String {
    let mut bare = String::new();
    let mut depth = 0_usize;
    for character in text.chars() {
        match character {
            '(' | '<' => depth += 1,
            ')' | '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => bare.push(character),
            _ => {}
        }
    }
    bare
}
