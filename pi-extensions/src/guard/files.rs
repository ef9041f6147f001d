//! Which files well-known programs write, replace and read.

use std::path::{Path, PathBuf};

use pi::environment::Files;

use super::listings::Listing;
use super::removals::{REMOVERS, is_recursive};
use super::{Act, find, git};
use crate::shell::{Invocation, Script, UNKNOWN, expand, locate};

/// Programs that show or send on the content of their operands.
const READERS: [&str; 18] = [
    "base64", "bat", "cat", "cut", "diff", "head", "hexdump", "less", "more", "nl", "od", "sort",
    "strings", "tac", "tail", "tar", "xxd", "zip",
];
/// Programs that do the same after a first operand that is a pattern or a program.
const FILTERS: [&str; 5] = ["awk", "grep", "jq", "rg", "sed"];
/// The options of those filters whose value is neither the pattern nor a file to read.
const FILTER_OPTIONS: [&str; 11] = [
    "-A",
    "-B",
    "-C",
    "-m",
    "-g",
    "-t",
    "--glob",
    "--iglob",
    "--include",
    "--exclude",
    "--exclude-dir",
];

pub fn acts(command: &Invocation, script: &Script) -> Vec<Act> {
    let mut acts = Vec::new();
    let change = if command.is_any(&["chgrp", "chmod", "chown"]) {
        Act::ChangeMode
    } else {
        Act::Write
    };
    acts.extend(written(command).into_iter().map(change));
    for path in discarded(command) {
        if !command.missing.contains(&path) {
            acts.extend(discards(command.files(), &path));
        }
    }
    for listing in removed_listings(command, script) {
        acts.extend(listed_removals(command.files(), &listing));
    }
    acts.extend(paths(command, read(command)).into_iter().map(Act::Read));
    acts
}

/// A path with an unknown part is judged with that part empty.
pub fn discards(files: &dyn Files, path: &Path) -> Vec<Act> {
    let path = PathBuf::from(path.to_string_lossy().replace(UNKNOWN, ""));
    expand(files, &path).into_iter().map(Act::Discard).collect()
}

/// The operands of a program that copies, moves or links files.
pub struct Transfer<'a> {
    pub sources: Vec<&'a str>,
    pub destination: &'a str,
}

impl<'a> Transfer<'a> {
    pub fn of(command: &'a Invocation) -> Option<Self> {
        let value_options: &[&str] = match command.program.as_str() {
            "rsync" => &[
                "-e",
                "-f",
                "--exclude",
                "--include",
                "--filter",
                "--exclude-from",
                "--files-from",
            ],
            "scp" => &["-i", "-o", "-P", "-F"],
            _ => &["-m", "-o", "-g", "-S"],
        };
        let mut sources = command.operands_without(value_options);
        if !command.is_any(&["rsync", "scp"])
            && let Some(destination) = command.value_of(&["-t", "--target-directory"])
        {
            sources.retain(|source| *source != destination);
            return Some(Self {
                sources,
                destination,
            });
        }
        // `ln -s TARGET` makes its link in the working folder.
        let destination = if command.program == "ln" && sources.len() == 1 {
            "."
        } else {
            sources.pop()?
        };
        Some(Self {
            sources,
            destination,
        })
    }

    /// The paths that the sources end up at.
    fn targets(&self, command: &Invocation) -> Vec<PathBuf> {
        let files = command.files();
        let destination = command.path(self.destination);
        if !files.is_dir(&destination) {
            return vec![destination];
        }
        let mut targets = Vec::new();
        for word in &self.sources {
            let copies_contents =
                word.ends_with("/.") || (command.program == "rsync" && word.ends_with('/'));
            let source = command.path(word);
            let sources = if copies_contents {
                entries(files, &source)
            } else {
                expand(files, &source)
            };
            for source in sources {
                if let Some(name) = source.file_name() {
                    targets.push(destination.join(name));
                }
            }
        }
        targets
    }
}

/// An empty word names no file, although joining it to the working folder would give that folder.
fn paths(command: &Invocation, words: Vec<&str>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for word in words {
        if !word.is_empty() {
            paths.extend(expand(command.files(), &command.path(word)));
        }
    }
    paths
}

fn entries(files: &dyn Files, folder: &Path) -> Vec<PathBuf> {
    let entries = files.read_dir(folder).unwrap_or_default();
    entries
        .iter()
        .map(|entry| folder.join(&entry.name))
        .collect()
}

fn written(command: &Invocation) -> Vec<PathBuf> {
    let operands = command.operands();
    let destination = || match Transfer::of(command) {
        Some(transfer) => vec![transfer.destination],
        None => Vec::new(),
    };
    let words = match command.program.as_str() {
        "rm" | "rmdir" | "unlink" => return changed_entries(command, operands),
        "mv" => return changed_entries(command, [operands, destination()].concat()),
        "ln" => return changed_entries(command, destination()),
        "mkdir" | "tee" | "touch" | "truncate" => operands,
        // The first operand is the group, the mode or the owner.
        "chgrp" | "chmod" | "chown" if operands.len() > 1 => operands[1..].to_vec(),
        "chgrp" | "chmod" | "chown" => operands,
        "cp" | "install" | "rsync" => destination(),
        "sed" | "perl" if command.has(&["-i", "--in-place"]) => operands
            .into_iter()
            .filter(|word| command.files().is_file(&command.path(word)))
            .collect(),
        "dd" => Vec::from_iter(output_file(command)),
        _ => Vec::new(),
    };
    paths(command, words)
}

