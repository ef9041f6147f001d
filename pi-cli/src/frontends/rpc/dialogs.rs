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

    /// Passes the client's response to its dialog. It is dropped if that dialog has been withdrawn.
    pub fn answer(&self, response: &Value) {
        let Some(dialog) = self.remove_dialog(&response["id"]) else {
            return;
        };
        // A dialog whose sender is dropped gets "no answer".
        if response["cancelled"] == true {
            return;
        }
        if let Some(value) = response["value"].as_str() {
            let _ = dialog.send(Answer::from(value));
        } else if let Some(is_confirmed) = response["confirmed"].as_bool() {
            let _ = dialog.send(Answer::from(is_confirmed));
        }
    }

    /// Returns the receiver of the dialog's answer, or `None` if no answer can come any more.
    fn add_dialog(&self, id: &str) -> Option<oneshot::Receiver<Answer>> {
        let mut open = self.open.lock();
        let open = open.as_mut()?;
        // Dialogs that have timed out or were aborted are forgotten here.
        open.retain(|_, sender| !sender.is_closed());
        let (sender, receiver) = oneshot::channel();
        open.insert(id.into(), sender);
        Some(receiver)
    }

    fn remove_dialog(&self, id: &Value) -> Option<oneshot::Sender<Answer>> {
        self.open.lock().as_mut()?.remove(id.as_str()?)
    }

    /// Gives "no answer" to every dialog from now on.
    pub fn close(&self) {
        *self.open.lock() = None;
    }

    fn new_id(&self) -> String {
        format!("ui-{}", self.next_id.fetch_add(1, Ordering::Relaxed))
    }

    /// Sends a request with those of the `fields` that are not null.
    fn request(&self, id: &str, fields: &Value) {
        let mut record = json!({ "type": "extension_ui_request", "id": id });
        if let Value::Object(fields) = fields {
            for (key, value) in fields {
                if !value.is_null() {
                    record[key] = value.clone();
                }
            }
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
            let id = self.new_id();
            let answer = self.add_dialog(&id)?;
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
                let placement = match placement {
                    Placement::BelowEditor | Placement::Footer => "belowEditor",
                    _ => "aboveEditor",
                };
                json!({
                    "method": "setWidget",
                    "widgetKey": key,
                    "widgetLines": lines,
                    "widgetPlacement": placement,
                })
            }
            Update::Title(title) => json!({ "method": "setTitle", "title": title }),
            Update::EditorText(text) => json!({ "method": "set_editor_text", "text": text }),
            _ => return,
        };
        self.request(&self.new_id(), &fields);
    }
}
