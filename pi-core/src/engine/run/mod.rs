//! The agent loop. A run goes from a prompt, through turns, retries and queued messages, until the
//! conversation has settled. The user's conversation and each child's use this one loop.

mod recovery;
mod refusal;
mod turn;

use std::sync::Arc;

use anyhow::Result;

use self::recovery::Recovery;
use super::conversation::{PromptChange, Queues};
use super::{AgentEvent, Conversation, Task, Tuning};
use crate::data::message::{Message, ToolResultMessage};
use crate::engine::events::{
    AgentBeforeSettle, AgentEnd, AgentSettled, AgentStart, BeforeAgentStart, RunOutcome,
};
use crate::models::ErrorKind;
use crate::plain::catch_panic_async;

/// Starts a run in a task of its own. The caller has taken the conversation through
/// `Activity::offer` or `Activity::finish`.
pub fn start(conversation: &Arc<Conversation>, prompt: Arc<Message>) {
    let executor = &conversation.services.program.executor;
    let scope = conversation.work_scope();
    let conversation = conversation.clone();
    executor.spawn(scope.run(async move {
        // A panic in a listener must not leave the agent busy for ever.
        let result = catch_panic_async(Run::new(&conversation).run(prompt)).await;
        let outcome = outcome_of(&conversation, result);
        *conversation.prompt_change.lock() = PromptChange::None;
        let _ = catch_panic_async(settle(&conversation, &outcome)).await;
        finish(&conversation);
    }));
}

/// Does `work`, a compaction or a move in the tree, once the conversation is idle, and keeps runs
/// from starting meanwhile. It is a task of its own, so that it gives the conversation back even if
/// its caller is dropped.
pub fn maintain<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
    conversation: &Arc<Conversation>,
    work: impl FnOnce(Arc<Conversation>) -> F + Send + 'static,
) -> Task<T> {
    let program = &conversation.services.program;
    if let Err(error) = program.steps.ensure_not_aborted() {
        return Task::new(program.executor.spawn(async { Err(error) }));
    }
    conversation.activity.book_maintenance();
    let maintaining = {
        let conversation = conversation.clone();
        async move {
            conversation.activity.begin_maintenance().await?;
            let result = catch_panic_async(work(conversation.clone())).await;
            save_held_messages(&conversation, &RunOutcome::Completed).await;
            conversation.history().flush().await;
            finish(&conversation);
            result
        }
    };
    let handle = program
        .executor
        .spawn(conversation.work_scope().run(maintaining));
    Task::after(conversation.work_id(), handle)
}

fn outcome_of(conversation: &Conversation, result: Result<RunOutcome>) -> RunOutcome {
    if conversation.activity.is_aborted() {
        return RunOutcome::Aborted;
    }
    result.unwrap_or_else(|error| RunOutcome::Failed(format!("{error:#}")))
}

async fn settle(conversation: &Arc<Conversation>, outcome: &RunOutcome) -> Result<()> {
    save_held_messages(conversation, outcome).await;
    let aborted = *outcome == RunOutcome::Aborted;
    conversation
        .dispatch()
        .emit(|| AgentSettled { aborted })
        .await;
    conversation.history().flush().await;
    let error_message = outcome.failure();
    conversation.publish(&AgentEvent::AgentSettled {
        aborted,
        error_message,
    });
    Ok(())
}

/// Saves the messages that were held back for the end of a turn, until no more come.
async fn save_held_messages(conversation: &Arc<Conversation>, outcome: &RunOutcome) {
    while !conversation.activity.try_settle(outcome) {
        for message in conversation.activity.with_queues(Queues::take_after_turn) {
            if let Err(error) = conversation.history().commit(message).await {
                conversation.services.warn(format!("{error:#}"));
            }
        }
    }
}

/// Gives the conversation back, or starts the run that a late message is waiting for.
fn finish(conversation: &Arc<Conversation>) {
    if let Some(prompt) = conversation.activity.finish() {
        start(conversation, prompt);
        conversation.publish_queues();
    }
}

/// What a run keeps from turn to turn.
struct Run<'a> {
    conversation: &'a Arc<Conversation>,
    /// The messages that the next turn starts with.
    pending: Vec<Arc<Message>>,
    /// The messages added since `agent_start`.
    added: Vec<Arc<Message>>,
    recovery: Recovery<'a>,
    turn_count: usize,
    /// A compaction by threshold that failed is not tried again in this run.
    compaction_has_failed: bool,
    has_searched_for_secrets: bool,
    /// Why the request failed that is about to be sent again.
    last_failure: Option<String>,
}

/// A request that failed.
struct Failure {
    kind: ErrorKind,
    cause: String,
    /// The entry of the reply that records it.
    entry_id: String,
}

/// How a series of turns ended.
struct Ending {
    outcome: RunOutcome,
    failure: Option<Failure>,
}

impl From<RunOutcome> for Ending {
    fn from(outcome: RunOutcome) -> Self {
        Self {
            outcome,
            failure: None,
        }
    }
}

