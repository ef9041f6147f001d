//! The files under a folder, as git would see them.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use ignore::{DirEntry, WalkBuilder};
use pi::CancellationToken;
use pi::prelude::*;

/// Each entry below `root` that matches `glob`, by name, with its path from `root`. Hidden files
/// count, and what `.gitignore` names does not. If `root` is a file, it is the one entry.
pub fn walk(
    root: &Path,
    glob: Option<&str>,
    cancel: CancellationToken,
) -> Result<impl Iterator<Item = (DirEntry, PathBuf)>> {
    root.metadata()
        .with_context(|| format!("cannot search {}", root.display()))?;
    let glob = glob.filter(|glob| !glob.is_empty()).map(|glob| {
        let (is_wanted, glob) = glob
            .strip_prefix('!')
            .map_or((true, glob), |excluded| (false, excluded));
        let anchored = if glob.contains('/') {
            glob.trim_start_matches("./").into()
        } else {
            format!("**/{glob}")
        };
        GlobBuilder::new(&anchored)
            .literal_separator(true)
            .build()
            .map(|glob| (glob.compile_matcher(), is_wanted))
    });
    let (glob, root) = (glob.transpose()?, root.to_owned());
    // Outside a repository, a `.gitignore` still says what is noise. Inside one, those above it do
    // not count.
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut builder = WalkBuilder::new(&root);
    builder
        .hidden(false)
        .require_git(in_repository)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".git");
    Ok(builder
        .build()
        .take_while(move |_| !cancel.is_cancelled())
        .flatten()
        .filter_map(move |entry| {
            let relative = match entry.depth() {
                0 if entry.path().is_dir() => return None,
                0 => entry.file_name().into(),
                _ => entry.path().strip_prefix(&root).ok()?.to_owned(),
            };
            let fits = |(glob, is_wanted): &(globset::GlobMatcher, bool)| {
                (glob.is_match(&relative)
                    || glob.glob().glob().starts_with('/') && glob.is_match(entry.path()))
                    == *is_wanted
            };
            glob.as_ref().is_none_or(fits).then_some((entry, relative))
        }))
}
