//! Child conversations, such as sub-agents.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;

use super::batch::{MAX_DEPTH, Origin};
use super::scope::Scope;
use super::{AgentEvent, Context, Conversation, Extension, Inbox, Listener, Prompt, Selection};
use crate::data::model::{Model, ThinkingLevel};
use crate::data::session::{Header, Session};
use crate::engine::events::InputSource;

/// How a [`Child`] starts. By default it has its parent's model, thinking level and active tools.
#[derive(Default)]
#[must_use]
pub struct ChildOptions {
    instructions: String,
    tools: Option<Vec<String>>,
    model: Option<Arc<Model>>,
    thinking: Option<ThinkingLevel>,
    max_turns: Option<usize>,
    listeners: Vec<Listener>,
}

impl ChildOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a text to the end of its system prompt.
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.instructions = text.into();
        self
    }

    /// Gives it only these tools. Each must be on in the parent, and not be `parent_only`.
    pub fn tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tools = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Gives it another model.
    pub fn model(mut self, model: Arc<Model>) -> Self {
        self.model = Some(model);
        self
    }

    /// Gives it another thinking level.
    pub fn thinking(mut self, level: ThinkingLevel) -> Self {
        self.thinking = Some(level);
        self
    }

    /// Has a run fail if it has not finished after this many turns.
    pub fn max_turns(mut self, limit: usize) -> Self {
        self.max_turns = Some(limit);
        self
    }

    /// Adds a function that is called with each of its events. It must not block.
    pub fn on_event(mut self, listener: impl Fn(&AgentEvent) + Send + Sync + 'static) -> Self {
        self.listeners.push(Box::new(listener));
        self
    }
}

/// What a child knows of whoever started it.
pub struct Parent {
    pub conversation: Arc<Conversation>,
    pub extension: &'static Extension,
    /// Where the child's calls stand among the parent's.
    pub origin: Origin,
    pub scope: Scope,
    /// Ends the child for good.
    pub cancellation: CancellationToken,
    pub instructions: String,
    pub max_turns: Option<usize>,
    listeners: Vec<Listener>,
}

impl Parent {
    /// Takes one of the child's events. Front ends follow one stream of messages, so they hear only
    /// of the child's calls and of extensions' failures.
    pub fn hear(&self, event: &AgentEvent) {
        for listener in &self.listeners {
            listener(event);
        }
        let is_for_front_end = matches!(
            event,
            AgentEvent::ToolExecutionStart { .. }
                | AgentEvent::ToolExecutionUpdate { .. }
                | AgentEvent::ToolExecutionEnd { .. }
                | AgentEvent::ExtensionError { .. }
        );
        if is_for_front_end {
            self.conversation.publish(event);
        }
    }
}

/// A conversation of its own within the session, from [`Context::start_child`].
///
/// It runs in the same loop as the user's: it is retried and compacted, and every handler and gate
/// sees it. Its tokens count toward its parent's cost, and it is saved beside its parent's session.
/// It ends when it is dropped or its parent is aborted.
///
/// ```
/// # use pi::prelude::*;
/// # async fn example(ctx: Context) -> Result<()> {
/// let options = pi::ChildOptions::new().tools(["read"]).instructions("Answer in one line.");
/// let child = ctx.start_child(options)?;
/// let answer = child.prompt("Which licence does this project have?").await?;
/// # Ok(()) }
/// ```
pub struct Child {
    context: Context,
}

impl Child {
    pub(super) fn start(starter: &Context, origin: Origin, options: ChildOptions) -> Result<Self> {
        let parent = starter.live()?;
        parent.services.program.steps.ensure_not_aborted()?;
        ensure!(
            origin.depth <= MAX_DEPTH,
            "children are nested more than {MAX_DEPTH} levels deep"
        );
        let tools = tools_for_child(parent, options.tools)?;
        let selection = Selection {
            model: match options.model {
                Some(model) => Some(model),
                None => Some(parent.selector().model()?),
            },
            wanted_thinking: options
                .thinking
                .unwrap_or(parent.selector().current().wanted_thinking),
            ..Selection::default()
        };
        let link = Parent {
            conversation: parent.clone(),
            extension: starter.extension,
            cancellation: origin.cancel.child_token(),
            origin,
            scope: Scope::current(),
            instructions: options.instructions,
            max_turns: options.max_turns,
            listeners: options.listeners,
        };
        let child =
            Conversation::with_parent(parent.services.clone(), new_session(parent)?, Some(link));
        child.tools.lock().set(&tools, &child)?;
        *child.selection.lock() = selection;
        Ok(Self {
            context: child.context(starter.extension),
        })
    }

    /// Sends a prompt, waits until the child has settled, and returns the text of its last reply. A
    /// run that fails or is aborted gives an error, and [`session`](Self::session) has what it had
    /// done.
    pub async fn prompt(&self, prompt: impl Into<Prompt>) -> Result<String> {
        let conversation = self.context.live()?;
        conversation.work_id().ensure_outside()?;
        let prompt = Prompt {
            source: InputSource::Extension,
            ..prompt.into()
        };
        let runs_before = conversation.activity.runs_finished();
        Inbox::new(conversation).submit(prompt).await?;
        conversation.answer(runs_before).await
    }

    /// A context in the child's conversation, with which to steer it or change its model and tools.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Its history.
    pub fn session(&self) -> &Session {
        &self.context.conversation.session
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let conversation = self.context.conversation.clone();
        conversation.activity.abort();
        if let Some(parent) = &conversation.parent {
            parent.cancellation.cancel();
        }
        if conversation.activity.is_idle() {
            conversation.session.close();
            return;
        }
        // A run that is under way still has to save how it ended.
        let executor = conversation.services.program.executor.clone();
        executor.spawn(async move {
            conversation.activity.close().await;
            conversation.session.close();
        });
    }
}

fn tools_for_child(parent: &Conversation, wanted: Option<Vec<String>>) -> Result<Vec<String>> {
    let mut allowed = Vec::new();
    for tool in parent.active_tools() {
        if !tool.is_parent_only() {
            allowed.push(tool.name().to_owned());
        }
    }
    let Some(wanted) = wanted else {
        return Ok(allowed);
    };
    for name in &wanted {
        ensure!(
            allowed.contains(name),
            "a child cannot have `{name}`: it can have {}",
            allowed.join(", ")
        );
    }
    Ok(wanted)
}

/// The children of `NAME.jsonl` are in the folder `NAME.children`, where `--continue` and the list
/// of sessions do not look.
fn new_session(parent: &Conversation) -> Result<Session> {
    let parent_file = parent.session.file();
    let header = Header::new(parent.services.config.cwd(), parent_file.as_deref());
    let file: Option<PathBuf> =
        parent_file.map(|file| header.file_in(&file.with_extension("children")));
    Session::create(header, file)
}
