//! The git commands that throw away uncommitted work or history.

use std::ffi::OsString;
use std::path::Path;

use pi::environment::{Command, Environment};

use super::Harm;
use super::listings::Listing;
use crate::shell::{CommandId, Invocation, Script, UNKNOWN, expand_braces, has_wildcard};

const FORCE: [&str; 2] = ["-f", "--force"];
const DRY_RUN: [&str; 2] = ["-n", "--dry-run"];

/// Each line of `git ls-files --stage` starts with one of these.
const FILE_MODES: [&str; 4] = ["100644 ", "100755 ", "120000 ", "160000 "];

pub const DISCARDS: Harm = "throws away work that is not committed";

/// Takes git's subcommand, as [`Invocation::git_subcommand`] gives it.
pub fn harm(git: &Invocation, script: &Script) -> Option<Harm> {
    let undoes_changes = git.program == "apply" && undoes_a_diff(git, script);
    if undoes_changes || discards_the_tree(git) || discards_many_paths(git, script) {
        return Some(DISCARDS);
    }
    match git.program.as_str() {
        "push" if overwrites_the_remote(git) => Some("overwrites or deletes history on the remote"),
        "branch" if git.has(&["-D"]) || (git.has(&["-d", "--delete"]) && git.has(&FORCE)) => {
            Some("deletes a branch that may not be merged")
        }
        "filter-branch" | "filter-repo" => Some("rewrites all history"),
        "reflog" if git.operands().first() == Some(&"expire") => {
            Some("removes the way back to lost commits")
        }
        _ => None,
    }
}

fn overwrites_the_remote(push: &Invocation) -> bool {
    let has_option = push.has(&["-f", "--force", "-d", "--delete", "--mirror"]);
    let has_refspec = push
        .operands()
        .iter()
        .any(|name| name.starts_with(['+', ':']));
    (has_option || has_refspec) && !push.has(&DRY_RUN)
}

/// Whether it throws away changes whatever paths it is given.
fn discards_the_tree(git: &Invocation) -> bool {
    let action = git.operands().first().copied().unwrap_or_default();
    match git.program.as_str() {
        "reset" => git.has(&["--hard"]),
        "clean" => git.has(&FORCE) && !git.has(&DRY_RUN),
        "checkout" | "switch" => {
            // In `-bfix`, the `f` begins the name of a branch.
            let mut options = git.clone();
            options.arguments.retain(|word| {
                !["-b", "-B", "-c", "-C"]
                    .iter()
                    .any(|option| word.starts_with(option))
            });
            options.has(&["-f", "--force", "--discard-changes"])
        }
        "checkout-index" => overwrites_files(git) && git.has(&["-a", "--all", "--stdin"]),
        "read-tree" => git.has(&["--reset"]) && git.has(&["-u"]) && !git.has(&DRY_RUN),
        "stash" => matches!(action, "drop" | "clear"),
        "submodule" => matches!(action, "deinit" | "update") && git.has(&FORCE),
        "worktree" => action == "remove" && git.has(&FORCE),
        _ => false,
    }
}

/// Whether `command` is git with a subcommand that overwrites or removes the files that it is
/// given.
pub fn takes_paths(command: &Invocation) -> bool {
    command
        .git_subcommand()
        .is_some_and(|git| overwrites_files(&git))
}

fn overwrites_files(git: &Invocation) -> bool {
    match git.program.as_str() {
        "checkout" => !git
            .arguments
            .iter()
            .any(|word| word.starts_with("-b") || word == "-B" || word == "--orphan"),
        "restore" => git.has(&["-W", "--worktree"]) || !git.has(&["-S", "--staged"]),
        // Without force, these two refuse a file that has changes.
        "rm" => git.has(&FORCE) && !git.has(&["--cached"]) && !git.has(&DRY_RUN),
        "checkout-index" => git.has(&FORCE) && !git.has(&["--prefix", "-n", "--no-create"]),
        _ => false,
    }
}

/// The pathspecs whose changes it throws away.
pub fn discarded_pathspecs(git: &Invocation) -> Vec<&str> {
    if !overwrites_files(git) {
        return Vec::new();
    }
    let mut operands = git.operands_without(&["-s", "--source"]);
    if git.program != "checkout" {
        return operands;
    }
    if let Some(separator) = git.arguments.iter().position(|word| word == "--") {
        return git.arguments[separator + 1..]
            .iter()
            .map(String::as_str)
            .collect();
    }
    if operands
        .first()
        .is_some_and(|first| is_revision(first, git))
    {
        operands.remove(0);
    }
    operands
}

/// Git takes the first operand of `checkout` for a revision if it can, as with a branch `docs`
/// beside a folder `docs`.
fn is_revision(word: &str, git: &Invocation) -> bool {
    let is_pathspec = word == "." || word == "./" || word.starts_with(':') || has_wildcard(word);
    if is_pathspec {
        return false;
    }
    !git.files().exists(&git.path(word)) || is_branch(word, git)
}

