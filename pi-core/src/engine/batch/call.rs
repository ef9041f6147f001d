//! One call of a batch: its events, and what becomes of its result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;

use super::Origin;
use crate::data::message::{Message, ToolOutput, ToolResultMessage, ToolUse};
use crate::engine::conversation::Saved;
use crate::engine::events::{
    ToolExecutionEnd, ToolExecutionStart, ToolExecutionUpdate, ToolResult,
};
use crate::engine::sanitize::Sanitizer;
use crate::engine::{AgentEvent, CallRef, Conversation, Handler};

pub struct Call<'a> {
    pub conversation: &'a Arc<Conversation>,
    pub tool_use: ToolUse,
    /// The id in events. Two conversations' models may use the same ids, so that of a child's call
    /// starts with the id of the call that started the child.
    pub id: String,
    pub parent_id: Option<String>,
    /// The result of a model's call is saved, and that of any other is returned.
    pub is_from_model: bool,
    /// The arguments that the gates approved.
    pub input: Option<Value>,
    /// The latest progress that has not been announced. Newer progress replaces it.
    pub progress: Arc<Mutex<Option<ToolOutput>>>,
    pub ends_run: bool,
    pub saved: Option<Saved>,
    pub output: Option<ToolOutput>,
}

impl<'a> Call<'a> {
    pub fn from_extension(
        conversation: &'a Arc<Conversation>,
        tool_use: ToolUse,
        origin: &Origin,
    ) -> Self {
        Self {
            conversation,
            id: tool_use.id.clone(),
            tool_use,
            parent_id: origin.parent_id.clone(),
            is_from_model: false,
            input: None,
            progress: Arc::default(),
            ends_run: false,
            saved: None,
            output: None,
        }
    }

    pub fn from_model(
        conversation: &'a Arc<Conversation>,
        tool_use: ToolUse,
        origin: &Origin,
    ) -> Self {
        let mut call = Self::from_extension(conversation, tool_use, origin);
        call.is_from_model = true;
        if conversation.parent.is_some() {
            let prefix = origin
                .parent_id
                .clone()
                .unwrap_or_else(|| conversation.session.id());
            call.id = format!("{prefix}/{}", call.id);
        }
        call
    }

    fn reference(&self) -> CallRef<'_> {
        CallRef {
            tool_call_id: &self.id,
            tool_name: &self.tool_use.name,
            parent_tool_call_id: self.parent_id.as_deref(),
        }
    }

    fn sanitizer(&self) -> Sanitizer<'a> {
        Sanitizer::new(&self.conversation.services)
    }

    pub async fn announce_start(&self) {
        let event = || ToolExecutionStart {
            tool_call_id: self.id.clone(),
            tool_name: self.tool_use.name.clone(),
            args: self.tool_use.arguments.clone(),
            parent_tool_call_id: self.parent_id.clone(),
        };
        self.conversation.dispatch().emit(event).await;
        self.conversation.publish(&AgentEvent::ToolExecutionStart {
            call: self.reference(),
            args: &self.tool_use.arguments,
        });
    }

    pub async fn announce_progress(&self) {
        let progress = self.progress.lock().take();
        let Some(mut partial) = progress else { return };
        // A front end that is behind has no use for progress, and the result must not wait for it.
        let frontend = &self.conversation.services.program.frontend;
        if frontend.backlog().is_some() {
            return;
        }
        self.sanitizer().refresh_secrets(&partial.to_text());
        self.sanitizer().mask_output(&mut partial);
        partial.cap();
        let event = || ToolExecutionUpdate {
            tool_call_id: self.id.clone(),
            tool_name: self.tool_use.name.clone(),
            partial_result: partial.clone(),
            parent_tool_call_id: self.parent_id.clone(),
        };
        self.conversation.dispatch().emit(event).await;
        self.conversation.publish(&AgentEvent::ToolExecutionUpdate {
            call: self.reference(),
            args: &self.tool_use.arguments,
            partial_result: &partial,
        });
    }

    /// Lets the handlers of `tool_result` change the output. If one fails, the output is withheld.
    pub async fn run_result_handlers(&self, output: ToolOutput) -> ToolOutput {
        let dispatch = self.conversation.dispatch();
        if !dispatch.has_handlers::<ToolResult>() {
            return output;
        }
        let mut event = ToolResult {
            tool_call_id: self.id.clone(),
            tool_name: self.tool_use.name.clone(),
            input: self.input.clone().unwrap_or_default(),
            content: output.content,
            details: output.details,
            is_error: output.is_error,
            usage: output.usage,
            parent_tool_call_id: self.parent_id.clone(),
        };
        let is_selected =
            |handler: &Handler| handler.tool().is_none_or(|name| name == self.tool_use.name);
        if let Err(error) = dispatch
            .run_selected(&mut event, is_selected, |_| Ok(()))
            .await
        {
            let reason = format!("The tool ran, but its result is withheld, because {error}.");
            return ToolOutput {
                usage: event.usage,
                ..ToolOutput::error(reason)
            };
        }
        ToolOutput {
            content: event.content,
            details: event.details,
            is_error: event.is_error,
            terminate: output.terminate,
            usage: event.usage,
        }
    }

    /// Announces the result, and saves or keeps it. `duration` is `None` if the tool did not
    /// finish.
    pub async fn finish(
        &mut self,
        mut output: ToolOutput,
        duration: Option<Duration>,
    ) -> Result<()> {
        tracing::debug!(
            tool = self.tool_use.name,
            id = self.id,
            is_error = output.is_error,
            time = ?duration,
            "call"
        );
        self.ends_run = output.terminate;
        if !self.is_from_model {
            // An extension gets the result unmasked, because it may go on to write it somewhere.
            let mut unmasked = output.clone();
            unmasked.cap();
            self.output = Some(unmasked);
        }
        let sanitizer = self.sanitizer();
        sanitizer.refresh_secrets(&output.to_text());
        sanitizer.mask_output(&mut output);
        output.cap();
        if self.is_from_model {
            sanitizer.fit_images(&mut output.content).await;
        }

        let event = || ToolExecutionEnd {
            tool_call_id: self.id.clone(),
            tool_name: self.tool_use.name.clone(),
            result: output.clone(),
            duration,
            parent_tool_call_id: self.parent_id.clone(),
        };
        self.conversation.dispatch().emit(event).await;
        let duration_ms = duration.map(|duration| duration.as_millis() as u64);
        self.conversation.publish(&AgentEvent::ToolExecutionEnd {
            call: self.reference(),
            result: &output,
            is_error: output.is_error,
            duration_ms,
        });
        if self.is_from_model {
            self.save(output, duration_ms).await?;
        }
        Ok(())
    }

    async fn save(&mut self, output: ToolOutput, duration_ms: Option<u64>) -> Result<()> {
        let mut result = ToolResultMessage::new(&self.tool_use, output);
        result.duration_ms = duration_ms;
        if let Some(mut input) = self.input.take()
            && input != self.tool_use.arguments
        {
            self.conversation.services.secrets.mask_json(&mut input);
            result.arguments = Some(input);
        }
        let message = Arc::new(Message::ToolResult(result));
        self.saved = Some(self.conversation.history().commit(message).await?);
        Ok(())
    }
}
