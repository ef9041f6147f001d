//! An agent's events, and a saved conversation, as the editor's updates.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    ConfigOptionUpdate, ContentChunk, Cost, CurrentModeUpdate, Plan, PlanEntry, PlanEntryPriority,
    PlanEntryStatus, SessionId, SessionInfoUpdate, SessionUpdate, UsageUpdate,
};
use anyhow::Result;
use parking_lot::Mutex;
use pi::agent::AgentEvent;
use pi::events::{Decision, SessionBeforeFork, SessionBeforeSwitch};
use pi::message::{Block, Message};
use pi::provider::Delta;
use pi::{Context, Handler};
use serde::Deserialize;

use super::calls::{self, Calls};
use super::controls;
use super::editor::Editor;
use super::prompt::block_of;

pub struct Updates {
    pub editor: Arc<Editor>,
    pub calls: Arc<Calls>,
    /// The current session's. It is taken out at the end, because the agent holds this value.
    pub context: Mutex<Option<Context>>,
    /// `None` in a binary without plan mode.
    pub is_planning: Mutex<Option<bool>>,
    /// The commands that the editor knows of.
    pub commands: Mutex<Option<SessionUpdate>>,
}

#[derive(Deserialize)]
struct Todo {
    text: String,
    status: String,
}

impl Updates {
    pub fn follow(self: &Arc<Self>, event: &AgentEvent) {
        if let AgentEvent::Opened { context, .. } = event {
            *self.context.lock() = Some((*context).clone());
            // This fails only if the session has ended already.
            let _ = self.attach(context);
        }
        let context = self.context.lock().clone();
        if let Some(update) = context.and_then(|ctx| self.translate(event, &ctx)) {
            self.editor.update(update);
        }
    }

    fn translate(&self, event: &AgentEvent, ctx: &Context) -> Option<SessionUpdate> {
        let chunk = |text: &str| ContentChunk::new(text.to_owned().into());
        Some(match event {
            AgentEvent::MessageUpdate {
                delta: Delta::TextDelta { delta, .. },
                ..
            } => SessionUpdate::AgentMessageChunk(chunk(delta)),
            AgentEvent::MessageUpdate {
                delta: Delta::ThinkingDelta { delta, .. },
                ..
            } => SessionUpdate::AgentThoughtChunk(chunk(delta)),
            AgentEvent::ToolExecutionStart { call, args } => SessionUpdate::ToolCall(
                self.calls
                    .start(call.tool_call_id, call.tool_name, args, ctx),
            ),
            AgentEvent::ToolExecutionUpdate {
                call,
                partial_result,
                ..
            } => SessionUpdate::ToolCallUpdate(calls::progress(
                call.tool_call_id,
                &partial_result.content,
            )),
            AgentEvent::ToolExecutionEnd { call, result, .. } => {
                SessionUpdate::ToolCallUpdate(self.calls.end(call.tool_call_id, result, ctx))
            }
            AgentEvent::ModelChanged | AgentEvent::ThinkingLevelChanged { .. } => self.options(ctx),
            AgentEvent::SessionInfoChanged { name: Some(name) } => {
                SessionUpdate::SessionInfoUpdate(SessionInfoUpdate::new().title(name.to_string()))
            }
            AgentEvent::TurnEnd { .. } => usage(ctx)?,
            _ => {
                self.editor.say(&notice_of(event)?);
                return None;
            }
        })
    }

    /// Sends the commands, if they have changed.
    pub fn offer_commands(&self, ctx: &Context) {
        let commands = controls::commands(ctx);
        if self.commands.lock().replace(commands.clone()).as_ref() != Some(&commands) {
            self.editor.update(commands);
        }
    }

