//! Tells whether a command may remove the whole project or a folder around it.
//!
//! Each path is judged with its unknown parts empty, because that is what an unset variable gives.

use std::path::{Path, PathBuf};

use super::files::Transfer;
use super::listings::Listing;
use super::places::Places;
use super::{Harm, find};
use crate::shell::{Invocation, Script, UNKNOWN, expand, expand_braces, is_selective, locate};

/// Programs that remove or empty each file that they are given.
pub const REMOVERS: [&str; 4] = ["rm", "shred", "truncate", "unlink"];

pub fn harm(command: &Invocation, script: &Script, places: &Places) -> Option<Harm> {
    match command.program.as_str() {
        "shred" => Some("destroys files for good"),
        "find" if finds_too_much(command, places) => Some("removes nearly all that it finds"),
        "mv" if moves_the_project(command, places) => Some("may move the project away, or more"),
        _ if wipes(command, script, places) => Some("may remove the project, or more"),
        _ => None,
    }
}

fn wipes(command: &Invocation, script: &Script, places: &Places) -> bool {
    match command.program.as_str() {
        "rsync" => syncs_too_much(command, places),
        "tar" => command.has(&["--remove-files"]) && has_wide_operand(command, places),
        "zip" => command.has(&["-m", "--move"]) && has_wide_operand(command, places),
        _ => command.is_any(&REMOVERS) && removes_too_much(command, script, places),
    }
}

pub fn is_recursive(command: &Invocation) -> bool {
    command.program == "rm" && command.has(&["-r", "-R", "--recursive"])
}

fn removes_too_much(command: &Invocation, script: &Script, places: &Places) -> bool {
    let is_recursive = is_recursive(command);
    for listing in Listing::given_to(command, script) {
        let is_too_much = match listing {
            Some(listing) => lists_too_much(&listing, places),
            None => is_recursive,
        };
        if is_too_much {
            return true;
        }
    }
    for word in command.operands() {
        // A word that is all unknown is one of the lists above.
        if word == UNKNOWN.to_string() {
            continue;
        }
        if is_recursive && is_wide_tree(&command.cwd, word, places) {
            return true;
        }
        // Without `-r` a folder is refused, but a glob still takes all the files in it.
        for target in targets(&command.cwd, word, places) {
            if target.is_contents && target.is_too_wide(places) {
                return true;
            }
        }
    }
    false
}

fn finds_too_much(command: &Invocation, places: &Places) -> bool {
    find::removed(command).is_some_and(|listing| lists_too_much(&listing, places))
}

fn lists_too_much(listing: &Listing, places: &Places) -> bool {
    !listing.is_narrowed
        && listing
            .roots
            .iter()
            .any(|root| is_wide_tree(&listing.cwd, root, places))
}

fn has_wide_operand(command: &Invocation, places: &Places) -> bool {
    command
        .operands()
        .iter()
        .flat_map(|word| targets(&command.cwd, word, places))
        .any(|target| target.is_too_wide(places))
}

fn moves_the_project(command: &Invocation, places: &Places) -> bool {
    let Some(transfer) = Transfer::of(command) else {
        return false;
    };
    let stays_in_project = places.is_in_project(&command.path(transfer.destination));
    for word in transfer.sources {
        // With their variables empty, `$a/$b` and `./$a` are `/` and `.`, which `mv` refuses.
        let is_refused = word.trim_start_matches("./").starts_with(UNKNOWN);
        for target in targets(&command.cwd, word, places) {
            let is_harmless = if target.is_contents {
                stays_in_project && places.is_in_project(&target.path)
            } else {
                is_refused
            };
            if !is_harmless && target.is_too_wide(places) {
                return true;
            }
        }
    }
    false
}

fn syncs_too_much(rsync: &Invocation, places: &Places) -> bool {
    let Some(transfer) = Transfer::of(rsync) else {
        return false;
    };
    if rsync.has(&["-n"]) {
        return false;
    }
    // A word with a colon names a path on another host.
    let is_wide = |word: &str| !word.contains(':') && is_wide_tree(&rsync.cwd, word, places);
    if rsync.has(&["--remove-source-files"])
        && transfer.sources.iter().any(|source| is_wide(source))
    {
        return true;
    }
    mirrors(rsync).iter().any(|mirror| is_wide(&mirror.copy))
}

/// A folder that `rsync --delete` makes equal to another, each as a word.
pub struct Mirror<'a> {
    pub original: &'a str,
    pub copy: String,
}

pub fn mirrors(command: &Invocation) -> Vec<Mirror<'_>> {
    // This covers `--del`, `--delete` and its forms such as `--delete-after`.
    let deletes = command
        .arguments
        .iter()
        .any(|word| word.starts_with("--del"));
    if command.program != "rsync" || !deletes || command.has(&["-n"]) {
        return Vec::new();
    }
    let Some(transfer) = Transfer::of(command) else {
        return Vec::new();
    };
    let mut mirrors = Vec::new();
    // `rsync a/ b` makes `b` a copy of `a`, and `rsync a b` does that to `b/a`.
    for original in transfer.sources {
        let name = original.rsplit('/').next().unwrap_or_default();
        let names_a_folder =
            !name.is_empty() && !name.ends_with(['.', UNKNOWN]) && is_selective(name);
        let mut copy = transfer.destination.to_owned();
        if names_a_folder {
            copy += &format!("/{name}");
        }
        mirrors.push(Mirror { original, copy });
    }
    mirrors
}

/// Whether removing `word` with all that is below it may remove too much. A path that starts
/// unknown may be anything.
fn is_wide_tree(cwd: &Path, word: &str, places: &Places) -> bool {
    let is_in_unknown_folder = !word.starts_with('/') && cwd.ends_with(UNKNOWN.to_string());
    word.starts_with(UNKNOWN)
        || is_in_unknown_folder
        || targets(cwd, word, places)
            .iter()
            .any(|target| target.is_too_wide(places))
}

/// A path that a word stands for.
struct Target {
    path: PathBuf,
    /// Whether the word means all that is in this folder, as `path/*` does.
    is_contents: bool,
}

impl Target {
    fn is_too_wide(&self, places: &Places) -> bool {
        expand(places.files(), &self.path)
            .iter()
            .any(|path| places.is_too_wide(path))
    }
}

fn targets(cwd: &Path, word: &str, places: &Places) -> Vec<Target> {
    let cwd = PathBuf::from(cwd.to_string_lossy().replace(UNKNOWN, ""));
    let mut targets = Vec::new();
    for word in expand_braces(&word.replace(UNKNOWN, "")) {
        if word.is_empty() {
            continue;
        }
        let mut target = Target {
            path: locate(places.files(), &cwd, &word),
            is_contents: false,
        };
        while let Some(name) = target.path.file_name()
            && matches_nearly_all(&name.to_string_lossy())
        {
            target.path.pop();
            target.is_contents = true;
        }
        targets.push(target);
    }
    targets
}

fn matches_nearly_all(name: &str) -> bool {
    // The parser leaves only the `!` of the extended glob `!(name)`, which means all but that name.
    name == "!" || name.starts_with("!(") || !is_selective(name)
}
