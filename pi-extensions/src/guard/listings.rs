//! Which files a command lists, for when its output becomes the arguments of another, as in
//! `ls | xargs rm`.

use std::path::PathBuf;

use super::find;
use crate::shell::{CommandId, Invocation, Script, UNKNOWN};

/// Programs that pass on lines as they are.
const COPIERS: [&str; 6] = ["cat", "sort", "tac", "tee", "tr", "uniq"];
/// Programs that rewrite lines, after which a narrow list may name anything, such as the folders
/// above its files.
const REWRITERS: [&str; 6] = ["awk", "basename", "cut", "dirname", "realpath", "sed"];
const MATCH_ALL_PATTERNS: [&str; 5] = ["", ".", ".*", "^", "$"];

pub struct Listing {
    pub cwd: PathBuf,
    /// The words that name the listed files, or the folders that they are in.
    pub roots: Vec<String>,
    /// Globs for some of the listed files, such as `./.env*` from `find . -name '.env*'`.
    pub named: Vec<String>,
    /// The globs of the `-name` tests of `find`.
    pub names: Vec<String>,
    /// The globs by which `find` picks the files, as git's pathspecs.
    pub pathspecs: Vec<String>,
    /// Whether it picks particular files below the roots, and not nearly all.
    pub is_narrowed: bool,
    /// Whether it picks only links, and what is empty.
    pub has_no_content: bool,
    /// Whether it picks all that git ignores.
    pub is_of_ignored_files: bool,
}

impl Listing {
    /// What the pipeline that ends in the command `origin` lists, or `None` if that cannot be told.
    pub fn printed_by(origin: Option<CommandId>, script: &Script) -> Option<Self> {
        let mut command = &script.commands[origin?];
        let mut is_filtered = false;
        let mut is_rewritten = false;
        loop {
            if let Some(mut listing) = Self::of(command) {
                listing.is_narrowed |= is_filtered;
                if listing.is_narrowed && is_rewritten {
                    return None;
                }
                return Some(listing);
            }
            if command.is_any(&["grep", "egrep", "rg"]) {
                is_filtered |= picks_some_lines(command);
            } else if command.is_any(&["head", "tail"]) {
                // `tail -n +2` passes all lines but the first.
                is_filtered |= !command.arguments.iter().any(|word| word.contains('+'));
            } else if command.is_any(&REWRITERS) {
                is_rewritten = true;
            } else if !command.is_any(&COPIERS) {
                return None;
            }
            command = &script.commands[command.input?];
        }
    }

    /// The lists that become arguments of `command`. Those that cannot be told are `None`.
    pub fn given_to(command: &Invocation, script: &Script) -> Vec<Option<Self>> {
        command
            .argument_lists
            .iter()
            .map(|origin| Self::printed_by(*origin, script))
            .collect()
    }

    /// What a command lists by itself, without any input.
    fn of(command: &Invocation) -> Option<Self> {
        if let Some(git) = command.git_subcommand() {
            return Self::of_git(&git);
        }
        let operands = command.operands();
        match command.program.as_str() {
            "find" => Some(find::printed(command)),
            "ls" if !command.is_run_by_xargs() => {
                let roots = command.operands_without(&["-I"]);
                Some(Self::all_in(command, &roots))
            }
            "echo" | "printf"
                if !operands.is_empty()
                    && !operands.iter().any(|word| word.starts_with(UNKNOWN)) =>
            {
                Some(Self::all_in(command, &operands))
            }
            "rg" if command.arguments.iter().any(|word| word == "--files") => {
                let roots = command.operands_without(&["-g", "--glob", "-t", "--type"]);
                // The operands that are no roots are the values of those options.
                let is_narrowed = roots.len() < operands.len();
                Some(Self::new(command, &roots, is_narrowed))
            }
            "grep" | "rg"
                if command.has(&["-l", "-L", "--files-with-matches", "--files-without-match"]) =>
            {
                let is_inverted = command.has(&["-L", "--files-without-match"]);
                let is_narrowed = picks_some_lines(command) && !is_inverted;
                let after_pattern = operands.get(1..).unwrap_or_default();
                Some(Self::new(command, after_pattern, is_narrowed))
            }
            "fd" | "fdfind" => {
                let operands =
                    command.operands_without(&["-t", "--type", "-e", "--extension", "-d", "-E"]);
                let has_pattern = operands
                    .first()
                    .is_some_and(|pattern| !MATCH_ALL_PATTERNS.contains(pattern));
                let is_narrowed = has_pattern || command.has(&["-e", "--extension"]);
                let roots = operands.get(1..).unwrap_or_default();
                Some(Self::new(command, roots, is_narrowed))
            }
            _ => None,
        }
    }

    fn of_git(git: &Invocation) -> Option<Self> {
        match git.program.as_str() {
            "ls-files" => {
                let is_of_ignored_files = git.has(&["-i", "--ignored"]);
                let is_narrowed = is_of_ignored_files || git.has(&["-d", "--deleted"]);
                Some(Self {
                    is_of_ignored_files,
                    ..Self::new(git, &git.operands(), is_narrowed)
                })
            }
            // Their operands may be revisions, so only those after `--` are taken for paths.
            "diff" | "status" | "ls-tree" => {
                let words = git.arguments.iter().map(String::as_str);
                let paths: Vec<_> = words.skip_while(|word| *word != "--").skip(1).collect();
                Some(Self::all_in(git, &paths))
            }
            _ => None,
        }
    }

    fn new(command: &Invocation, roots: &[&str], is_narrowed: bool) -> Self {
        let mut listing = Self::all_in(command, roots);
        if is_narrowed {
            listing.is_narrowed = true;
            listing.named.clear();
        }
        listing
    }

    /// A listing of nearly all that is in `roots`, or without any in the working folder.
    fn all_in(command: &Invocation, roots: &[&str]) -> Self {
        let mut roots: Vec<_> = roots.iter().map(|root| root.to_string()).collect();
        if roots.is_empty() {
            roots.push(".".into());
        }
        Self {
            cwd: command.cwd.clone(),
            named: roots.clone(),
            roots,
            names: Vec::new(),
            pathspecs: Vec::new(),
            is_narrowed: false,
            has_no_content: false,
            is_of_ignored_files: false,
        }
    }
}

fn picks_some_lines(grep: &Invocation) -> bool {
    let operands = grep.operands();
    let pattern = operands.first().unwrap_or(&"").replace(UNKNOWN, "");
    !grep.has(&["-v", "--invert-match"]) && !MATCH_ALL_PATTERNS.contains(&pattern.as_str())
}
