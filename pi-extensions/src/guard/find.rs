//! Reads the expression of `find`, to tell whether its tests narrow what it removes or prints.
//!
//! Only a test that picks files by name, or that picks empty files or links, narrows. Tests such as
//! `-type f`, `-mtime +7` and `-not -name x` leave most of a project selected.

use std::collections::BTreeSet;

use super::listings::Listing;
use super::removals::REMOVERS;
use crate::shell::{Invocation, UNKNOWN, has_wildcard, is_selective};

/// The tests that can narrow a selection, apart from `-empty`.
const TESTS_WITH_VALUE: [&str; 13] = [
    "-name",
    "-iname",
    "-path",
    "-ipath",
    "-wholename",
    "-regex",
    "-iregex",
    "-type",
    "-xtype",
    "-size",
    "-lname",
    "-inum",
    "-samefile",
];

/// What `find` removes by itself, with `-delete` or `-exec rm`.
pub fn removed(find: &Invocation) -> Option<Listing> {
    let selection = Expression::read(find).removed?;
    Some(selection.into_listing(find))
}

/// What `find` prints, or hands to another program.
pub fn printed(find: &Invocation) -> Listing {
    let expression = Expression::read(find);
    expression
        .printed
        .unwrap_or(expression.current)
        .into_listing(find)
}

/// The files that get as far as some point of the expression.
#[derive(Clone, Default)]
struct Selection {
    is_narrowed: bool,
    has_no_content: bool,
    /// The globs of the `-name` tests that they have passed.
    names: BTreeSet<String>,
    /// The globs of the `-path` tests that they have passed.
    paths: BTreeSet<String>,
}

impl Selection {
    /// Adds these files to those of `other`, if there are any.
    fn union(&self, other: Option<Self>) -> Self {
        let Some(mut union) = other else {
            return self.clone();
        };
        union.is_narrowed &= self.is_narrowed;
        union.has_no_content &= self.has_no_content;
        union.names.extend(self.names.iter().cloned());
        union.paths.extend(self.paths.iter().cloned());
        union
    }

    /// A name without a wildcard is left out, since removing a named file is ordinary work.
    fn pathspecs(&self, roots: &[String]) -> Vec<String> {
        // Beside a name, a path says only where to look.
        if self.names.is_empty() {
            let globs = self.paths.iter().filter(|path| has_wildcard(path));
            return globs.cloned().collect();
        }
        let mut pathspecs = Vec::new();
        for name in self.names.iter().filter(|name| has_wildcard(name)) {
            for root in roots {
                pathspecs.push(format!(":(glob){root}/**/{name}"));
            }
        }
        pathspecs
    }

    fn into_listing(self, find: &Invocation) -> Listing {
        let mut roots = split_arguments(find).roots.to_vec();
        if roots.is_empty() {
            roots.push(".".into());
        }
        let pathspecs = self.pathspecs(&roots);
        let mut named = Vec::from_iter(self.paths);
        for root in &roots {
            named.extend(self.names.iter().map(|name| format!("{root}/{name}")));
        }
        Listing {
            cwd: find.cwd.clone(),
            roots,
            named,
            names: Vec::from_iter(self.names),
            pathspecs,
            is_narrowed: self.is_narrowed,
            has_no_content: self.has_no_content,
            is_of_ignored_files: false,
        }
    }
}

/// The part of an expression in one pair of parentheses, or the whole.
#[derive(Default)]
struct Group {
    /// What was selected where the group begins, and so where each alternative after `-o` begins.
    entry: Selection,
    /// What the alternatives that have ended select.
    alternatives: Option<Selection>,
    is_negated: bool,
}

#[derive(Default)]
struct Expression {
    current: Selection,
    group: Group,
    outer_groups: Vec<Group>,
    removed: Option<Selection>,
    printed: Option<Selection>,
}

