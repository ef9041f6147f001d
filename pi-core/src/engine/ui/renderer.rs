//! How tool calls, messages and entries look in the conversation.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use ratatui_core::text::Text;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Ui, View};
use crate::data::message::{Content, CustomMessage, ToolOutput};
use crate::engine::{Context, Params};
use crate::plain::{catch_panic, json, schema};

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
    /// The params. A renderer that has no use for them can name `()`.
    #[serde(
        deserialize_with = "params_or_none",
        bound = "Params: DeserializeOwned"
    )]
    pub params: Params,
    /// The result's details. Those of a failure are usually null, so name an `Option` to draw
    /// failures too.
    #[serde(bound = "Details: Deserialize<'de>")]
    pub details: Details,
    /// The text that the model reads.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
    /// Whether the tool is still running, and this is its progress.
    pub is_partial: bool,
}

/// serde reads `()` and unit structs from null only.
fn params_or_none<'de, D: Deserializer<'de>, P: DeserializeOwned>(from: D) -> Result<P, D::Error> {
    let params = Value::deserialize(from)?;
    P::deserialize(&params)
        .or_else(|error| P::deserialize(&Value::Null).map_err(|_| D::Error::custom(error)))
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

/// Reads the data and draws it. The outer error says why the data does not fit the type.
type Render = dyn Fn(&Value, &View, &Context) -> Result<Result<Text<'static>>> + Send + Sync;

/// Draws something in the conversation. [`render`](macro@crate::render) builds one from a function;
/// build one by hand for [`Context::add_renderer`].
///
/// ```
/// # use pi::prelude::*;
/// # fn example(ctx: Context, tool: String) -> Result<()> {
/// ctx.add_renderer(pi::ui::Renderer::call(tool, |params: Value, _view, _ctx| {
///     Ok(format!("Looking up {}", params["query"]).into())
/// }))
/// # }
/// ```
#[derive(Clone)]
pub struct Renderer {
    /// What it draws.
    pub subject: Subject,
    /// The tool's name, or the custom type.
    pub name: Cow<'static, str>,
    render: Arc<Render>,
    /// The schema of a call's params.
    schema: Option<fn() -> Value>,
    has_fitted: Arc<AtomicBool>,
    is_reported: Arc<AtomicBool>,
}

impl Renderer {
    /// Draws the line of a call of `tool`.
    pub fn call<P: Params>(
        tool: impl Into<Cow<'static, str>>,
        render: impl Fn(P, &View, &Context) -> Result<Text<'static>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            schema: Some(P::schema),
            ..Self::new(Subject::Call, tool.into(), P::from_arguments, render)
        }
    }

    /// Draws what is below that line.
    pub fn result<P: DeserializeOwned + 'static, D: DeserializeOwned + 'static>(
        tool: impl Into<Cow<'static, str>>,
        render: impl Fn(ToolRun<P, D>, &View, &Context) -> Result<Text<'static>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Subject::Result, tool.into(), read, render)
    }

    /// Draws custom messages of this type.
    pub fn message<D: DeserializeOwned + 'static>(
        custom_type: impl Into<Cow<'static, str>>,
        render: impl Fn(Note<D>, &View, &Context) -> Result<Text<'static>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Subject::Message, custom_type.into(), read, render)
    }

    /// Draws custom entries of this type.
    pub fn entry<D: DeserializeOwned + 'static>(
        custom_type: impl Into<Cow<'static, str>>,
        render: impl Fn(D, &View, &Context) -> Result<Text<'static>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Subject::Entry, custom_type.into(), read, render)
    }

    fn new<D: 'static>(
        subject: Subject,
        name: Cow<'static, str>,
        read: fn(&Value) -> Result<D>,
        render: impl Fn(D, &View, &Context) -> Result<Text<'static>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            subject,
            name,
            render: Arc::new(move |data, view, context| Ok(render(read(data)?, view, context))),
            schema: None,
            has_fitted: Arc::default(),
            is_reported: Arc::default(),
        }
    }

    /// The tool whose calls or results it draws.
    pub(crate) fn tool(&self) -> Option<&str> {
        match self.subject {
            Subject::Call | Subject::Result => Some(&self.name),
            Subject::Message | Subject::Entry => None,
        }
    }

    /// A field that its params need, and that a tool with this schema lacks.
    pub(crate) fn field_missing_from(&self, tool_schema: &Value) -> Option<String> {
        schema::missing_field(&self.schema?(), tool_schema)
    }
}