fn is_branch(name: &str, git: &Invocation) -> bool {
    let files = git.files();
    let mut candidates = git.cwd.ancestors().map(|folder| folder.join(".git"));
    let Some(git_dir) = candidates.find(|path| files.exists(path)) else {
        return false;
    };
    let reference = format!("refs/heads/{name}");
    if files.is_file(&git_dir.join(&reference)) {
        return true;
    }
    let packed = files
        .read_text(&git_dir.join("packed-refs"))
        .unwrap_or_default();
    packed
        .lines()
        .any(|line| line.ends_with(&format!(" {reference}")))
}

/// Restoring a file that the model has named is ordinary work. A folder, a glob or a list takes
/// other changes along.
fn discards_many_paths(git: &Invocation, script: &Script) -> bool {
    if !overwrites_files(git) {
        return false;
    }
    if git.has(&["--pathspec-from-file"]) {
        return true;
    }
    // In `git branch | … | xargs git checkout` the list is of branches, and in
    // `git checkout $(git ls-files)` of files.
    let takes_a_revision = git.program == "checkout" && !git.has(&["--"]);
    for origin in &git.argument_lists {
        let is_files = Listing::printed_by(*origin, script).is_some();
        if is_files || (git.is_run_by_xargs() && !takes_a_revision) {
            return true;
        }
    }
    let mut pathspecs = discarded_pathspecs(git).into_iter().flat_map(expand_braces);
    pathspecs.any(|pathspec| may_be_many_files(&pathspec, git))
}

fn may_be_many_files(pathspec: &str, git: &Invocation) -> bool {
    // The name of a file may look like a glob, as `pages/[id].tsx` does.
    let files = git.files();
    let path = git.path(pathspec);
    if files.is_file(&path) {
        return false;
    }
    let path = path.to_string_lossy().replace(UNKNOWN, "");
    let is_folder = pathspec == "." || pathspec.ends_with('/') || files.is_dir(Path::new(&path));
    is_folder || pathspec.starts_with(':') || has_wildcard(pathspec)
}

/// Whether `git apply` or `patch` applies the output of `git diff` backwards.
pub fn undoes_a_diff(apply: &Invocation, script: &Script) -> bool {
    let leaves_files = apply.has(&["--check", "--cached", "--stat", "--numstat", "--summary"]);
    if leaves_files && !apply.has(&["--apply"]) {
        return false;
    }
    for origin in apply.argument_lists.iter().chain([&apply.input]) {
        let Some(diff) = diff_behind(*origin, script) else {
            continue;
        };
        // Either command can reverse the diff, and if both do it is forwards again.
        let is_backwards = apply.has(&["-R", "--reverse"]) != diff.has(&["-R"]);
        // As with `git restore`, undoing the changes of named files is ordinary work.
        let operands = diff.operands();
        let is_file = |word: &&str| diff.files().is_file(&diff.path(word));
        let names_files = !operands.is_empty() && operands.iter().all(is_file);
        if is_backwards && !names_files {
            return true;
        }
    }
    false
}

/// The `git diff` in the pipeline that ends in the command `origin`.
fn diff_behind(mut origin: Option<CommandId>, script: &Script) -> Option<Invocation> {
    loop {
        let command = script.commands.get(origin?)?;
        if let Some(git) = command.git_subcommand() {
            if git.is_any(&["diff", "diff-files", "diff-index"]) {
                return Some(git);
            }
            return None;
        }
        origin = command.input;
    }
}

/// Whether the globs of a listing match a file that git tracks. Only that tells `*.py` from
/// `*.pyc`.
pub async fn lists_tracked_files(listing: &Listing, environment: &Environment) -> bool {
    if listing.pathspecs.is_empty() {
        return false;
    }
    let command = ls_files(listing, environment);
    let Ok(mut running) = environment.processes.spawn(command) else {
        return false;
    };
    while let Ok(Some(_)) = running.next().await {}
    // Warnings and errors are in the same output as the files.
    let is_file = |line: &str| FILE_MODES.iter().any(|mode| line.starts_with(mode));
    running.finish().output.lines().any(is_file)
}

/// Git gets none of the agent's credentials, and starts no program that the repository names.
fn ls_files(listing: &Listing, environment: &Environment) -> Command {
    let mut command = Command::new("env", &listing.cwd);
    command.arguments.push("-i".into());
    for name in ["PATH", "HOME"] {
        if let Some(value) = environment.processes.variable(name) {
            let mut assignment = OsString::from(format!("{name}="));
            assignment.push(value);
            command.arguments.push(assignment);
        }
    }
    for word in [
        "git",
        "-c",
        "core.fsmonitor=false",
        "ls-files",
        "--stage",
        "--",
    ] {
        command.arguments.push(word.into());
    }
    for pathspec in &listing.pathspecs {
        command.arguments.push(pathspec.into());
    }
    command
}