impl Expression {
    fn read(find: &Invocation) -> Self {
        let mut expression = Self::default();
        let mut words = split_arguments(find).expression.iter().map(String::as_str);
        let mut is_negated = false;
        while let Some(word) = words.next() {
            match word {
                "!" | "-not" => {
                    is_negated = !is_negated;
                    continue;
                }
                "(" => expression.open_group(is_negated),
                ")" => expression.close_group(),
                "-o" | "-or" | "," => expression.start_alternative(),
                "-delete" => expression.remove(),
                "-print" | "-print0" | "-printf" => expression.print(),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command: Vec<_> = words
                        .by_ref()
                        .take_while(|word| !matches!(*word, ";" | "+"))
                        .collect();
                    if runs_a_remover(&command) {
                        expression.remove();
                    } else {
                        expression.print();
                    }
                }
                "-empty" if !is_negated => expression.test("-size", "0"),
                _ if TESTS_WITH_VALUE.contains(&word) => {
                    let value = words.next().unwrap_or_default();
                    if !is_negated {
                        expression.test(word, value);
                    }
                }
                _ => {}
            }
            is_negated = false;
        }
        expression.close_group();
        expression
    }

    fn open_group(&mut self, is_negated: bool) {
        let inner = Group {
            entry: self.current.clone(),
            alternatives: None,
            is_negated,
        };
        self.outer_groups
            .push(std::mem::replace(&mut self.group, inner));
    }

    fn close_group(&mut self) {
        let outer = self.outer_groups.pop().unwrap_or_default();
        let group = std::mem::replace(&mut self.group, outer);
        self.current = if group.is_negated {
            group.entry
        } else {
            self.current.union(group.alternatives)
        };
    }

    fn start_alternative(&mut self) {
        self.group.alternatives = Some(self.current.union(self.group.alternatives.take()));
        self.current = self.group.entry.clone();
    }

    fn remove(&mut self) {
        self.removed = Some(self.current.union(self.removed.take()));
    }

    fn print(&mut self) {
        self.printed = Some(self.current.union(self.printed.take()));
    }

    fn test(&mut self, test: &str, value: &str) {
        // With its variable empty, `"*$END"` matches every name and `"*.$EXTENSION"` next to none.
        let value = value.replace(UNKNOWN, "");
        let narrows = match test {
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                value.ends_with('.') || is_selective(&value)
            }
            "-regex" | "-iregex" => value.contains(char::is_alphanumeric),
            "-type" | "-xtype" => value == "l",
            "-size" => value == "0" || value == "0c",
            _ => true,
        };
        if !narrows {
            return;
        }
        self.current.is_narrowed = true;
        self.current.has_no_content |= matches!(test, "-type" | "-xtype" | "-size");
        if value.is_empty() {
            return;
        }
        if matches!(test, "-name" | "-iname") {
            self.current.names.insert(value);
        } else if matches!(test, "-path" | "-ipath" | "-wholename") {
            self.current.paths.insert(value);
        }
    }
}

struct Arguments<'a> {
    /// The paths that the search starts from.
    roots: &'a [String],
    expression: &'a [String],
}

fn split_arguments(find: &Invocation) -> Arguments<'_> {
    let option_count = find
        .arguments
        .iter()
        .take_while(|word| matches!(word.as_str(), "-H" | "-L" | "-P" | "-E" | "--"))
        .count();
    let arguments = &find.arguments[option_count..];
    let root_count = arguments
        .iter()
        .take_while(|word| !word.starts_with(['-', '(', '!']))
        .count();
    Arguments {
        roots: &arguments[..root_count],
        expression: &arguments[root_count..],
    }
}

/// Any word counts, so that `sudo rm`, `/bin/rm` and `sh -c 'rm "$1"'` are seen too.
fn runs_a_remover(command: &[&str]) -> bool {
    let mut words = command
        .iter()
        .flat_map(|argument| argument.split([' ', '\n', ';', '&', '/']));
    words.any(|word| REMOVERS.contains(&word))
}
