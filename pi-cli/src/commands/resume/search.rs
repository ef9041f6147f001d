//! Searches the whole text of sessions on a thread, one file at a time, so that none stays in memory.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use pi::prelude::*;
use pi::session::locate::Saved;

#[derive(Default)]
pub struct Progress {
    /// The places of the sessions that have every word.
    pub matching: HashSet<usize>,
    pub is_running: bool,
}

/// The search ends when the returned value is dropped.
pub fn start(sessions: Vec<Saved>, words: Vec<String>, ctx: Context) -> Arc<Mutex<Progress>> {
    let progress = Arc::new(Mutex::new(Progress {
        is_running: true,
        ..Progress::default()
    }));
    let wanted = Arc::downgrade(&progress);
    std::thread::spawn(move || {
        for (index, session) in sessions.iter().enumerate() {
            let is_match = has_words(session, &words);
            let Some(progress) = wanted.upgrade() else {
                return;
            };
            if is_match {
                progress.lock().matching.insert(index);
                ctx.ui().redraw();
            }
        }
        if let Some(progress) = wanted.upgrade() {
            progress.lock().is_running = false;
        }
        ctx.ui().redraw();
    });
    progress
}

fn has_words(session: &Saved, words: &[String]) -> bool {
    let as_json: Vec<_> = words
        .iter()
        .map(|word| word.replace('\\', "\\\\").replace('"', "\\\""))
        .collect();
    let may_match = |line: &str| {
        let line = line.to_lowercase();
        as_json.iter().any(|word| line.contains(word))
    };
    let mut missing = words.to_vec();
    for message in session.messages(may_match) {
        let mut text = message.text();
        for call in message
            .as_assistant()
            .iter()
            .flat_map(|reply| reply.tool_uses())
        {
            text += &call.arguments.to_string();
        }
        let text = text.to_lowercase();
        missing.retain(|word| !text.contains(word));
        if missing.is_empty() {
            return true;
        }
    }
    false
}
