//! Which files a search leaves out. The `ignore` crate matches the patterns, but its own walk reads
//! only this machine's files.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pi::environment::Files;

/// The rules that hold in one folder. It is cheap to clone.
#[derive(Clone, Default)]
pub struct IgnoreRules {
    /// From `.ignore` files, which rank above git's. Both lists are in rising order of rank.
    own: Rc<[Rc<Gitignore>]>,
    git: Rc<[Rc<Gitignore>]>,
    /// The user's `core.excludesFile`.
    global: Option<Rc<Gitignore>>,
}

impl IgnoreRules {
    /// The rules of the folders that `root` is in.
    pub fn above(files: &dyn Files, root: &Path) -> Self {
        let (global, _error) = GitignoreBuilder::new(root).build_global();
        let mut rules = Self {
            global: Some(Rc::new(global)),
            ..Self::default()
        };
        let folders: Vec<&Path> = root.ancestors().skip(1).collect();
        for folder in folders.into_iter().rev() {
            rules = rules.within(files, folder, |name| files.exists(&folder.join(name)));
        }
        rules
    }

    /// These rules, and those that `folder` adds.
    pub fn within(
        &self,
        files: &dyn Files,
        folder: &Path,
        has_entry: impl Fn(&str) -> bool,
    ) -> Self {
        let read = |file: PathBuf| Rc::new(parse(files, folder, &file));
        let mut rules = self.clone();
        // A `.gitignore` says what is noise outside a repository too. But inside one, those above
        // it do not count.
        if has_entry(".git") {
            let exclude = git_folder(files, folder).join("info/exclude");
            rules.git = Rc::new([read(exclude)]);
        }
        if has_entry(".gitignore") {
            rules.git = appended(&rules.git, read(folder.join(".gitignore")));
        }
        if has_entry(".ignore") {
            rules.own = appended(&rules.own, read(folder.join(".ignore")));
        }
        rules
    }

    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let own = self.own.iter().rev();
        let git = self.git.iter().rev();
        for patterns in own.chain(git).chain(&self.global) {
            match patterns.matched(path, is_folder) {
                Match::Ignore(_) => return true,
                Match::Whitelist(_) => return false,
                Match::None => {}
            }
        }
        false
    }
}

fn appended(list: &[Rc<Gitignore>], last: Rc<Gitignore>) -> Rc<[Rc<Gitignore>]> {
    list.iter().cloned().chain([last]).collect()
}

/// As git does, it passes over a file that cannot be read and a line that is no pattern.
fn parse(files: &dyn Files, folder: &Path, file: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in files.read_text(file).unwrap_or_default().lines() {
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// In a linked work tree or a submodule, `.git` is a file that leads to the repository's folder.
fn git_folder(files: &dyn Files, work_tree: &Path) -> PathBuf {
    let dot_git = work_tree.join(".git");
    let Ok(pointer) = files.read_text(&dot_git) else {
        return dot_git;
    };
    let own = work_tree.join(pointer.trim_start_matches("gitdir:").trim());
    match files.read_text(&own.join("commondir")) {
        Ok(shared) => own.join(shared.trim()),
        Err(_) => own,
    }
}
