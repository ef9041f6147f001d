//! The project's paths, for completion. A thread lists them when they are first wanted for a
//! prompt.

use std::path::Path;

use crate::tui::bridge::Bridge;

/// A home folder could take minutes.
const MAX_PATHS: usize = 100_000;

#[derive(Default)]
pub struct Files(Option<Vec<String>>);

impl Files {
    /// Empty until the thread has finished, which then has completion tried again.
    pub fn all(&mut self, cwd: &Path, bridge: &Bridge, is_asking: bool) -> &[String] {
        self.0.get_or_insert_with(|| {
            let (cwd, bridge) = (cwd.to_owned(), bridge.clone());
            std::thread::spawn(move || {
                let paths = list(&cwd);
                bridge.post(move |app| {
                    app.composer.files = Self(Some(paths));
                    app.complete(is_asking);
                })
            });
            Vec::new()
        })
    }
}

/// Without what git ignores, and with the shallow ones first.
fn list(root: &Path) -> Vec<String> {
    let walk = ignore::WalkBuilder::new(root)
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let paths = walk.flatten().skip(1).take(MAX_PATHS).filter_map(|entry| {
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some((
            entry.depth(),
            format!("{}{slash}", entry.path().strip_prefix(root).ok()?.display()),
        ))
    });
    let mut paths: Vec<_> = paths.collect();
    paths.sort();
    paths.into_iter().map(|(_, path)| path).collect()
}
