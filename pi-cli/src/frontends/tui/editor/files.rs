//! The project's paths, for completion. A thread lists them when they are first wanted for a
//! prompt.

use std::path::Path;

use super::CompletionCause;
use crate::frontends::tui::bridge::Bridge;

/// The walk stops here, because listing a whole home folder could take minutes.
const MAX_PATHS: usize = 100_000;

#[derive(Default)]
pub struct Files {
    /// This is `None` until the thread has been started.
    paths: Option<Vec<String>>,
}

impl Files {
    /// Returns the paths. The first call starts the thread, and the list is empty until that has
    /// finished. It then runs the completion again, with the same `cause`.
    pub fn all(&mut self, cwd: &Path, bridge: &Bridge, cause: CompletionCause) -> &[String] {
        if self.paths.is_none() {
            let cwd = cwd.to_owned();
            let bridge = bridge.clone();
            std::thread::spawn(move || {
                let paths = list(&cwd);
                bridge.post(move |app| {
                    app.composer.files.paths = Some(paths);
                    app.complete(cause);
                });
            });
        }
        self.paths.get_or_insert_default()
    }
}

/// Lists the paths that git does not ignore, with the shallow ones first. Folders end in a slash.
fn list(root: &Path) -> Vec<String> {
    // `hidden(false)` turns off the filter that would leave hidden files out.
    let walk = ignore::WalkBuilder::new(root)
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let mut paths = Vec::new();
    // The first entry is `root` itself.
    for entry in walk.flatten().skip(1).take(MAX_PATHS) {
        let Ok(relative) = entry.path().strip_prefix(root) else {
            continue;
        };
        let mut path = relative.display().to_string();
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            path.push('/');
        }
        paths.push((entry.depth(), path));
    }
    paths.sort();
    paths.into_iter().map(|(_, path)| path).collect()
}
