//! How tool calls, messages and entries look in the conversation.

use std::sync::Arc;

use ratatui_core::text::Text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::View;

/// What a [`Renderer`] draws.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// The line of a tool call.
    Call,
    /// What is below that line.
    Result,
    /// An extension's message.
    Message,
    /// An extension's entry, which is not shown without a renderer.
    Entry,
}

/// A tool's result with the params of its call, for `#[pi::render(result = "…")]`.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct ToolRun<Params, Details = Value> {
    /// The params.
    pub params: Params,
    /// The result's details. Those of a failure are usually null.
    pub details: Details,
    /// The text that the model reads.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
    /// Whether the tool is still running, and this is its progress.
    pub is_partial: bool,
}

/// An extension's message, for `#[pi::render(message = "…")]`.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Note<Details = Value> {
    /// The text that the model reads.
    pub text: String,
    /// The message's details.
    pub details: Details,
}

type Render = dyn Fn(&Value, &View) -> Option<Text<'static>> + Send + Sync;

/// A function that [`render`](macro@crate::render) has registered.
#[derive(Clone)]
pub struct Renderer {
    /// What it draws.
    pub subject: Subject,
    /// The tool's name, or the custom type.
    pub name: &'static str,
    render: Arc<Render>,
}

#[doc(hidden)]
impl Renderer {
    pub fn call<P: crate::engine::Params, T: Into<Text<'static>> + 'static>(
        name: &'static str,
        render: fn(P, &View) -> T,
    ) -> Self {
        Self::new(
            Subject::Call,
            name,
            |data| P::from_arguments(data).ok(),
            render,
        )
    }

    pub fn result<
        P: DeserializeOwned + 'static,
        D: DeserializeOwned + 'static,
        T: Into<Text<'static>> + 'static,
    >(
        name: &'static str,
        render: fn(ToolRun<P, D>, &View) -> T,
    ) -> Self {
        Self::new(Subject::Result, name, read, render)
    }

    pub fn message<D: DeserializeOwned + 'static, T: Into<Text<'static>> + 'static>(
        name: &'static str,
        render: fn(Note<D>, &View) -> T,
    ) -> Self {
        Self::new(Subject::Message, name, read, render)
    }

    pub fn entry<D: DeserializeOwned + 'static, T: Into<Text<'static>> + 'static>(
        name: &'static str,
        render: fn(D, &View) -> T,
    ) -> Self {
        Self::new(Subject::Entry, name, read, render)
    }
}

fn read<D: DeserializeOwned>(data: &Value) -> Option<D> {
    D::deserialize(data).ok()
}

impl Renderer {
    fn new<D: 'static, T: Into<Text<'static>> + 'static>(
        subject: Subject,
        name: &'static str,
        read: fn(&Value) -> Option<D>,
        render: fn(D, &View) -> T,
    ) -> Self {
        Self {
            subject,
            name,
            render: Arc::new(move |data, view| {
                let data = read(data)?;
                Some(render(data, view).into())
            }),
        }
    }

    /// Draws `data`, which is the JSON of the function's first argument. `None` if it does not fit
    /// that type.
    pub fn render(&self, data: &Value, view: &View) -> Option<Text<'static>> {
        (self.render)(data, view)
    }
}