impl<'a> Run<'a> {
    fn new(conversation: &'a Arc<Conversation>) -> Self {
        Self {
            conversation,
            pending: Vec::new(),
            added: Vec::new(),
            recovery: Recovery::new(conversation),
            turn_count: 0,
            compaction_has_failed: false,
            has_searched_for_secrets: false,
            last_failure: None,
        }
    }

    async fn run(mut self, prompt: Arc<Message>) -> Result<RunOutcome> {
        let conversation = self.conversation;
        self.prepare(prompt).await?;
        loop {
            conversation.dispatch().emit(|| AgentStart {}).await;
            conversation.publish(&AgentEvent::AgentStart);
            let ending = match self.take_turns().await {
                Ok(ending) => ending,
                Err(error) => outcome_of(conversation, Err(error)).into(),
            };

            let will_retry = ending
                .failure
                .as_ref()
                .is_some_and(|failure| self.recovery.will_retry(failure));
            let messages = std::mem::take(&mut self.added);
            conversation
                .dispatch()
                .emit(|| AgentEnd {
                    messages: messages.clone(),
                })
                .await;
            conversation.publish(&AgentEvent::AgentEnd {
                messages: &messages,
                will_retry,
            });

            if let Some(failure) = ending.failure
                && self.recovery.recover(&failure).await?
            {
                self.last_failure = Some(failure.cause);
                continue;
            }
            self.recovery.give_up(&ending.outcome);
            if conversation.activity.is_aborted() || !self.should_continue(&ending.outcome).await? {
                return Ok(ending.outcome);
            }
        }
    }

    /// Runs `before_agent_start`, and gathers the messages that the first turn starts with.
    async fn prepare(&mut self, prompt: Arc<Message>) -> Result<()> {
        let conversation = self.conversation;
        self.answer_lost_calls()?;
        let mut from_handlers = Vec::new();
        if conversation.dispatch().has_handlers::<BeforeAgentStart>() {
            let base = conversation.system_prompt();
            let mut event = BeforeAgentStart {
                prompt: prompt.clone(),
                system_prompt: base.clone(),
                messages: Vec::new(),
            };
            conversation.dispatch().run(&mut event).await?;
            *conversation.prompt_change.lock() = match event.system_prompt.strip_prefix(&base) {
                Some(addition) => PromptChange::Append(addition.into()),
                None => PromptChange::Replace(event.system_prompt),
            };
            from_handlers = event.messages;
        }
        conversation.selector().record()?;

        self.pending.push(prompt);
        self.pending.extend(
            conversation
                .activity
                .with_queues(Queues::take_for_next_prompt),
        );
        for message in from_handlers {
            self.pending.push(Arc::new(Message::Custom(message)));
        }
        self.take_queued(Queues::take_steering);
        Ok(())
    }

    /// Gives a result to each call that was running when the process last died.
    fn answer_lost_calls(&self) -> Result<()> {
        let session = &self.conversation.session;
        let messages = session.messages();
        let mut answered = Vec::new();
        for message in messages.iter().rev() {
            match &**message {
                Message::ToolResult(result) => answered.push(&result.tool_call_id),
                Message::Assistant(reply) if !reply.failed() => {
                    for call in reply
                        .tool_uses()
                        .filter(|call| !answered.contains(&&call.id))
                    {
                        let result = Message::ToolResult(ToolResultMessage::lost(call));
                        session.append(Arc::new(result).into())?;
                    }
                    break;
                }
                _ => break,
            }
        }
        Ok(())
    }

    /// Adds the messages that `take` gets from the queues to those that the next turn starts with.
    fn take_queued(&mut self, take: fn(&mut Queues, Tuning) -> Vec<Arc<Message>>) {
        let conversation = self.conversation;
        let tuning = conversation.services.tuning();
        let due = conversation
            .activity
            .with_queues(|queues| take(queues, tuning));
        if !due.is_empty() {
            conversation.publish_queues();
        }
        self.pending.extend(due);
    }

    /// Runs `agent_before_settle` unless queued messages go first, and says whether more turns
    /// follow.
    async fn should_continue(&mut self, outcome: &RunOutcome) -> Result<bool> {
        let conversation = self.conversation;
        let is_completed = *outcome == RunOutcome::Completed;
        let has_more = is_completed
            && conversation
                .activity
                .with_queues(|queues| queues.has_pending());
        let mut is_resumed = false;
        if !has_more && conversation.dispatch().has_handlers::<AgentBeforeSettle>() {
            let history = conversation.history();
            let mut event = AgentBeforeSettle {
                outcome: outcome.clone(),
                entries: Vec::new(),
                resume: false,
            };
            history
                .append_from_handlers(&mut event, |event| &mut event.entries)
                .await?;
            is_resumed = event.resume && history.awaits_reply();
        }
        if !is_completed || conversation.activity.is_aborted() {
            return Ok(false);
        }
        self.take_queued(Queues::take_steering_or_follow_ups);
        Ok(is_resumed || !self.pending.is_empty())
    }
}
