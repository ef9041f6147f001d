//! Follows a script from folder to folder, and keeps track of what exists, which decides whether a
//! `cd` can fail.

use std::path::{Component, Path, PathBuf};

use pi::environment::Environment;

use super::state::{Outcome, State, Word};
use super::words::mktemp_path;
use super::{Invocation, UNKNOWN, expand, locate};

/// Takes `cd`, `pushd` or `popd`. Unless the folder is sure to exist, the command may also fail and
/// stay where it is.
pub fn change_folder(command: &Invocation, state: State) -> Outcome {
    let mut moved = state.clone();
    let target = if command.program == "popd" {
        moved.folder_stack.pop()
    } else if command.arguments == ["-"] {
        state
            .variables
            .get("OLDPWD")
            .map(|previous| PathBuf::from(&previous.text))
    } else if let Some(word) = command.operands().first() {
        Some(without_dots(&command.path(word)))
    } else {
        command.environment.home.clone()
    };
    let Some(target) = target else {
        return Outcome::either(vec![state]);
    };

    if command.program == "pushd" {
        moved.folder_stack.push(state.cwd.clone());
    }
    moved
        .variables
        .insert("OLDPWD".into(), Word::new(state.cwd.to_string_lossy()));
    moved.cwd = target;
    if is_sure_folder(&command.environment, &moved.cwd, &state) {
        return Outcome::success(moved);
    }
    Outcome {
        succeeded: vec![moved],
        failed: vec![state],
    }
}

/// `cd` takes `..` to mean the folder before it in the path, even if that is a link.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

fn is_sure_folder(environment: &Environment, path: &Path, state: &State) -> bool {
    let is_made_by_script = state
        .new_folders
        .iter()
        .any(|folder| folder.starts_with(path));
    if is_made_by_script || path == mktemp_path(environment) {
        return true;
    }
    if state.is_missing(path) {
        return false;
    }
    let files = &*environment.files;
    expand(files, path).iter().any(|found| files.is_dir(found))
}

/// Takes `mkdir`, which is trusted to succeed unless a file is in its way.
pub fn make_folders(command: &Invocation, mut state: State) -> Outcome {
    for word in command.operands() {
        let folder = without_dots(&command.path(word));
        let has_parent = command.has(&["-p", "--parents"])
            || folder
                .parent()
                .is_some_and(|parent| is_sure_folder(&command.environment, parent, &state));
        if !has_parent || command.files().is_file(&folder) {
            return Outcome::either(vec![state]);
        }
        add_folder(&command.environment, folder, &mut state);
    }
    Outcome::success(state)
}

fn add_folder(environment: &Environment, folder: PathBuf, state: &mut State) {
    // Two paths with an unknown part may look the same and be different.
    if !folder.to_string_lossy().contains(UNKNOWN) && !is_sure_folder(environment, &folder, state) {
        state.new_folders.push(folder);
    }
}

/// Takes `rm`, `rmdir` or `mv`, after which a `cd` into what they took away fails.
pub fn remove_paths(command: &Invocation, state: &mut State) {
    let mut words = command.operands();
    if command.program == "mv" {
        words.pop();
    }
    for word in words {
        let path = without_dots(&command.path(word));
        state
            .new_folders
            .retain(|folder| !folder.starts_with(&path));
        if command.files().is_dir(&path) && !state.is_missing(&path) {
            state.missing.push(path);
        }
    }
}

/// Takes the arguments of `test`. A test for a file, such as `-f .env`, tells each branch whether
/// the file is there.
pub fn test_path(environment: &Environment, arguments: &[String], state: State) -> Outcome {
    let is_negated = arguments.first().is_some_and(|word| word == "!");
    let test = if is_negated {
        &arguments[1..]
    } else {
        arguments
    };
    let [operator, word] = test else {
        return Outcome::either(vec![state]);
    };
    let files = &*environment.files;
    let path = locate(files, &state.cwd, word);
    let mut passed = state.clone();
    let mut failed = state;
    match operator.as_str() {
        "-d" => add_folder(environment, without_dots(&path), &mut passed),
        "-e" | "-f" | "-s" if files.is_file(&path) => failed.missing.push(path),
        _ => {}
    }
    let outcome = Outcome {
        succeeded: vec![passed],
        failed: vec![failed],
    };
    if is_negated {
        outcome.negated()
    } else {
        outcome
    }
}
