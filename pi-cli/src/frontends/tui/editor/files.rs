//! Paths for completion. A thread lists and ranks the project's, so that its size never holds up a key.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::{Duration, Instant};

use super::CompletionCause;
use super::suggest::MAX_COMPLETIONS;
use crate::frontends::tui::bridge::Bridge;

/// While the list still grows, the latest query is answered again after this long, or after four times
/// as long as the last answer took.
const MIN_ANSWER_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Files {
    /// `None` until the thread has been started. Dropping it ends the thread.
    queries: Option<Sender<String>>,
    asked: Option<String>,
    /// What the text before the cursor wants now, if it wants any paths.
    pub wanted: Option<(String, CompletionCause)>,
    /// The best matches of the last query that was answered.
    best: Vec<String>,
}

impl Files {
    /// The best matches that are known so far. When there are better ones, the completion runs again.
    pub fn matching(
        &mut self,
        typed: &str,
        cwd: &Path,
        bridge: &Bridge,
        cause: CompletionCause,
    ) -> Vec<String> {
        let queries = self.queries.get_or_insert_with(|| {
            let (queries, receiver) = channel();
            let root = cwd.to_owned();
            let bridge = bridge.clone();
            std::thread::spawn(move || serve(&root, &receiver, &bridge));
            queries
        });
        if self.asked.as_deref() != Some(typed) {
            self.asked = Some(typed.into());
            // The thread lives as long as this sender.
            let _ = queries.send(typed.into());
        }
        self.wanted = Some((typed.into(), cause));
        pi::text::rank(typed, self.best.clone(), String::as_str)
    }
}

/// Lists the paths that git does not ignore. Folders end in a slash.
fn serve(root: &Path, queries: &Receiver<String>, bridge: &Bridge) {
    let Ok(mut query) = queries.recv() else {
        return;
    };
    // `hidden(false)` turns off the filter that would leave hidden files out.
    let walk = ignore::WalkBuilder::new(root)
        .hidden(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let mut paths = Vec::new();
    let mut next_answer = Instant::now() + MIN_ANSWER_INTERVAL;
    // The first entry is `root` itself.
    for entry in walk.flatten().skip(1) {
        let mut path = entry
            .path()
            .strip_prefix(root)
            .unwrap_or(entry.path())
            .display()
            .to_string();
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            path.push('/');
        }
        paths.push((entry.depth(), path));
        if Instant::now() >= next_answer {
            loop {
                match queries.try_recv() {
                    Ok(newer) => query = newer,
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => return,
                }
            }
            let started = Instant::now();
            answer(&query, &paths, bridge);
            next_answer = Instant::now() + MIN_ANSWER_INTERVAL.max(started.elapsed() * 4);
        }
    }

    // Of equally good matches, the shallow ones come first.
    paths.sort();
    loop {
        query = queries.try_iter().last().unwrap_or(query);
        answer(&query, &paths, bridge);
        let Ok(next) = queries.recv() else {
            return;
        };
        query = next;
    }
}

fn answer(query: &str, paths: &[(usize, String)], bridge: &Bridge) {
    let ranked = pi::text::rank(query, paths, |(_, path)| path);
    let best: Vec<_> = ranked
        .into_iter()
        .take(MAX_COMPLETIONS)
        .map(|(_, path)| path.clone())
        .collect();
    let query = query.to_owned();
    bridge.post(move |app| {
        let files = &mut app.composer.files;
        let has_changed = files.best != best;
        files.best = best;
        if let Some((wanted, cause)) = &files.wanted
            && *wanted == query
            && has_changed
        {
            let cause = *cause;
            app.complete(cause);
        }
    });
}

/// For a path that says where it starts, the names in its folder that begin with its last part.
pub fn in_named_folder(typed: &str, cwd: &Path) -> Option<Vec<String>> {
    if !["./", "../", "~/", "/"]
        .iter()
        .any(|start| typed.starts_with(start))
    {
        return None;
    }
    let (folder, start) = typed.rsplit_once('/')?;
    let listing = cwd
        .join(pi::fs::expand_home(format!("{folder}/")))
        .read_dir();
    let mut paths = Vec::new();
    for entry in listing.into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_unwanted = name.starts_with('.') && start.is_empty();
        if !is_unwanted && name.to_lowercase().starts_with(&start.to_lowercase()) {
            paths.push(format!(
                "{folder}/{name}{}",
                if entry.path().is_dir() { "/" } else { "" }
            ));
        }
    }
    paths.sort();
    Some(paths)
}