fn read<D: DeserializeOwned>(data: &Value) -> Result<D> {
    json::typed(data, "")
}

/// These are for a front end. Each gives `None` if no renderer draws the item.
impl Ui<'_> {
    /// Has the renderers draw the line of a call.
    pub fn render_call(self, tool: &str, arguments: &Value, view: &View) -> Option<Text<'static>> {
        let is_regular = || self.fits_tool(tool, arguments);
        self.render(Subject::Call, tool, view, || arguments.clone(), is_regular)
    }

    /// Has the renderers draw a result, or with `is_partial` a running tool's progress.
    pub fn render_result(
        self,
        tool: &str,
        arguments: &Value,
        output: &ToolOutput,
        is_partial: bool,
        view: &View,
    ) -> Option<Text<'static>> {
        let data = || {
            json!({
                "params": arguments,
                "details": output.details,
                "text": output.to_text(),
                "is_error": output.is_error,
                "is_partial": is_partial,
            })
        };
        let is_regular = || !output.is_error && !is_partial && self.fits_tool(tool, arguments);
        self.render(Subject::Result, tool, view, data, is_regular)
    }

    /// Has the renderers draw a custom message.
    pub fn render_message(self, message: &CustomMessage, view: &View) -> Option<Text<'static>> {
        let data =
            || json!({ "text": Content::join_text(&message.content), "details": message.details });
        self.render(Subject::Message, &message.custom_type, view, data, || true)
    }

    /// Has the renderers draw a custom entry.
    pub fn render_entry(
        self,
        custom_type: &str,
        data: &Value,
        view: &View,
    ) -> Option<Text<'static>> {
        self.render(Subject::Entry, custom_type, view, || data.clone(), || true)
    }

    fn fits_tool(self, name: &str, arguments: &Value) -> bool {
        let tool = self.0.services().tables.read().tools.get(name).cloned();
        tool.is_some_and(|tool| schema::validate(tool.tool().schema(), arguments).is_empty())
    }

    /// Tries the renderers from the last. `is_regular` says whether the data is what a renderer
    /// should expect, so that it is at fault if that does not fit it.
    fn render(
        self,
        subject: Subject,
        name: &str,
        view: &View,
        data: impl FnOnce() -> Value,
        is_regular: impl Fn() -> bool,
    ) -> Option<Text<'static>> {
        let mut renderers = Vec::new();
        for renderer in &self.0.services().tables.read().renderers {
            if renderer.item.subject == subject && renderer.item.name == name {
                renderers.push(renderer.clone());
            }
        }

        // Most items have no renderer, so their data is not built.
        let data = LazyCell::new(data);
        let conversation = &self.0.conversation;
        for registered in renderers.iter().rev() {
            let renderer = &registered.item;
            let context = conversation.context(registered.extension);
            let error = match catch_panic(|| (renderer.render)(&data, view, &context)) {
                Ok(Ok(Ok(text))) => {
                    renderer.has_fitted.store(true, Ordering::Relaxed);
                    return Some(text);
                }
                Ok(Err(_)) if renderer.has_fitted.load(Ordering::Relaxed) || !is_regular() => {
                    continue;
                }
                Ok(Err(misfit)) => misfit.context("the data does not fit its type"),
                Ok(Ok(Err(error))) | Err(error) => error,
            };
            // The report makes the screen draw again, so a second one would never end.
            if !context.is_stale() && !renderer.is_reported.swap(true, Ordering::Relaxed) {
                let error = error.context(format!(
                    "the renderer of `{name}` at {}",
                    registered.location
                ));
                conversation.report(registered.extension, "render", &error);
            }
        }
        None
    }
}