/// For programs that work on a link itself: what changes is the folder of the link, and not what it
/// points at.
fn changed_entries(command: &Invocation, words: Vec<&str>) -> Vec<PathBuf> {
    let mut changed = Vec::new();
    for word in words {
        for mut path in paths(command, vec![word]) {
            if command.files().is_link(&path) && !word.ends_with('/') {
                path.pop();
            }
            changed.push(path);
        }
    }
    changed
}

fn output_file(command: &Invocation) -> Option<&str> {
    match command.program.as_str() {
        "dd" => command
            .operands()
            .into_iter()
            .find_map(|word| word.strip_prefix("of=")),
        "curl" | "sort" => command.value_of(&["-o", "--output"]),
        "wget" => command.value_of(&["-O", "--output-document"]),
        _ => None,
    }
}

/// The files whose content is gone from their path afterwards.
fn discarded(command: &Invocation) -> Vec<PathBuf> {
    if let Some(git) = command.git_subcommand() {
        return paths(&git, git::discarded_pathspecs(&git));
    }
    let files = command.files();
    match command.program.as_str() {
        "rm" | "unlink" => {
            let mut removed = paths(command, command.operands());
            // Removing a link loses nothing.
            removed.retain(|path| !files.is_link(path));
            if is_recursive(command) {
                // Only the top of a folder is looked at, since packages deep in `node_modules` ship
                // a `.env` too.
                let inside: Vec<_> = removed
                    .iter()
                    .flat_map(|folder| entries(files, folder))
                    .collect();
                removed.extend(inside.into_iter().filter(|path| !files.is_link(path)));
            }
            removed
        }
        "tee" if command.has(&["-a", "--append"]) => Vec::new(),
        "tee" | "truncate" => paths(command, command.operands_without(&["-r"])),
        "cp" | "install" | "ln" | "mv" | "rsync" | "scp" => {
            let Some(transfer) = Transfer::of(command) else {
                return Vec::new();
            };
            let mut discarded = Vec::new();
            if replaces_targets(command) {
                discarded.extend(transfer.targets(command));
            }
            if command.program == "mv" {
                for source in paths(command, transfer.sources) {
                    if !files.is_link(&source) {
                        discarded.push(source);
                    }
                }
            }
            discarded
        }
        _ => paths(command, Vec::from_iter(output_file(command))),
    }
}

fn replaces_targets(command: &Invocation) -> bool {
    match command.program.as_str() {
        "ln" => command.has(&["-f", "--force"]),
        // A command has no terminal, so the question of `-i` gets no answer.
        "cp" | "mv" => {
            let skips_existing = command.arguments.iter().any(|word| word == "--update=none");
            !skips_existing && !command.has(&["-n", "--no-clobber", "-i", "--interactive"])
        }
        "rsync" => !command.has(&["-n", "--dry-run", "--ignore-existing"]),
        _ => true,
    }
}

/// The lists of files that a command removes.
pub fn removed_listings(command: &Invocation, script: &Script) -> Vec<Listing> {
    if command.program == "find" {
        Vec::from_iter(find::removed(command))
    } else if command.is_any(&REMOVERS) {
        // A list whose files cannot be told is left out.
        Listing::given_to(command, script)
            .into_iter()
            .flatten()
            .collect()
    } else {
        Vec::new()
    }
}

fn listed_removals(files: &dyn Files, listing: &Listing) -> Vec<Act> {
    let mut acts = Vec::new();
    for root in &listing.roots {
        let pattern = locate(files, &listing.cwd, root);
        for path in expand(files, &pattern) {
            acts.push(Act::Write(path));
        }
    }
    // These catch a narrow list that has `.git` or `.env` in it.
    for glob in &listing.named {
        let pattern = locate(files, &listing.cwd, glob);
        for path in expand(files, &pattern) {
            if files.exists(&path) && !files.is_link(&path) {
                acts.push(Act::Write(path.clone()));
                acts.push(Act::Discard(path));
            }
        }
    }
    acts
}

fn read(command: &Invocation) -> Vec<&str> {
    match command.program.as_str() {
        _ if command.is_any(&READERS) => command.operands(),
        _ if command.is_any(&FILTERS) => command
            .operands_without(&FILTER_OPTIONS)
            .into_iter()
            .skip(1)
            .collect(),
        "cp" | "rsync" | "scp" => match Transfer::of(command) {
            Some(transfer) => transfer.sources,
            None => Vec::new(),
        },
        // `curl` sends the file of an argument such as `@FILE` or `name=@FILE`.
        "curl" => {
            let mut files = Vec::new();
            for word in command.operands() {
                if let Some((_, file)) = word.split_once('@') {
                    files.push(file);
                }
            }
            files
        }
        _ => Vec::new(),
    }
}