    fn options(&self, ctx: &Context) -> SessionUpdate {
        SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(controls::options(
            *self.is_planning.lock(),
            ctx,
        )))
    }

    fn attach(self: &Arc<Self>, ctx: &Context) -> Result<()> {
        let updates = self.clone();
        ctx.subscribe_to("plan-mode", move |is_on: bool, ctx| {
            let before = updates.is_planning.lock().replace(is_on);
            if before == Some(!is_on) {
                updates
                    .editor
                    .update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(
                        controls::mode_id(is_on),
                    )));
                updates.editor.update(updates.options(ctx));
            }
            Ok(())
        })?;
        let updates = self.clone();
        ctx.subscribe_to("commands-changed", move |(): (), ctx| {
            updates.offer_commands(ctx);
            Ok(())
        })?;
        let editor = self.editor.clone();
        ctx.subscribe_to("todo-list", move |items: Vec<Todo>, _| {
            editor.update(SessionUpdate::Plan(Plan::new(
                items.into_iter().map(plan_entry).collect(),
            )));
            Ok(())
        })?;

        // The editor would go on saving the old id, and never find the new session again.
        let refuse = |ctx: &Context| {
            ctx.ui().warn("here the editor starts and opens sessions");
            Box::pin(async { Ok(Decision::Cancel) })
        };
        ctx.add_handler(Handler::observe(move |_: &SessionBeforeSwitch, ctx| {
            refuse(ctx)
        }))?;
        ctx.add_handler(Handler::observe(move |_: &SessionBeforeFork, ctx| {
            refuse(ctx)
        }))?;
        Ok(())
    }
}

fn plan_entry(todo: Todo) -> PlanEntry {
    let status = match todo.status.as_str() {
        "done" => PlanEntryStatus::Completed,
        "doing" => PlanEntryStatus::InProgress,
        _ => PlanEntryStatus::Pending,
    };
    PlanEntry::new(todo.text, PlanEntryPriority::Medium, status)
}

fn usage(ctx: &Context) -> Option<SessionUpdate> {
    let usage = ctx.context_usage()?;
    let cost = ctx
        .session()
        .ok()?
        .stats_if_quick()
        .map(|stats| Cost::new(stats.usage.cost.total, "USD"));
    Some(SessionUpdate::UsageUpdate(
        UsageUpdate::new(usage.tokens, usage.context_window).cost(cost),
    ))
}

fn notice_of(event: &AgentEvent) -> Option<String> {
    match event {
        AgentEvent::CompactionEnd {
            result: Some(_), ..
        } => Some("Older messages were summarised.".into()),
        AgentEvent::MessageEnd { message } => match &***message {
            Message::Custom(custom) if custom.display => Some(message.text()),
            _ => None,
        },
        _ => crate::console::problem_in(event).map(|(_, problem)| problem),
    }
}

/// Sends the current branch, as the answer to `session/load` must.
pub async fn replay(id: &SessionId, editor: &Editor, ctx: &Context) -> Result<()> {
    let send = |update| editor.update_as(id.clone(), update);
    let chunk = |text: &str| ContentChunk::new(text.to_owned().into());
    for entry in ctx.session()?.branch() {
        match entry.message().as_deref() {
            Some(Message::User(user)) => {
                for part in &user.content {
                    send(SessionUpdate::UserMessageChunk(ContentChunk::new(
                        block_of(part),
                    )));
                }
            }
            Some(Message::Assistant(reply)) => {
                for block in &reply.content {
                    send(match block {
                        Block::Text { text, .. } => SessionUpdate::AgentMessageChunk(chunk(text)),
                        Block::Thinking { thinking, .. } => {
                            SessionUpdate::AgentThoughtChunk(chunk(thinking))
                        }
                        Block::ToolCall(used) => SessionUpdate::ToolCall(calls::describe(
                            &used.id,
                            &used.name,
                            &used.arguments,
                            ctx,
                        )),
                    });
                }
            }
            Some(Message::ToolResult(result)) => {
                send(SessionUpdate::ToolCallUpdate(calls::finished(
                    &result.tool_call_id,
                    &result.content,
                    result.is_error,
                )));
            }
            _ => {}
        }
        if let Some(catching_up) = editor.output.backlog() {
            catching_up.await;
        }
    }
    Ok(())
}
