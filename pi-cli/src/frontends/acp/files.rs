//! This machine's files with the editor's unsaved changes.
//!
//! The editor is asked only about the files that a running call names. It opens a buffer for each file
//! that it is asked about, which a search of the whole project must not cause.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use agent_client_protocol::JsonRpcRequest;
use agent_client_protocol::v1::schema::{ReadTextFileRequest, WriteTextFileRequest};
use parking_lot::Mutex;
use pi::environment::{DirEntry, Environment, Files, Metadata};

use super::editor::Editor;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const CANCELLATION_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// A larger file is read from the disk.
const MAX_BUFFER_BYTES: u64 = 4 << 20;

/// What the editor has of a file.
enum Buffer {
    /// It cannot be asked, or it has declined, as it may for a file outside its project.
    Unknown,
    Saved,
    Unsaved(String),
}

pub struct EditorFiles {
    editor: Arc<Editor>,
    disk: Arc<dyn Files>,
    cwd: PathBuf,
    /// The paths of each running call, by its id.
    pub named: Mutex<HashMap<String, Vec<PathBuf>>>,
}

impl EditorFiles {
    pub fn new(editor: Arc<Editor>, cwd: &Path) -> Self {
        Self {
            editor,
            disk: Environment::local(cwd).files,
            cwd: cwd.into(),
            named: Mutex::default(),
        }
    }

    /// The thread of a cancelled call may still be running, and must not get round the editor.
    pub fn forget(&self, call_id: &str) {
        if !self.editor.has_cancelled() {
            self.named.lock().remove(call_id);
        }
    }

    fn is_named(&self, path: &Path) -> bool {
        let resolved = self.disk.resolve(path).ok();
        self.named.lock().values().flatten().any(|named| {
            named == path || (resolved.is_some() && self.disk.resolve(named).ok() == resolved)
        })
    }

    /// The outer error is the lack of an answer, and the inner one is the editor's.
    fn ask<R: JsonRpcRequest>(
        &self,
        request: R,
    ) -> io::Result<agent_client_protocol::Result<R::Response>> {
        let (sender, receiver) = std::sync::mpsc::channel();
        let sent = self
            .editor
            .connection
            .send_request(request)
            .on_receiving_result(async move |result| {
                // Nobody waits any more after a time-out.
                let _ = sender.send(result);
                Ok(())
            });
        sent.map_err(io::Error::other)?;
        let deadline = Instant::now() + ANSWER_TIMEOUT;
        loop {
            match receiver.recv_timeout(CANCELLATION_CHECK_INTERVAL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout)
                    if Instant::now() < deadline && !self.editor.has_cancelled() => {}
                Err(_) => return Err(io::Error::other("the editor did not answer")),
            }
        }
    }

    fn buffer(&self, path: &Path) -> io::Result<Buffer> {
        if self.editor.capabilities.fs.read_text_file
            && self.is_named(path)
            && let Some(id) = self.editor.session_id()
            && let Some(saved) = self.saved_text(path)
            && let Ok(buffer) = self.ask(ReadTextFileRequest::new(id, path))?
        {
            if normalised(&buffer.content) == normalised(&saved) {
                return Ok(Buffer::Saved);
            }
            return Ok(Buffer::Unsaved(buffer.content));
        }
        Ok(Buffer::Unknown)
    }

    /// Saves what the user has typed in a file that a call is about to change, so that `/undo` can bring
    /// that back. Returns whether there was any.
    pub fn save_buffer(&self, path: &Path) -> io::Result<bool> {
        let Buffer::Unsaved(text) = self.buffer(path)? else {
            return Ok(false);
        };
        self.write(path, text.as_bytes())?;
        Ok(true)
    }

    fn saved_text(&self, path: &Path) -> Option<String> {
        String::from_utf8(pi::fs::read_limited(self.disk.open(path).ok()?, MAX_BUFFER_BYTES).ok()?)
            .ok()
    }
}

/// Without the differences that an editor makes by merely opening a file.
fn normalised(text: &str) -> String {
    pi::text::with_line_feeds(
        text.trim_start_matches('\u{feff}')
            .trim_end_matches(['\r', '\n']),
    )
}

impl Files for EditorFiles {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        match self.buffer(path)? {
            Buffer::Unsaved(text) => Ok(Box::new(Cursor::new(text))),
            Buffer::Saved | Buffer::Unknown => self.disk.open(path),
        }
    }

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let buffer = self.buffer(path)?;
        let is_unsaved = matches!(buffer, Buffer::Unsaved(_));
        // An editor may change other line ends. It reloads a saved file by itself.
        let text = str::from_utf8(content)
            .ok()
            .filter(|text| is_unsaved || !text.contains(['\r', '\u{feff}']));
        let can_ask = self.editor.capabilities.fs.write_text_file && self.is_named(path);
        let (true, Some(id), Some(text)) = (can_ask, self.editor.session_id(), text) else {
            if is_unsaved {
                return Err(io::Error::other(
                    "it has unsaved changes in the editor, which the user has to save first",
                ));
            }
            return self.disk.write(path, content);
        };

        let before = self.saved_text(path);
        let is_editors =
            !matches!(buffer, Buffer::Unknown) || (before.is_none() && path.starts_with(&self.cwd));
        match self.ask(WriteTextFileRequest::new(id, path, text))? {
            Err(error) if is_editors => {
                Err(io::Error::other(format!("the editor has refused: {error}")))
            }
            Ok(_) if self.saved_text(path) != before => Ok(()),
            // Commands must see the change, also where the editor has only put it in a buffer.
            _ => self.disk.write(path, content),
        }
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.disk.metadata(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.disk.read_link(path)
    }

    fn read_dir(&self, path: &Path) -> io::Result<Vec<DirEntry>> {
        self.disk.read_dir(path)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.disk.resolve(path)
    }
}
