//! A model that gives prepared replies and keeps what it is asked.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use serde_json::Value;

use crate::data::message::{Message, StopReason, Usage};
use crate::data::model::{Model, ThinkingLevel};
use crate::engine::provider::{Provider, Request};
use crate::models::{ErrorKind, ProviderError, Reply};

/// One reply of the scripted model.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Scripted {
    thinking: String,
    text: String,
    calls: Vec<(String, Value)>,
    usage: Usage,
    ending: Ending,
}

#[derive(Debug, Clone, Default)]
enum Ending {
    #[default]
    Stop,
    Length,
    Stall,
    Fail(ProviderError),
}

/// A reply of plain text.
pub fn say(text: impl Into<String>) -> Scripted {
    Scripted {
        text: text.into(),
        ..Scripted::default()
    }
}

/// A reply that calls a tool.
pub fn call(tool: &str, arguments: Value) -> Scripted {
    Scripted::default().and_call(tool, arguments)
}

/// A request that fails.
pub fn fail(kind: ErrorKind, message: &str) -> Scripted {
    Scripted {
        ending: Ending::Fail(ProviderError::new(kind, message)),
        ..Scripted::default()
    }
}

impl Scripted {
    /// Puts thinking in front of the reply.
    pub fn thinking(self, text: impl Into<String>) -> Self {
        Self {
            thinking: text.into(),
            ..self
        }
    }

    /// Adds a call to the same reply.
    pub fn and_call(mut self, tool: &str, arguments: Value) -> Self {
        self.calls.push((tool.into(), arguments));
        self
    }

    /// Sets the tokens that the reply reports. A million cost one dollar in and two out.
    pub fn tokens(self, input: u64, output: u64) -> Self {
        Self {
            usage: Usage::new(input, output, 0, 0),
            ..self
        }
    }

    /// Has the token limit cut the reply.
    pub fn cut_short(self) -> Self {
        Self {
            ending: Ending::Length,
            ..self
        }
    }

    /// Keeps the reply from ending until it is aborted.
    pub fn stall(self) -> Self {
        Self {
            ending: Ending::Stall,
            ..self
        }
    }
}

/// What the scripted model was asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SeenRequest {
    /// The id of the model: `scripted`, or `small`, which costs a tenth and is there for routers.
    pub model: String,
    /// The system prompt.
    pub system_prompt: String,
    /// The conversation.
    pub messages: Vec<Arc<Message>>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The thinking level.
    pub thinking: ThinkingLevel,
}

impl SeenRequest {
    /// The text of each message.
    pub fn texts(&self) -> Vec<String> {
        self.messages.iter().map(|message| message.text()).collect()
    }
}

#[derive(Default)]
pub struct ScriptedModel {
    pub script: Mutex<VecDeque<Scripted>>,
    pub seen: Mutex<Vec<SeenRequest>>,
}

impl ScriptedModel {
    pub fn provider(self: &Arc<Self>) -> Provider {
        let model = self.clone();
        let listed = Model::new("scripted")
            .reasoning()
            .images()
            .prices(1.0, 2.0, 0.0, 0.0);
        Provider::new("scripted")
            .model(listed)
            .model(Model::new("small").prices(0.1, 0.2, 0.0, 0.0))
            .stream_with(move |request, reply| Box::pin(model.clone().play(request, reply)))
    }

    async fn play(self: Arc<Self>, request: &Request, reply: &mut Reply) -> Result<StopReason> {
        let tools = request.tools.iter().map(|tool| tool.name.clone()).collect();
        self.seen.lock().push(SeenRequest {
            model: request.model.id.clone(),
            system_prompt: request.system_prompt.clone(),
            messages: request.messages.clone(),
            tools,
            thinking: request.thinking,
        });
        let number = self.seen.lock().len();
        let scripted = self
            .script
            .lock()
            .pop_front()
            .context("the scripted model has no reply left")?;
        reply.thinking(&scripted.thinking).await;
        reply.text(&scripted.text).await;
        for (index, (tool, arguments)) in scripted.calls.iter().enumerate() {
            let id = format!("call_{number}_{index}");
            reply.tool_call(&id, tool, &arguments.to_string()).await;
        }
        reply.set_usage(scripted.usage);
        match scripted.ending {
            Ending::Stop => Ok(StopReason::Stop),
            Ending::Length => Ok(StopReason::Length),
            Ending::Stall => std::future::pending().await,
            Ending::Fail(error) => Err(error.into()),
        }
    }
}
