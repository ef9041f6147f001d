//! The editor, as one session sees it.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ClientCapabilities, ContentChunk, SessionId, SessionNotification, SessionUpdate,
};
use parking_lot::Mutex;

use crate::output::Output;

/// The sessions whose last prompt has been cancelled. The connection's thread keeps this, so it is true
/// even while the agents' thread waits for a file.
pub type Cancelled = Arc<Mutex<HashSet<SessionId>>>;

pub struct Editor {
    pub connection: ConnectionTo<Client>,
    pub capabilities: ClientCapabilities,
    pub output: Arc<Output>,
    cancelled: Cancelled,
    /// It is set once the editor knows of the session. Until then, nothing can be asked.
    session_id: OnceLock<SessionId>,
    /// The updates from before that.
    held: Mutex<Vec<SessionUpdate>>,
}

impl Editor {
    pub fn new(
        connection: ConnectionTo<Client>,
        capabilities: ClientCapabilities,
        output: Arc<Output>,
        cancelled: Cancelled,
    ) -> Self {
        Self {
            connection,
            capabilities,
            output,
            cancelled,
            session_id: OnceLock::new(),
            held: Mutex::default(),
        }
    }

    pub fn session_id(&self) -> Option<SessionId> {
        self.session_id.get().cloned()
    }

    pub fn has_cancelled(&self) -> bool {
        self.session_id
            .get()
            .is_some_and(|id| self.cancelled.lock().contains(id))
    }

    pub fn begin(&self, id: &SessionId) {
        self.session_id.get_or_init(|| id.clone());
        let held = std::mem::take(&mut *self.held.lock());
        for update in held {
            self.update(update);
        }
    }

    pub fn update(&self, update: SessionUpdate) {
        match self.session_id() {
            Some(id) => self.update_as(id, update),
            None => self.held.lock().push(update),
        }
    }

    pub fn update_as(&self, id: SessionId, update: SessionUpdate) {
        // This fails if the editor has gone, and the program then ends.
        let _ = self
            .connection
            .send_notification(SessionNotification::new(id, update));
    }

    /// Shows the program's own words as a paragraph of the conversation, which every editor can.
    pub fn say(&self, text: &str) {
        let paragraph = format!("\n\n{}\n\n", fenced(text));
        self.update(SessionUpdate::AgentMessageChunk(ContentChunk::new(
            paragraph.into(),
        )));
    }
}

/// Editors render Markdown, in which this keeps `text` as it is.
pub fn fenced(text: &str) -> String {
    let longest_run = text
        .split(|c| c != '`')
        .map(str::len)
        .max()
        .unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
