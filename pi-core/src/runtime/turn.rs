//! Turns: one reply of the model and the results of its calls.

use std::mem::discriminant;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::run::{Ending, Run};
use super::{Exchange, Runtime};
use crate::agent::AgentEvent;
use crate::events::{
    self, ContextWithSystem, MessageEnd, MessageStart, RunOutcome, TurnEnd, TurnStart,
};
use crate::message::{self, Content, Message, StopReason, SystemMessage};
use crate::provider::ErrorKind;

/// A message that is in the session.
#[derive(Clone)]
pub struct Saved {
    pub entry_id: String,
    pub message: Arc<Message>,
}

impl Runtime {
    /// Runs turns until the model has finished and nothing is queued, or until one fails.
    pub(super) async fn turns(self: &Arc<Self>, run: &mut Run) -> Result<Ending> {
        for turn_index in 0.. {
            self.emit(|| TurnStart { turn_index }).await;
            self.publish(&AgentEvent::TurnStart);
            self.commit_all(std::mem::take(&mut run.pending), run)
                .await?;
            if !run.skips_threshold && self.is_over_threshold() {
                run.skips_threshold = self.make_room().await.is_err();
                self.commit_all(self.take_due(false), run).await?;
            }

            let (saved, kind) = self.reply(run).await?;
            let Some(reply) = saved.message.as_assistant() else {
                bail!("the reply is no assistant message")
            };
            let calls: Vec<_> = reply
                .tool_uses()
                .filter(|_| !reply.failed())
                .cloned()
                .collect();
            if !calls.is_empty() && !run.has_searched_for_secrets {
                run.has_searched_for_secrets = true;
                self.secrets.search_project();
            }
            let (results, terminates) = self.answer_calls(calls).await?;
            run.added
                .extend(results.iter().map(|result| result.message.clone()));
            let outcome = match reply.stop_reason {
                _ if self.activity.is_aborted() => RunOutcome::Aborted,
                StopReason::Aborted => RunOutcome::Aborted,
                StopReason::Error => {
                    RunOutcome::Failed(reply.error_message.clone().unwrap_or_default())
                }
                _ => RunOutcome::Completed,
            };
            let resume = self
                .end_turn(turn_index, &saved, &results, &outcome)
                .await?;
            self.commit_all(self.activity.take_held(), run).await?;

            if self.activity.is_aborted() {
                return Ok(RunOutcome::Aborted.into());
            }
            if outcome != RunOutcome::Completed {
                return Ok(Ending {
                    outcome,
                    failure: kind.map(|kind| (kind, saved.entry_id)),
                });
            }
            let has_finished = results.is_empty() || terminates;
            run.pending = self.take_due(has_finished);
            if has_finished && run.pending.is_empty() && !(resume && self.awaits_reply()) {
                break;
            }
        }
        Ok(RunOutcome::Completed.into())
    }

    /// Gets the model's reply and saves it.
    async fn reply(self: &Arc<Self>, run: &mut Run) -> Result<(Saved, Option<ErrorKind>)> {
        let thinking = self.selection.lock().thinking();
        let trial = run.refusal.trial(self);
        let messages = trial
            .as_ref()
            .map_or_else(|| self.session.messages(), |trial| trial.messages());
        let mut exchange = Exchange {
            system_prompt: self.system_prompt(),
            tools: self
                .active_tools()
                .iter()
                .map(|tool| (&**tool.tool()).into())
                .collect(),
            thinking,
            prompt_tokens: self.context_tokens(),
            cache_key: Some(self.session.id()),
            ..Exchange::new(self.model()?, messages)
        };
        self.session.check_reads()?;
        let refusal = self.run_context_hooks(&mut exchange).await.err();
        let (reply, kind) = self.converse(exchange, refusal).await;
        let saved = self
            .end_message(Arc::new(Message::Assistant(reply)))
            .await?;
        run.added.push(saved.message.clone());
        if saved
            .message
            .as_assistant()
            .is_some_and(|reply| !reply.failed())
        {
            run.has_compacted = false;
            run.refusal = <_>::default();
            if let Some(trial) = trial {
                trial.adopt(self)?;
            }
            if run.attempt > 0 {
                let attempt = std::mem::take(&mut run.attempt);
                self.publish(&AgentEvent::AutoRetryEnd {
                    success: true,
                    attempt,
                    final_error: None,
                });
            }
        }
        Ok((saved, kind))
    }

