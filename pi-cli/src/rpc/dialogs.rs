//! The extension-UI sub-protocol: the client shows the dialogs and notices.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pi::BoxFuture;
use pi::ui::{Answer, Dialog, Frontend, Mode, Placement, Update};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::records::Records;

pub struct RemoteUi {
    records: Arc<Records>,
    next_id: AtomicU64,
    /// The open dialogs by id, or `None` once no answer can come.
    open: Mutex<Option<HashMap<String, oneshot::Sender<Answer>>>>,
}

impl RemoteUi {
    pub fn new(records: Arc<Records>) -> Self {
        Self {
            records,
            next_id: AtomicU64::new(1),
            open: Mutex::new(Some(HashMap::new())),
        }
    }

    /// An answer that comes after its dialog was withdrawn is dropped.
    pub fn answer(&self, response: &Value) {
        let waiting = self
            .open
            .lock()
            .as_mut()
            .and_then(|open| open.remove(response["id"].as_str()?));
        let answer = response["value"]
            .as_str()
            .map(Answer::from)
            .or(response["confirmed"].as_bool().map(Answer::from));
        if let Some((waiting, answer)) = waiting
            .zip(answer)
            .filter(|_| response["cancelled"] != true)
        {
            let _ = waiting.send(answer);
        }
    }

    /// Gives "no answer" to every dialog from now on.
    pub fn close(&self) {
        *self.open.lock() = None;
    }

    fn new_id(&self) -> String {
        format!("ui-{}", self.next_id.fetch_add(1, Ordering::Relaxed))
    }

    fn request(&self, id: &str, fields: &Value) {
        let mut record = json!({ "type": "extension_ui_request", "id": id });
        for (key, value) in fields
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            record[key] = value.clone();
        }
        self.records.write(&record);
    }
}

impl Frontend for RemoteUi {
    fn mode(&self) -> Mode {
        Mode::Rpc
    }

    fn has_ui(&self) -> bool {
        true
    }

    fn ask(&self, dialog: Dialog, timeout: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        Box::pin(async move {
            let (id, (sender, answer)) = (self.new_id(), oneshot::channel());
            {
                let mut open = self.open.lock();
                open.as_mut()?.retain(|_, waiting| !waiting.is_closed());
                open.as_mut()?.insert(id.clone(), sender);
            }
            let mut fields = json!(dialog);
            fields["timeout"] = timeout.map(|timeout| timeout.as_millis() as u64).into();
            self.request(&id, &fields);
            answer.await.ok()
        })
    }

    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        self.records.output.backlog()
    }

    fn show(&self, update: Update) {
        let fields = match update {
            Update::Notice { level, message } => {
                json!({ "method": "notify", "message": message, "notifyType": level })
            }
            Update::Status { key, text } => {
                json!({ "method": "setStatus", "statusKey": key, "statusText": text })
            }
            Update::Widget {
                key,
                placement,
                lines,
            } => {
                let is_below = matches!(placement, Placement::BelowEditor | Placement::Footer);
                let placement = if is_below {
                    "belowEditor"
                } else {
                    "aboveEditor"
                };
                json!({ "method": "setWidget", "widgetKey": key, "widgetLines": lines, "widgetPlacement": placement })
            }
            Update::Title(title) => json!({ "method": "setTitle", "title": title }),
            Update::EditorText(text) => json!({ "method": "set_editor_text", "text": text }),
            _ => return,
        };
        self.request(&self.new_id(), &fields);
    }
}
