//! The prompts of this folder's other sessions, for the editor's history.

use pi::Context;
use pi::message::Message;
use pi::session::locate;

const MAX_SESSIONS: usize = 20;

/// They are read while the user waits, so no more sessions are begun after this many bytes.
const MAX_BYTES: u64 = 64 << 20;

/// The oldest first.
pub fn prompts(context: &Context, limit: usize) -> Vec<String> {
    let own = context.session().ok().and_then(|session| session.file());
    let mut sessions = context
        .session_folder()
        .map(|folder| locate::in_folder(&folder))
        .unwrap_or_default();
    sessions.retain(|saved| Some(&saved.path) != own.as_ref());
    let mut newest_first = Vec::new();
    let mut bytes = 0;
    for saved in sessions.iter().take(MAX_SESSIONS) {
        if bytes > MAX_BYTES || newest_first.len() >= limit {
            break;
        }
        bytes += saved.size;
        let messages: Vec<_> = saved.messages(|line| line.contains("\"user\"")).collect();
        let prompts = messages
            .iter()
            .rev()
            .filter(|message| matches!(***message, Message::User(_)));
        newest_first.extend(prompts.map(|prompt| prompt.text()));
    }
    newest_first.dedup();
    newest_first.into_iter().take(limit).rev().collect()
}