    async fn run_context_hooks(self: &Arc<Self>, exchange: &mut Exchange) -> Result<()> {
        let mut event = events::Context {
            messages: std::mem::take(&mut exchange.messages),
        };
        self.dispatch(&mut event).await?;
        exchange.messages = event.messages;
        if !self.handles::<ContextWithSystem>() {
            return Ok(());
        }
        let content = vec![Content::text(std::mem::take(&mut exchange.system_prompt))];
        let system = SystemMessage {
            content,
            tools_added: std::mem::take(&mut exchange.tools),
            timestamp: message::now(),
        };
        exchange
            .messages
            .insert(0, Arc::new(Message::System(system)));
        let mut event = ContextWithSystem {
            messages: std::mem::take(&mut exchange.messages),
        };
        let keeps_system = |event: &mut ContextWithSystem| {
            let first = event.messages.first().map(|first| &**first);
            ensure!(
                matches!(first, Some(Message::System(_))),
                "the first message must stay a system message"
            );
            Ok(())
        };
        self.dispatch_some(&mut event, |_| true, keeps_system)
            .await?;
        let mut prompts = Vec::new();
        for message in event.messages {
            if let Message::System(system) = &*message {
                prompts.push(message.text());
                exchange.tools.extend(system.tools_added.iter().cloned());
            } else {
                exchange.messages.push(message);
            }
        }
        exchange.system_prompt = prompts.join("\n\n");
        Ok(())
    }

    /// Runs `turn_end`, appends what its handlers add, and says whether one asks for another turn.
    async fn end_turn(
        self: &Arc<Self>,
        turn_index: usize,
        reply: &Saved,
        results: &[Saved],
        outcome: &RunOutcome,
    ) -> Result<bool> {
        let tool_results: Vec<_> = results
            .iter()
            .map(|result| result.message.clone())
            .collect();
        let mut resume = false;
        if self.handles::<TurnEnd>() {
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
                resume,
            };
            self.dispatch_some(
                &mut event,
                |_| true,
                |event| self.check_drafts(&mut event.entries),
            )
            .await?;
            event
                .entries
                .into_iter()
                .try_for_each(|draft| self.append_entry(draft).map(drop))?;
            resume = event.resume;
        }
        self.publish(&AgentEvent::TurnEnd {
            message: &reply.message,
            tool_results: &tool_results,
        });
        Ok(resume)
    }

    async fn commit_all(
        self: &Arc<Self>,
        messages: Vec<Arc<Message>>,
        run: &mut Run,
    ) -> Result<()> {
        for message in messages {
            run.added.push(self.commit(message).await?.message);
        }
        Ok(())
    }

    /// Announces and saves a message that is whole.
    pub(super) async fn commit(self: &Arc<Self>, mut message: Arc<Message>) -> Result<Saved> {
        // A tool's result has been through this already.
        if message.as_tool_result().is_none() {
            self.refresh_secrets(&message.text());
            let sanitized = self.sanitize(message.clone()).await;
            if matches!(*message, Message::User(_))
                && self.secrets.mask(&message.text()) != message.text()
            {
                self.warn(
                    "a secret in your message was masked; the model sees only its name".into(),
                );
            }
            message = sanitized;
        }
        self.start_message(&message).await;
        self.end_message(message).await
    }

    pub(super) async fn start_message(self: &Arc<Self>, message: &Arc<Message>) {
        self.emit(|| MessageStart {
            message: message.clone(),
        })
        .await;
        self.publish(&AgentEvent::MessageStart { message });
    }

    /// Front ends hear of the end only when the message is in the session.
    async fn end_message(self: &Arc<Self>, mut message: Arc<Message>) -> Result<Saved> {
        if self.handles::<MessageEnd>() {
            let mut event = MessageEnd {
                message: message.clone(),
            };
            let keeps_role = |event: &mut MessageEnd| {
                if discriminant(&*event.message) != discriminant(&*message) {
                    event.message = message.clone();
                    bail!("a handler may not change a message's role");
                }
                message = event.message.clone();
                Ok(())
            };
            self.dispatch_some(&mut event, |_| true, keeps_role).await?;
            message = self.sanitize(message).await;
        }
        let entry_id = self.session.append(message.clone().into())?.id.clone();
        self.publish(&AgentEvent::MessageEnd { message: &message });
        Ok(Saved { entry_id, message })
    }
}
