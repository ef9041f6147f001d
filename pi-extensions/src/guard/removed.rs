//! Which files and folders a command takes away.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use pi::environment::Files;

use super::files::{Transfer, removed_listings};
use super::listings::Listing;
use super::removals::{REMOVERS, is_recursive, mirrors};
use crate::generated;
use crate::shell::{Invocation, Script, UNKNOWN, expand, expand_braces, has_wildcard, locate};

/// A file, or a folder with what is below it.
#[derive(Default)]
pub struct Removed {
    pub path: PathBuf,
    /// Whether the command spells out the path, and has no glob or list for it.
    pub is_named: bool,
    /// If there are any, only what has one of these names goes.
    pub names: Vec<GlobMatcher>,
    /// If the folder is made a copy of this one, only what this one lacks goes.
    pub original: Option<PathBuf>,
}

impl Removed {
    pub fn takes_all(&self) -> bool {
        self.names.is_empty() && self.original.is_none()
    }

    /// Whether it takes this file. `root` is its own path, resolved.
    pub fn takes(&self, path: &Path, root: &Path, files: &dyn Files) -> bool {
        let mut within = path.strip_prefix(root).unwrap_or(path);
        if let Some(original) = &self.original {
            return !files.exists(&original.join(within));
        }
        if path == root {
            within = Path::new(path.file_name().unwrap_or_default());
        }
        let is_listed = |name| self.names.iter().any(|glob| glob.is_match(name));
        self.names.is_empty() || within.iter().any(is_listed)
    }
}

pub fn by(command: &Invocation, script: &Script) -> Vec<Removed> {
    let mut removed = Vec::new();
    for word in removed_operands(command) {
        removed.extend(of_word(command, &command.cwd, word));
    }
    if command.is_any(&REMOVERS) && !is_recursive(command) {
        removed.retain(|removed| !command.files().is_dir(&removed.path));
    }
    for listing in removed_listings(command, script) {
        removed.extend(of_listing(command, &listing));
    }
    if let Some(git) = command.git_subcommand() {
        removed.extend(checkouts_removed_by(&git));
    }
    for mirror in mirrors(command) {
        for mut copy in of_word(command, &command.cwd, &mirror.copy) {
            copy.original = Some(command.path(mirror.original));
            removed.push(copy);
        }
    }
    removed
}

/// Each source of an `mv`, with the resolved path that it gets.
pub fn moves(mv: &Invocation) -> Vec<(Removed, PathBuf)> {
    let Some(transfer) = Transfer::of(mv) else {
        return Vec::new();
    };
    let Ok(destination) = mv.files().resolve(&mv.path(transfer.destination)) else {
        return Vec::new();
    };
    let mut sources = Vec::new();
    for word in transfer.sources {
        sources.extend(of_word(mv, &mv.cwd, word));
    }
    // An earlier command of the script may make the folder.
    let is_into_folder =
        mv.files().is_dir(&destination) || sources.len() > 1 || transfer.destination.ends_with('/');
    let mut moves = Vec::new();
    for source in sources {
        let mut path = destination.clone();
        if is_into_folder {
            path.extend(source.path.file_name());
        }
        moves.push((source, path));
    }
    moves
}

/// Git removes a worktree or a submodule together with the files that it ignores.
fn checkouts_removed_by(git: &Invocation) -> Vec<Removed> {
    let operands = git.operands();
    let words = match (git.program.as_str(), operands.as_slice()) {
        ("worktree", ["remove", words @ ..]) | ("submodule", ["deinit", words @ ..]) => words,
        ("rm", words) if !git.has(&["--cached"]) => words,
        _ => &[],
    };
    let mut removed = Vec::new();
    for word in words {
        removed.extend(of_word(git, &git.cwd, word));
    }
    removed.retain(|removed| git.files().exists(&removed.path.join(".git")));
    removed
}

fn removed_operands(command: &Invocation) -> Vec<&str> {
    match command.program.as_str() {
        "tar" if command.has(&["--remove-files"]) => command.operands(),
        "zip" if command.has(&["-m", "--move"]) => command.operands(),
        "rsync" if command.has(&["--remove-source-files"]) && !command.has(&["-n"]) => {
            Transfer::of(command).map_or(Vec::new(), |transfer| transfer.sources)
        }
        _ if command.is_any(&REMOVERS) => command.operands(),
        _ => Vec::new(),
    }
}

fn of_listing(command: &Invocation, listing: &Listing) -> Vec<Removed> {
    if listing.has_no_content {
        return Vec::new();
    }
    let mut names = Vec::new();
    for name in &listing.names {
        if !generated::is_name(name) {
            names.extend(matcher(name));
        }
    }
    let words = if !listing.is_narrowed || listing.is_of_ignored_files || !names.is_empty() {
        listing.roots.clone()
    } else if listing.names.is_empty() {
        searched_words(command, listing)
    } else {
        return Vec::new();
    };
    let mut listed = Vec::new();
    for word in words {
        for mut removed in of_word(command, &listing.cwd, &word) {
            removed.is_named = false;
            if listing.is_narrowed {
                removed.names.clone_from(&names);
            }
            listed.push(removed);
        }
    }
    listed
}

/// Where a listing picks files by a test that cannot be followed, as `grep` does, all of a named
/// folder counts. All of the working folder would be far more than is meant.
fn searched_words(command: &Invocation, listing: &Listing) -> Vec<String> {
    let mut words = listing.named.clone();
    if words.is_empty() {
        words.clone_from(&listing.roots);
    }
    words.retain(|word| {
        let is_everything = matches!(word.as_str(), "*" | "./*");
        let path = locate(command.files(), &listing.cwd, word);
        !is_everything && !listing.cwd.starts_with(path)
    });
    words
}

/// What a word stands for, with any text for its unknown parts. Links are left out, since removing
/// one loses nothing.
fn of_word(command: &Invocation, cwd: &Path, word: &str) -> Vec<Removed> {
    let mut word = word.to_owned();
    if let Some(placeholder) = &command.placeholder {
        word = word.replace(placeholder, &UNKNOWN.to_string());
    }
    if word.is_empty() || word.trim_start_matches("./").starts_with(UNKNOWN) {
        return Vec::new();
    }
    let files = command.files();
    let cwd = PathBuf::from(cwd.to_string_lossy().replace(UNKNOWN, ""));
    let mut removed = Vec::new();
    for word in expand_braces(&word.replace(UNKNOWN, "*")) {
        let pattern = locate(files, &cwd, &word);
        let name = pattern.file_name().unwrap_or_default().to_string_lossy();
        // `expand` reads `*.[oa]` as `*.*`, which is too loose here.
        let mut exact = None;
        if has_wildcard(&name) {
            exact = matcher(&name);
        }
        for path in expand(files, &pattern) {
            let is_named = path == pattern;
            let name = path.file_name().unwrap_or_default();
            let is_match = is_named || exact.as_ref().is_none_or(|glob| glob.is_match(name));
            let is_link = files.is_link(&path) && !word.ends_with('/');
            if is_match && !is_link {
                removed.push(Removed {
                    path,
                    is_named,
                    ..Removed::default()
                });
            }
        }
    }
    removed
}

/// Case is ignored, as by `find -iname` and on some file systems.
fn matcher(glob: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(glob).case_insensitive(true).build().ok()?;
    Some(glob.compile_matcher())
}
