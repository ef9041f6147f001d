//! Dialogs and notices in the editor.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SessionUpdate, ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};
use pi::BoxFuture;
use pi::ui::{Answer, Dialog, Frontend, Grant, Level, Mode, Permission, Update};

use super::calls::Calls;
use super::editor::{Editor, fenced};
use crate::frontends::form;

pub struct EditorUi {
    pub editor: Arc<Editor>,
    pub calls: Arc<Calls>,
}

impl EditorUi {
    /// Every editor can ask for a permission, so that also serves for lists. Returns the chosen place.
    async fn choose(&self, permission: Permission) -> Option<usize> {
        let session_id = self.editor.session_id()?;
        let mut options = Vec::new();
        for (index, (label, grant)) in permission.choices.iter().enumerate() {
            let kind = match grant {
                Grant::Once => PermissionOptionKind::AllowOnce,
                Grant::Always => PermissionOptionKind::AllowAlways,
                _ => PermissionOptionKind::RejectOnce,
            };
            options.push(PermissionOption::new(index.to_string(), label, kind));
        }
        let running = permission.call_id.filter(|id| self.calls.is_running(id));
        let mut subject = Subject::show(running, &permission.question, &self.editor);
        let fields = ToolCallUpdateFields::new().content(vec![fenced(&permission.question).into()]);
        let request = RequestPermissionRequest::new(
            session_id,
            ToolCallUpdate::new(subject.id.clone(), fields),
            options,
        );
        let response = self
            .editor
            .connection
            .send_request(request)
            .block_task()
            .await
            .ok()?;
        let RequestPermissionOutcome::Selected(selected) = response.outcome else {
            return None;
        };
        subject.is_answered = true;
        selected.option_id.0.parse().ok()
    }

    async fn elicit(&self, dialog: &Dialog) -> Option<Answer> {
        let mut params = form::request(dialog)?;
        params["sessionId"] = self.editor.session_id()?.to_string().into();
        let request = UntypedMessage::new("elicitation/create", params).ok()?;
        form::answer(
            &self
                .editor
                .connection
                .send_request(request)
                .block_task()
                .await
                .ok()?,
        )
    }
}

/// The call that a question is about. A question without one gets a call of its own, until it is over.
struct Subject<'a> {
    id: String,
    is_own: bool,
    is_answered: bool,
    editor: &'a Editor,
}

impl<'a> Subject<'a> {
    fn show(call_id: Option<String>, question: &str, editor: &'a Editor) -> Self {
        let is_own = call_id.is_none();
        let id = call_id.unwrap_or_else(|| format!("question-{}", uuid::Uuid::new_v4()));
        if is_own {
            editor.update(SessionUpdate::ToolCall(ToolCall::new(
                id.clone(),
                question.lines().next().unwrap_or_default(),
            )));
        }
        Self {
            id,
            is_own,
            is_answered: false,
            editor,
        }
    }
}

impl Drop for Subject<'_> {
    fn drop(&mut self) {
        let status = match (self.is_own, self.is_answered) {
            (false, _) => ToolCallStatus::InProgress,
            (true, true) => ToolCallStatus::Completed,
            (true, false) => ToolCallStatus::Failed,
        };
        let update =
            ToolCallUpdate::new(self.id.clone(), ToolCallUpdateFields::new().status(status));
        self.editor.update(SessionUpdate::ToolCallUpdate(update));
    }
}

impl Frontend for EditorUi {
    fn mode(&self) -> Mode {
        Mode::Acp
    }

    fn has_ui(&self) -> bool {
        true
    }

    fn ask(&self, dialog: Dialog, _: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        let elicitation = self.editor.capabilities.elicitation.as_ref();
        let has_forms = elicitation.is_some_and(|elicitation| elicitation.form.is_some());
        Box::pin(async move {
            match &dialog {
                Dialog::Confirm { title, message } => {
                    let question = Permission::new(format!("{title}\n{message}"), "No")
                        .choice("Yes", Grant::Once);
                    Some(Answer::Confirmed(self.choose(question).await? == 1))
                }
                _ if has_forms => self.elicit(&dialog).await,
                Dialog::Select { title, options, .. } => {
                    let mut question = Permission::new(title, "Cancel");
                    for option in options {
                        question = question.choice(option.replace('\t', " · "), Grant::Once);
                    }
                    Some(Answer::Chosen(self.choose(question).await?.checked_sub(1)?))
                }
                _ => {
                    self.editor
                        .say(&format!("This editor cannot ask: {}", dialog.title()));
                    None
                }
            }
        })
    }

    fn ask_permission(
        &self,
        permission: Permission,
        _: Option<Duration>,
    ) -> BoxFuture<'_, Option<Answer>> {
        Box::pin(async { self.choose(permission).await.map(Answer::Chosen) })
    }

    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        self.editor.output.backlog()
    }

    fn show(&self, update: Update) {
        if let Update::Notice { level, message } = update {
            let prefix = match level {
                Level::Info => "",
                Level::Warning => "Warning: ",
                Level::Error => "Error: ",
            };
            self.editor.say(&format!("{prefix}{message}"));
        }
    }
}
