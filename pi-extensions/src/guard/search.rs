//! Takes the lines of credential files, and of files that a rule denies, out of the results of a
//! search, such as the tool `grep` makes.

use std::path::{Path, PathBuf};

use pi::environment::Files;

use super::places::Places;
use super::rules::{Rules, Ruling};

/// The result of a search of the folder `root` with such lines replaced by a note, or `None` if it
/// has none.
pub fn without_protected_lines(
    result: &str,
    root: &Path,
    places: &Places,
    rules: &Rules,
) -> Option<String> {
    let hides_credentials = rules.asks() && !places.holds_credentials(root);

    let mut shown = Vec::new();
    let mut notes = Vec::new();
    for line in result.lines() {
        let files = possible_files(line, root, places.files());
        let note = if files
            .iter()
            .any(|file| is_denied(file, places.files(), rules))
        {
            "[Lines from files that the user's rules forbid are left out.]"
        } else if hides_credentials && files.iter().any(|file| places.holds_credentials(file)) {
            "[Lines from files that may hold credentials are left out.]"
        } else {
            shown.push(line);
            continue;
        };
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    if notes.is_empty() {
        return None;
    }
    shown.extend(notes);
    Some(shown.join("\n"))
}

fn is_denied(file: &Path, files: &dyn Files, rules: &Rules) -> bool {
    let Ok(path) = files.resolve(file) else {
        return true;
    };
    matches!(
        rules.ruling(&format!("read:{}", path.display())),
        Ruling::Deny(_)
    )
}

/// A line starts with `PATH:NUMBER: ` or `PATH-NUMBER- `, and the path and the text may have those
/// marks in them too. If no reading names a file, as with a name that is not valid Unicode, all of
/// them count.
fn possible_files(line: &str, root: &Path, files: &dyn Files) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (end, mark) in line.match_indices([':', '-']) {
        let rest = &line[end + 1..];
        let after_number = rest.trim_start_matches(|character: char| character.is_ascii_digit());
        if after_number.len() < rest.len() && after_number.starts_with(&format!("{mark} ")) {
            paths.push(root.join(&line[..end]));
        }
    }
    if paths.len() > 1 && paths.iter().any(|path| files.is_file(path)) {
        paths.retain(|path| files.is_file(path));
    }
    paths
}
