//! This machine's files with the editor's unsaved changes.
//!
//! The editor is asked only about the files that a running call names. It opens a buffer for each file
//! that it is asked about, which a search of the whole project must not cause.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::JsonRpcRequest;
use agent_client_protocol::v1::schema::{ReadTextFileRequest, WriteTextFileRequest};
use parking_lot::Mutex;
use pi::environment::{DirEntry, Environment, Files, Metadata};

use super::editor::Editor;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// A larger file is read from the disk.
const MAX_BUFFER_BYTES: u64 = 4 << 20;

pub struct EditorFiles {
    editor: Arc<Editor>,
    disk: Arc<dyn Files>,
    /// The paths of each running call, by its id.
    pub named: Mutex<HashMap<String, Vec<PathBuf>>>,
}

impl EditorFiles {
    pub fn new(editor: Arc<Editor>, cwd: &Path) -> Self {
        Self {
            editor,
            disk: Environment::local(cwd).files,
            named: Mutex::default(),
        }
    }

    fn is_named(&self, path: &Path) -> bool {
        let resolved = self.disk.resolve(path).ok();
        self.named.lock().values().flatten().any(|named| {
            named == path || (resolved.is_some() && self.disk.resolve(named).ok() == resolved)
        })
    }

    /// `None` means that the editor has declined, as it may for a file outside its project.
    fn ask<R: JsonRpcRequest>(&self, request: R) -> io::Result<Option<R::Response>> {
        let (sender, receiver) = std::sync::mpsc::channel();
        let sent = self
            .editor
            .connection
            .send_request(request)
            .on_receiving_result(async move |result| {
                // Nobody waits any more after the time-out.
                let _ = sender.send(result.ok());
                Ok(())
            });
        sent.map_err(io::Error::other)?;
        receiver
            .recv_timeout(ANSWER_TIMEOUT)
            .map_err(|_| io::Error::other("the editor did not answer"))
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
        if self.editor.capabilities.fs.read_text_file
            && self.is_named(path)
            && let Some(id) = self.editor.session_id()
            && let Some(saved) = self.saved_text(path)
            && let Some(buffer) = self.ask(ReadTextFileRequest::new(id, path))?
            && normalised(&buffer.content) != normalised(&saved)
        {
            return Ok(Box::new(Cursor::new(buffer.content)));
        }
        self.disk.open(path)
    }

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        // An editor would change other encodings and line ends.
        let text = str::from_utf8(content)
            .ok()
            .filter(|text| !text.contains(['\r', '\u{feff}']));
        if self.editor.capabilities.fs.write_text_file
            && self.is_named(path)
            && let (Some(id), Some(text)) = (self.editor.session_id(), text)
        {
            let before = self.saved_text(path);
            let is_accepted = self
                .ask(WriteTextFileRequest::new(id, path, text))?
                .is_some();
            // Commands must see the change, also where the editor has only put it in a buffer.
            if is_accepted && self.saved_text(path) != before {
                return Ok(());
            }
        }
        self.disk.write(path, content)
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
