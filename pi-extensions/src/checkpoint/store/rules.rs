//! Asks git which paths its rules ignore.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use pi::prelude::*;

use super::listing::{TRACKED, folder_of, names_in};
use super::{Store, input_file};

impl Store {
    /// Those of `paths` that git ignores and does not track.
    pub fn ignored_among(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut repositories = HashMap::new();
        let mut by_repository: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in paths {
            let name = name_within(&self.project, path)?;
            let repository = repositories
                .entry(BString::from(folder_of(&name)))
                .or_insert_with(|| self.repository_around(&name));
            by_repository
                .entry(repository.clone())
                .or_default()
                .push(name);
        }
        let mut ignored = Vec::new();
        for (repository, names) in by_repository {
            for name in self.ignored_in(&repository, names)? {
                ignored.push(self.project.join(name.to_path_lossy()));
            }
        }
        Ok(ignored)
    }

    /// The nearest folder above `name` that has a `.git`. It is empty for the project itself.
    fn repository_around(&self, name: &[u8]) -> BString {
        let mut folder = folder_of(name);
        while !folder.is_empty() && !self.has_repository(folder) {
            folder = folder_of(folder);
        }
        folder.into()
    }

    fn ignored_in(&self, repository: &BString, names: Vec<BString>) -> Result<Vec<BString>> {
        let mut prefix = repository.clone();
        if !repository.is_empty() {
            let outer = self.repository_around(repository);
            if !self
                .ignored_in(&outer, vec![repository.clone()])?
                .is_empty()
            {
                return Ok(names);
            }
            prefix.push(b'/');
        }
        let work_tree = self.project.join(repository.to_path_lossy());
        let within = names.iter().map(|name| &name[prefix.len()..]);
        let mut ignored = self.matching_rules(repository, &work_tree, within)?;
        if ignored.is_empty() {
            return Ok(ignored);
        }
        for name in &mut ignored {
            *name = [prefix.as_slice(), name].concat().into();
        }
        let tracked: HashSet<_> = names_in(self, repository, TRACKED)?.into_iter().collect();
        ignored.retain(|name| !tracked.contains(name));
        Ok(ignored)
    }

    /// Those of `names` that match the rules in `work_tree`, tracked or not. With its index, git
    /// would compare each name with each tracked file.
    pub(super) fn matching_rules<'a>(
        &self,
        repository: &[u8],
        work_tree: &Path,
        names: impl Iterator<Item = &'a [u8]>,
    ) -> Result<Vec<BString>> {
        let mut input = Vec::new();
        for name in names {
            // The start keeps a colon in a name from being read as a pathspec's magic.
            input.extend([b"./", name, b"\0"].concat());
        }
        let arguments = ["check-ignore", "--no-index", "--stdin", "-z"];
        let mut command = self.git_in_project(repository, work_tree, &arguments);
        let output = command.stdin(input_file(&input)?).output()?;
        // Its status is 1 if none is ignored.
        ensure!(
            matches!(output.status.code(), Some(0 | 1)),
            "git has failed: {}",
            pi::text::decode(&output.stderr).trim()
        );
        Ok(output
            .stdout
            .split_str("\0")
            .filter_map(|path| path.strip_prefix(b"./"))
            .map(BString::from)
            .collect())
    }
}

/// Git's name for `path`, which has slashes on every system.
fn name_within(project: &Path, path: &Path) -> Result<BString> {
    let parts = path.strip_prefix(project)?.iter();
    Ok(bstr::join("/", parts.map(|part| part.as_encoded_bytes())).into())
}
