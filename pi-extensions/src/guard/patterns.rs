//! The files that a path with braces or wildcards stands for.

use std::path::{Path, PathBuf};

/// One pair of braces is expanded, and wildcards in the last part. That is how commands are usually written.
pub fn expand(path: &Path) -> Vec<PathBuf> {
    let text = path.to_string_lossy();
    let braces = text.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    let alternatives =
        braces.iter().flat_map(|(start, (list, end))| list.split(',').map(move |one| format!("{start}{one}{end}")));
    let paths = [path.to_owned()].into_iter().chain(alternatives.map(PathBuf::from));
    paths.flat_map(|path| matching(&path).into_iter().chain([path])).collect()
}

fn matching(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some(folder) = path.parent().filter(|_| name.contains(['*', '?', '['])) else { return Vec::new() };
    // Reading `?` and `[…]` as `*` can only find more.
    let pattern = name.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect::<Vec<_>>();
    let pattern = pattern.join("*").replace('?', "*");
    let fits =
        |found: &str| pi::text::matches(&pattern, found) && (pattern.starts_with('.') || !found.starts_with('.'));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| fits(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect()
}
