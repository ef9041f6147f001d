//! Adding to a conversation's session, with the events and the masking that go with that.

use std::mem::discriminant;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Conversation;
use crate::data::message::Message;
use crate::data::session::{Entry, EntryData};
use crate::engine::AgentEvent;
use crate::engine::events::{Event, MessageEnd, MessageStart};
use crate::engine::sanitize::Sanitizer;
use crate::engine::ui::Mode;

/// A message that is in the session.
#[derive(Clone)]
pub struct Saved {
    pub entry_id: String,
    pub message: Arc<Message>,
}

#[derive(Clone, Copy)]
pub struct History<'a> {
    conversation: &'a Arc<Conversation>,
}

impl<'a> History<'a> {
    pub(super) fn new(conversation: &'a Arc<Conversation>) -> Self {
        Self { conversation }
    }

    fn sanitizer(self) -> Sanitizer<'a> {
        Sanitizer::new(&self.conversation.services)
    }

    /// Announces and saves a message that is whole.
    pub async fn commit(self, mut message: Arc<Message>) -> Result<Saved> {
        // A tool's result has been sanitised by its batch.
        if message.as_tool_result().is_none() {
            let services = &self.conversation.services;
            let text = message.text();
            self.sanitizer().refresh_secrets(&text);
            if matches!(*message, Message::User(_)) && services.secrets.mask(&text) != text {
                services.warn(
                    "a secret in your message was masked; the model sees only its name".into(),
                );
            }
            message = self.sanitizer().message(message).await;
        }
        self.start_message(&message).await;
        self.end_message(message).await
    }

    /// Adds a message that asks for no reply: now, or after the turn that is under way.
    pub async fn add_message(self, message: Message) -> Result<()> {
        if let Some(message) = self.conversation.activity.hold_if_busy(Arc::new(message)) {
            self.commit(message).await?;
        }
        Ok(())
    }

    pub async fn start_message(self, message: &Arc<Message>) {
        self.conversation
            .dispatch()
            .emit(|| MessageStart {
                message: message.clone(),
            })
            .await;
        self.conversation
            .publish(&AgentEvent::MessageStart { message });
    }

    /// Saves a message that has been started. Front ends hear of its end only when it is saved.
    pub async fn end_message(self, mut message: Arc<Message>) -> Result<Saved> {
        let dispatch = self.conversation.dispatch();
        if dispatch.has_handlers::<MessageEnd>() {
            let mut event = MessageEnd {
                message: message.clone(),
            };
            let keep_role = |event: &mut MessageEnd| {
                if discriminant(&*event.message) != discriminant(&*message) {
                    event.message = message.clone();
                    bail!("a handler may not change a message's role");
                }
                message = event.message.clone();
                Ok(())
            };
            dispatch.run_checked(&mut event, keep_role).await?;
            message = self.sanitizer().message(message).await;
        }
        let entry_id = self.save(message.clone().into())?.id.clone();
        self.conversation
            .publish(&AgentEvent::MessageEnd { message: &message });
        Ok(Saved { entry_id, message })
    }

    /// Appends an entry that is not part of a turn, tells the front ends, and returns its id.
    pub fn append(self, data: EntryData) -> Result<String> {
        let entry = self.save(data)?;
        self.conversation
            .publish(&AgentEvent::EntryAppended { entry: &entry });
        Ok(entry.id.clone())
    }

    /// Appends an entry without an event. What a child has spent on it counts for its parent too.
    pub fn save(self, mut data: EntryData) -> Result<Arc<Entry>> {
        self.sanitizer().mask_entry(&mut data);
        let entry = self.conversation.session.append(data)?;
        if let Some(parent) = &self.conversation.parent
            && let Some(usage) = entry.usage()
            && usage.total_tokens > 0
            && !self.conversation.services.is_retired()
        {
            let model = self.conversation.selector().model()?;
            parent.conversation.history().append(EntryData::Usage {
                kind: parent.extension.name().into(),
                provider: model.provider.clone(),
                model: model.id.clone(),
                usage,
            })?;
        }
        Ok(entry)
    }

    /// Runs the handlers of `event`, and appends the entries that they leave in its field `drafts`.
    pub async fn append_from_handlers<E: Event<Outcome = ()>>(
        self,
        event: &mut E,
        drafts: fn(&mut E) -> &mut Vec<EntryData>,
    ) -> Result<()> {
        let check = |event: &mut E| self.check_drafts(drafts(event));
        self.conversation
            .dispatch()
            .run_checked(event, check)
            .await?;
        for draft in std::mem::take(drafts(event)) {
            self.append(draft)?;
        }
        Ok(())
    }

    /// Takes out the entries that a handler may not add, and fails if there were any.
    fn check_drafts(self, drafts: &mut Vec<EntryData>) -> Result<()> {
        let exists = |id: &str| self.conversation.session.entry(id).is_some();
        let count = drafts.len();
        drafts.retain(|draft| match draft {
            EntryData::Custom { .. } | EntryData::CustomMessage(_) => true,
            EntryData::ContextEdit { target_id, .. } => exists(target_id),
            EntryData::Compaction(compaction) => {
                let first_kept = &compaction.first_kept_entry_id;
                first_kept.is_empty() || exists(first_kept)
            }
            _ => false,
        });
        ensure!(
            drafts.len() == count,
            "only custom entries and messages, and edits and compactions that name an existing \
             entry, may be added"
        );
        Ok(())
    }

    /// Whether the model can be asked now. Providers refuse a history that ends with its own words.
    pub fn awaits_reply(self) -> bool {
        let messages = self.conversation.session.messages();
        messages
            .last()
            .is_some_and(|last| last.as_assistant().is_none())
    }

    /// Tells the user of trouble with the session's file. Where the agent may now wait for hours,
    /// it also syncs the file.
    pub async fn flush(self) {
        let Conversation {
            services,
            session,
            parent,
            ..
        } = &**self.conversation;
        let is_interactive = matches!(
            services.program.frontend.mode(),
            Mode::Tui | Mode::Rpc | Mode::Acp
        );
        if is_interactive
            && parent.is_none()
            && let Err(error) = session.sync().await
        {
            services.warn(format!("{error:#}"));
        }
        for warning in session.take_warnings() {
            services.warn(warning);
        }
    }
}
