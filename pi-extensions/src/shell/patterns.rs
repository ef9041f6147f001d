//! Words with braces or wildcards, and the files that they stand for.

use std::path::{Path, PathBuf};

use pi::environment::Files;

/// Braces, and wildcards in the middle of a path, multiply. Neither is followed to more than this
/// many results.
const MAX_ALTERNATIVES: usize = 256;

/// The path as it is written, and each path that its braces and wildcards stand for.
pub fn expand(files: &dyn Files, path: &Path) -> Vec<PathBuf> {
    let mut paths = vec![path.to_owned()];
    let text = path.to_string_lossy();
    for alternative in expand_braces(&text) {
        if has_wildcard(&alternative) {
            paths.extend(matching_paths(files, Path::new(&alternative)));
        }
        if alternative != text {
            paths.push(alternative.into());
        }
    }
    paths
}

/// Turns `a/{b,c}` into `a/b` and `a/c`.
pub fn expand_braces(word: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut rest = word;
    while let Some((before, after_brace)) = rest.split_once('{')
        && let Some((list, after)) = after_brace.split_once('}')
    {
        let mut longer = Vec::new();
        for start in &words {
            if list.contains(',') {
                longer.extend(list.split(',').map(|item| format!("{start}{before}{item}")));
            } else {
                longer.push(format!("{start}{before}{{{list}}}"));
            }
        }
        longer.truncate(MAX_ALTERNATIVES);
        words = longer;
        rest = after;
    }
    words.into_iter().map(|start| start + rest).collect()
}

pub fn has_wildcard(word: &str) -> bool {
    word.contains(['*', '?', '['])
}

/// Whether a glob picks some names, as `*.log` and `*.[oa]` do, and not nearly all, as `*`, `*.*`
/// and `[a-z]*` do.
pub fn is_selective(glob: &str) -> bool {
    let names_an_extension = glob.contains(".[") && glob.ends_with(']');
    let loose = with_stars_only(glob);
    names_an_extension
        || !loose.contains('*')
        || loose.contains(|character| !matches!(character, '*' | '.' | '/'))
}

/// Reads `?` and `[…]` as `*`, which can only match more.
fn with_stars_only(glob: &str) -> String {
    let mut loose = String::new();
    let mut rest = glob;
    while let Some((before, after_bracket)) = rest.split_once('[')
        && let Some((_, after)) = after_bracket.split_once(']')
    {
        loose.push_str(before);
        loose.push('*');
        rest = after;
    }
    loose.push_str(rest);
    loose.replace('?', "*")
}

fn matching_paths(files: &dyn Files, pattern: &Path) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for part in pattern.iter() {
        let name = part.to_string_lossy();
        let mut longer = Vec::new();
        for folder in paths.iter().take(MAX_ALTERNATIVES) {
            if has_wildcard(&name) {
                longer.extend(matching_entries(files, folder, &name));
                continue;
            }
            let path = folder.join(part);
            if files.exists(&path) || files.is_link(&path) {
                longer.push(path);
            }
        }
        paths = longer;
    }
    paths
}

fn matching_entries(files: &dyn Files, folder: &Path, glob: &str) -> Vec<PathBuf> {
    let Ok(entries) = files.read_dir(folder) else {
        return Vec::new();
    };
    let pattern = with_stars_only(glob);
    let mut paths = Vec::new();
    for entry in entries {
        let name = entry.name.to_string_lossy();
        let is_hidden = name.starts_with('.') && !pattern.starts_with('.');
        if !is_hidden && pi::text::matches(&pattern, &name) {
            paths.push(folder.join(&entry.name));
        }
    }
    paths
}
