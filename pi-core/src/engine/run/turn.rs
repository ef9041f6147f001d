//! Turns: one reply of the model, and the results of its calls.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::{Ending, Failure, Run};
use crate::data::message::{
    self, AssistantMessage, Content, Message, StopReason, SystemMessage, ToolDeclaration,
};
use crate::engine::AgentEvent;
use crate::engine::batch::{Answers, Batch};
use crate::engine::compaction::{Compactor, context_size};
use crate::engine::conversation::{Queues, Saved};
use crate::engine::events::{self, ContextWithSystem, RunOutcome, TurnEnd, TurnStart};
use crate::engine::exchange::Exchange;
use crate::engine::provider::{Route, RouteReason, route};
use crate::models::ErrorKind;

/// A model's reply that is in the session.
struct SavedReply {
    saved: Saved,
    /// What can be done about it, if it failed.
    failure: Option<ErrorKind>,
}

impl Run<'_> {
    /// Takes turns until the model has finished and nothing is queued, or until one fails.
    pub(super) async fn take_turns(&mut self) -> Result<Ending> {
        let conversation = self.conversation;
        for turn_index in 0.. {
            self.count_turn()?;
            conversation
                .dispatch()
                .emit(|| TurnStart { turn_index })
                .await;
            conversation.publish(&AgentEvent::TurnStart);
            self.commit_pending().await?;
            let mut route = self.route().await?;
            self.compact_if_needed().await?;
            if route.is_none() {
                // The user may have selected a virtual model during the compaction.
                route = self.route().await?;
            }
            let SavedReply { saved, failure } = self.get_reply(route).await?;
            let reply = saved
                .message
                .as_assistant()
                .context("the reply is no assistant message")?;
            let answers = self.answer_calls(reply).await?;
            let outcome = self.outcome_of_turn(reply);
            let is_resumed = self
                .end_turn(turn_index, &saved, &answers.results, &outcome)
                .await?;
            self.pending = conversation.activity.with_queues(Queues::take_after_turn);
            self.commit_pending().await?;

            if conversation.activity.is_aborted() {
                return Ok(RunOutcome::Aborted.into());
            }
            if outcome != RunOutcome::Completed {
                let cause = reply.error_message.clone().unwrap_or_default();
                let failure = failure.map(|kind| Failure {
                    kind,
                    cause,
                    entry_id: saved.entry_id,
                });
                return Ok(Ending { outcome, failure });
            }
            let model_has_finished = answers.results.is_empty() || answers.end_run;
            if model_has_finished {
                self.take_queued(Queues::take_steering_or_follow_ups);
            } else {
                self.take_queued(Queues::take_steering);
            }
            let has_more =
                !self.pending.is_empty() || (is_resumed && conversation.history().awaits_reply());
            if model_has_finished && !has_more {
                break;
            }
        }
        Ok(RunOutcome::Completed.into())
    }

    /// Nobody watches a child, so it may be given a limit.
    fn count_turn(&mut self) -> Result<()> {
        if let Some(parent) = &self.conversation.parent
            && let Some(limit) = parent.max_turns
        {
            ensure!(
                self.turn_count < limit,
                "it had not finished after {limit} turns"
            );
        }
        self.turn_count += 1;
        Ok(())
    }

    async fn commit_pending(&mut self) -> Result<()> {
        for message in std::mem::take(&mut self.pending) {
            let saved = self.conversation.history().commit(message).await?;
            self.added.push(saved.message);
        }
        Ok(())
    }

    async fn compact_if_needed(&mut self) -> Result<()> {
        let compactor = Compactor::new(self.conversation)?;
        if self.compaction_has_failed || !compactor.is_over_threshold() {
            return Ok(());
        }
        // A failure has been reported, and the request may still fit.
        self.compaction_has_failed = compactor.get_under_threshold().await.is_err();
        // A summary takes long, and the user may have written something meanwhile.
        self.take_queued(Queues::take_steering);
        self.commit_pending().await
    }

    /// Where the turn's request goes, if the model is a virtual one. That is decided before a
    /// compaction, which depends on the real model's window.
    async fn route(&mut self) -> Result<Option<Route>> {
        let conversation = self.conversation;
        let failure = self.last_failure.take();
        let wanted = self.selected()?;
        if !wanted.is_virtual() {
            return Ok(None);
        }

        let messages = conversation.session.messages();
        let mut unanswered = messages
            .iter()
            .rev()
            .take_while(|message| message.as_assistant().is_none());
        let reason = match failure {
            Some(cause) => RouteReason::Retry(cause),
            None if unanswered.any(|message| matches!(**message, Message::User(_))) => {
                RouteReason::Prompt
            }
            None => RouteReason::Continuation,
        };
        let route = route(conversation, &wanted, reason, &messages).await?;
        // The user may have selected another model while the router was deciding.
        if self.selected()?.model.full_id() == wanted.model.full_id() {
            conversation.selection.lock().route.clone_from(&route);
        }
        Ok(route)
    }

    fn selected(&self) -> Result<Route> {
        let selector = self.conversation.selector();
        Ok(Route::new(selector.model()?, selector.current().thinking()))
    }

    async fn get_reply(&mut self, route: Option<Route>) -> Result<SavedReply> {
        let conversation = self.conversation;
        let route = match route {
            Some(route) => route,
            None => self.selected()?,
        };
        let trial = self.recovery.trial();
        let messages = match &trial {
            Some(trial) => trial.messages(),
            None => conversation.session.messages(),
        };
        conversation.session.check_reads()?;

        let mut exchange = Exchange::new(conversation, route.model, messages);
        exchange.system_prompt = conversation.system_prompt();
        exchange.tools = conversation
            .active_tools()
            .iter()
            .map(|tool| ToolDeclaration::from(tool.tool().as_ref()))
            .collect();
        exchange.thinking = route.thinking;
        exchange.prompt_size = context_size(conversation);
        exchange.cache_key = Some(conversation.session.id());
        let prepared = self.run_context_handlers(&mut exchange).await;
        let reply = exchange.take_turn(prepared).await;

        let saved = conversation
            .history()
            .end_message(Arc::new(Message::Assistant(reply.message)))
            .await?;
        self.added.push(saved.message.clone());
        if saved
            .message
            .as_assistant()
            .is_some_and(|reply| !reply.failed())
        {
            self.recovery.succeed(trial)?;
        }
        Ok(SavedReply {
            saved,
            failure: reply.failure,
        })
    }

    /// Lets the handlers of `context` and `context_with_system` change this one request.
    async fn run_context_handlers(&self, exchange: &mut Exchange<'_>) -> Result<()> {
        let dispatch = self.conversation.dispatch();
        let mut event = events::Context {
            messages: std::mem::take(&mut exchange.messages),
        };
        dispatch.run(&mut event).await?;
        if !dispatch.has_handlers::<ContextWithSystem>() {
            exchange.messages = event.messages;
            return Ok(());
        }

        let system = SystemMessage {
            content: vec![Content::text(std::mem::take(&mut exchange.system_prompt))],
            tools_added: std::mem::take(&mut exchange.tools),
            timestamp: message::now(),
        };
        let mut event = ContextWithSystem {
            messages: event.messages,
        };
        event.messages.insert(0, Arc::new(Message::System(system)));
        dispatch.run_checked(&mut event, starts_with_system).await?;

        exchange.system_prompt = event.system_prompt();
        exchange.tools = event.tools();
        exchange.messages = event.other_messages();
        Ok(())
    }

    async fn answer_calls(&mut self, reply: &AssistantMessage) -> Result<Answers> {
        let calls: Vec<_> = reply.tool_uses().cloned().collect();
        if calls.is_empty() || reply.failed() {
            return Ok(Answers::default());
        }
        if !self.has_searched_for_secrets {
            self.has_searched_for_secrets = true;
            self.conversation.services.search_for_secrets();
        }
        let answers = Batch::answer_model(self.conversation, calls).await?;
        self.added
            .extend(answers.results.iter().map(|result| result.message.clone()));
        Ok(answers)
    }

    fn outcome_of_turn(&self, reply: &AssistantMessage) -> RunOutcome {
        if self.conversation.activity.is_aborted() {
            return RunOutcome::Aborted;
        }
        match reply.stop_reason {
            StopReason::Aborted => RunOutcome::Aborted,
            StopReason::Error => {
                RunOutcome::Failed(reply.error_message.clone().unwrap_or_default())
            }
            _ => RunOutcome::Completed,
        }
    }

    /// Runs `turn_end`, appends what its handlers add, and says whether one asks for another turn.
    async fn end_turn(
        &self,
        turn_index: usize,
        reply: &Saved,
        results: &[Saved],
        outcome: &RunOutcome,
    ) -> Result<bool> {
        let conversation = self.conversation;
        let tool_results: Vec<_> = results
            .iter()
            .map(|result| result.message.clone())
            .collect();
        let mut is_resumed = false;
        if conversation.dispatch().has_handlers::<TurnEnd>() {
            let history = conversation.history();
            let mut event = TurnEnd {
                turn_index,
                message: reply.message.clone(),
                message_entry_id: reply.entry_id.clone(),
                tool_results: tool_results.clone(),
                tool_result_entry_ids: results
                    .iter()
                    .map(|result| result.entry_id.clone())
                    .collect(),
                outcome: outcome.clone(),
                entries: Vec::new(),
                resume: false,
            };
            history
                .append_from_handlers(&mut event, |event| &mut event.entries)
                .await?;
            is_resumed = event.resume;
        }
        conversation.publish(&AgentEvent::TurnEnd {
            message: &reply.message,
            tool_results: &tool_results,
        });
        Ok(is_resumed)
    }
}

fn starts_with_system(event: &mut ContextWithSystem) -> Result<()> {
    let is_system = |message: &Arc<Message>| matches!(**message, Message::System(_));
    ensure!(
        event.messages.first().is_some_and(is_system),
        "the first message must stay a system message"
    );
    Ok(())
}
