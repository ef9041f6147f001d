//! One history with its model, active tools, queues and cancellation: the user's, or a child's.

mod activity;
mod history;
mod queues;
mod selection;
mod tools;

use std::sync::Arc;

use anyhow::{Result, bail};
use parking_lot::Mutex;

pub use self::activity::Activity;
pub use self::history::{History, Saved};
pub use self::queues::Queues;
pub use self::selection::{Selection, Selector};
pub use self::tools::{ActiveTools, undeclared_tool};
use super::child::Parent;
use super::dispatch::Dispatch;
use super::sanitize::SanitizedCache;
use super::scope::{Scope, WorkId};
use super::{AgentError, AgentEvent, Context, Extension, HOST, Services};
use crate::data::session::Session;
use crate::engine::events::RunOutcome;
use crate::engine::registry::InstalledTool;

/// What `before_agent_start` did to the system prompt. An addition still lets the list of tools
/// follow changes.
#[derive(Default)]
pub enum PromptChange {
    #[default]
    None,
    Append(String),
    Replace(String),
}

pub struct Conversation {
    pub services: Arc<Services>,
    pub session: Session,
    /// `None` for the user's conversation.
    pub parent: Option<Parent>,
    pub activity: Activity,
    pub selection: Mutex<Selection>,
    pub tools: Mutex<ActiveTools>,
    pub prompt_change: Mutex<PromptChange>,
    pub sanitized: Mutex<SanitizedCache>,
}

impl Conversation {
    /// The user's conversation.
    pub fn new(services: Arc<Services>, session: Session) -> Result<Arc<Self>> {
        let conversation = Self::with_parent(services, session, None);
        for tool in conversation.active_tools() {
            tool.tool().check()?;
        }
        Ok(conversation)
    }

    pub fn with_parent(
        services: Arc<Services>,
        session: Session,
        parent: Option<Parent>,
    ) -> Arc<Self> {
        let lifetime = match &parent {
            Some(parent) => &parent.cancellation,
            None => &services.lifetime,
        };
        Arc::new(Self {
            activity: Activity::new(lifetime),
            services,
            session,
            parent,
            selection: Mutex::default(),
            tools: Mutex::default(),
            prompt_change: Mutex::default(),
            sanitized: Mutex::default(),
        })
    }

    /// The user's conversation, which is this one or an ancestor.
    pub fn root(self: &Arc<Self>) -> &Arc<Self> {
        match &self.parent {
            Some(parent) => parent.conversation.root(),
            None => self,
        }
    }

    pub fn context(self: &Arc<Self>, extension: &'static Extension) -> Context {
        Context {
            conversation: self.clone(),
            extension,
        }
    }

    pub fn dispatch(self: &Arc<Self>) -> Dispatch<'_> {
        Dispatch::new(self)
    }

    pub fn history(self: &Arc<Self>) -> History<'_> {
        History::new(self)
    }

    pub fn selector(self: &Arc<Self>) -> Selector<'_> {
        Selector::new(self)
    }

    pub fn active_tools(&self) -> Vec<Arc<InstalledTool>> {
        self.tools.lock().current(self)
    }

    pub fn system_prompt(&self) -> String {
        let addition = match &*self.prompt_change.lock() {
            PromptChange::None => String::new(),
            PromptChange::Append(addition) => addition.clone(),
            PromptChange::Replace(prompt) => return prompt.clone(),
        };
        let tools = self.active_tools();
        let notes: Vec<_> = tools.iter().map(|tool| tool.notes()).collect();
        let mut prompt = self
            .services
            .resources
            .read()
            .system_prompt(&notes, &self.services.environment().cwd);
        if let Some(parent) = &self.parent
            && !parent.instructions.is_empty()
        {
            prompt = format!("{prompt}\n\n{}", parent.instructions);
        }
        prompt + &addition
    }

    /// Tells the front end, or for a child whoever started it.
    pub fn publish(&self, event: &AgentEvent) {
        match &self.parent {
            Some(parent) => parent.hear(event),
            None => {
                for listener in &self.services.program.listeners {
                    listener(event);
                }
            }
        }
    }

    pub fn publish_queues(&self) {
        let queued = self.activity.with_queues(|queues| queues.users_messages());
        self.publish(&AgentEvent::QueueUpdate(&queued));
    }

    /// Reports a failure in an extension. `during` names the event or the command.
    pub fn report(&self, extension: &Extension, during: &str, error: &anyhow::Error) {
        let mut error = format!("{error:#}");
        self.services.secrets.mask_string(&mut error);
        let extension = extension.name();
        tracing::warn!(extension, during, error, "an extension failed");
        self.publish(&AgentEvent::ExtensionError {
            extension,
            during,
            error: &error,
        });
    }

    /// Waits while the front end's reader is behind, so that output does not pile up.
    pub async fn wait_for_reader(&self) {
        if let Some(catching_up) = self.services.program.frontend.backlog() {
            catching_up.await;
        }
    }

    /// Waits until the agent is idle, and gives the text of the last reply. The text is empty if no
    /// more runs have finished than `runs_before`.
    pub async fn answer(&self, runs_before: u64) -> Result<String> {
        let outcome = self.activity.idle().await;
        if self.activity.runs_finished() == runs_before {
            return Ok(String::new());
        }
        match outcome {
            RunOutcome::Completed => {}
            RunOutcome::Aborted => bail!(AgentError::Aborted),
            RunOutcome::Failed(cause) => bail!(cause),
        }
        let messages = self.session.messages();
        let reply = messages
            .iter()
            .rev()
            .find_map(|message| message.as_assistant());
        Ok(reply.map(|reply| reply.text()).unwrap_or_default())
    }

    pub fn work_id(&self) -> WorkId {
        WorkId::of(self)
    }

    /// The scope of this conversation's runs and compactions.
    pub fn work_scope(&self) -> Scope {
        match &self.parent {
            Some(parent) => parent.scope.within(self.work_id()),
            None => Scope::default().within(self.work_id()),
        }
    }

    /// Retires the services of the user's conversation, and with them all children.
    pub fn retire(&self) {
        // The services' table still holds each tool, so no extension's destructor runs here.
        *self.tools.lock() = ActiveTools::default();
        if let Err(error) = self.services.retire() {
            self.report(&HOST, "session_shutdown", &error);
        }
    }
}
