//! What a tool returns.

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::data::message::{Content, Usage};
use crate::plain::text::{self, MAX_OUTPUT_BYTES};

/// A tool's result.
///
/// ```
/// # use pi::prelude::*;
/// ToolOutput::text("Found 3 files.").details(json!({ "count": 3 }));
/// ToolOutput::error("There is no such branch.");
/// ```
// `remote` derives an inherent `serialize` and not the trait, which would overlap with the blanket
// `IntoToolOutput`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(remote = "Self")]
#[non_exhaustive]
pub struct ToolOutput {
    /// What the model reads.
    pub content: Vec<Content>,
    /// Data for renderers and other extensions. It is saved in the session and not sent to the
    /// model.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    /// Whether the call failed.
    #[serde(skip)]
    pub is_error: bool,
    /// Ends the run after this batch of calls, if every result in the batch says so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub terminate: bool,
    /// Tokens that the tool spent on models of its own, which count toward the session's cost.
    /// Those from [`ask`](crate::Context::ask) count only once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl ToolOutput {
    /// A result of text and images.
    pub fn new(content: impl IntoIterator<Item = Content>) -> Self {
        Self {
            content: content.into_iter().collect(),
            ..Self::default()
        }
    }

    /// A result of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new([Content::text(text)])
    }

    /// A failure, which the model is told about.
    pub fn error(text: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::text(text)
        }
    }

    /// Attaches [`details`](field@Self::details). `json!(value)` turns any serialisable value into
    /// them.
    #[must_use]
    pub fn details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// Sets [`terminate`](field@Self::terminate).
    #[must_use]
    pub fn terminate(self) -> Self {
        Self {
            terminate: true,
            ..self
        }
    }

    /// Sets [`usage`](field@Self::usage).
    #[must_use]
    pub fn usage(self, usage: Usage) -> Self {
        Self {
            usage: Some(usage),
            ..self
        }
    }

    /// The text of the result, without its images.
    pub fn to_text(&self) -> String {
        Content::join_text(&self.content)
    }

    /// Cuts what would flood the model's context, and says so.
    pub(crate) fn cap(&mut self) {
        /// A tool that cuts its own output needs room for a note that says so.
        const NOTE_BYTES: usize = 2048;
        const TEXT_BYTES: usize = MAX_OUTPUT_BYTES + NOTE_BYTES;
        const IMAGES: usize = 20;
        let mut text_room = TEXT_BYTES;
        let mut image_room = IMAGES;
        let mut dropped = 0;
        self.content.retain_mut(|part| match part {
            Content::Text { text } => {
                let kept = text::head(text, text_room).len();
                dropped += text.len() - kept;
                text_room -= kept;
                text.truncate(kept);
                kept > 0
            }
            Content::Image { data, .. } => {
                let fits = image_room > 0;
                if fits {
                    image_room -= 1
                } else {
                    dropped += data.len()
                }
                fits
            }
        });
        if dropped > 0 {
            self.content.push(Content::text(format!(
                "[The result was too large: {dropped} bytes were left out.]"
            )));
        }
    }

    pub(crate) fn serialize_ref<S: Serializer>(
        output: &&Self,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        Self::serialize(output, serializer)
    }
}

/// What a tool may return, alone or in a `Result`. A string becomes the text that the model reads.
/// Any other serialisable value is sent as JSON and also kept as the result's details.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "return text, a `ToolOutput` or a serialisable value, alone or in a `Result`",
    note = "`#[pi::data]` makes a type serialisable"
)]
pub trait IntoToolOutput {
    /// Makes the conversion.
    fn into_tool_output(self) -> Result<ToolOutput>;
}

#[diagnostic::do_not_recommend]
impl IntoToolOutput for ToolOutput {
    fn into_tool_output(self) -> Result<ToolOutput> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> IntoToolOutput for T {
    fn into_tool_output(self) -> Result<ToolOutput> {
        Ok(match serde_json::to_value(self)? {
            Value::String(text) => ToolOutput::text(text),
            // The size tells `()` from `None`, since both are serialised as null.
            Value::Null if size_of::<T>() == 0 => ToolOutput::text("Done."),
            value => ToolOutput::text(value.to_string()).details(value),
        })
    }
}
