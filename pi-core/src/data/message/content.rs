//! The parts that messages are made of.

use std::io::Read;
use std::sync::Arc;

use anyhow::Result;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::BYTES_PER_TOKEN;

/// About how many tokens an image takes.
const IMAGE_TOKENS: usize = 1500;

/// A part of a user's message or a tool's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Content {
    /// Plain text.
    Text {
        /// The text.
        text: String,
    },
    /// A picture.
    Image {
        /// The file's bytes in base64.
        data: Arc<str>,
        /// For example `image/png`.
        mime_type: String,
    },
}

impl Content {
    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// The media type of a file that starts with `bytes`, if it is an image that models read.
    pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
        let is_webp = bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP");
        if bytes.starts_with(b"\x89PNG\r\n\x1a\n") {
            Some("image/png")
        } else if bytes.starts_with(b"\xff\xd8\xff") {
            Some("image/jpeg")
        } else if bytes.starts_with(b"GIF87a") || bytes.starts_with(b"GIF89a") {
            Some("image/gif")
        } else if is_webp {
            Some("image/webp")
        } else {
            None
        }
    }

    /// An image from the bytes of a PNG, JPEG, GIF or WebP file, turned upright and scaled to at
    /// most 2,000 pixels a side. It fails if the file is damaged, or has more than 64 MiB or 128
    /// million pixels.
    pub fn image(bytes: &[u8]) -> Result<Self> {
        super::image::from_file(bytes)
    }

    /// The image that `file` holds, or `None`, with nothing consumed, if it holds something else.
    pub fn read_image(file: &mut impl std::io::BufRead) -> Result<Option<Self>> {
        if Self::image_type(file.fill_buf()?).is_none() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        file.take(super::image::MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)?;
        Self::image(&bytes).map(Some)
    }

    /// The text, unless this is an image.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Image { .. } => None,
        }
    }

    /// The text parts of `content`, one to a line.
    pub fn join_text(content: &[Self]) -> String {
        content
            .iter()
            .filter_map(Self::as_text)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The bytes of text that take as many tokens as this part.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Text { text } => text.len(),
            Self::Image { .. } => IMAGE_TOKENS * BYTES_PER_TOKEN,
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Text { text }
    }
}

/// A part of a model's reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Block {
    /// Text for the user.
    Text {
        /// The text.
        text: String,
        /// What the provider needs to get back with it.
        #[serde(skip_serializing_if = "Option::is_none")]
        text_signature: Option<String>,
    },
    /// The model's reasoning.
    Thinking {
        /// The reasoning, or the provider's summary of it. It may be empty.
        thinking: String,
        /// What the provider needs to get back with it.
        #[serde(skip_serializing_if = "Option::is_none")]
        thinking_signature: Option<String>,
        /// Whether the signature is all there is.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        redacted: bool,
    },
    /// A call of a tool.
    ToolCall(ToolUse),
}

impl Block {
    /// The bytes of text that take as many tokens as this block.
    pub(super) fn weight(&self) -> usize {
        /// About how long `value` is as JSON.
        fn size(value: &Value) -> usize {
            const QUOTES_BYTES: usize = 2;
            const SCALAR_BYTES: usize = 4;
            match value {
                Value::String(text) => text.len() + QUOTES_BYTES,
                Value::Array(items) => items.iter().map(size).sum(),
                Value::Object(fields) => fields
                    .iter()
                    .map(|(key, value)| key.len() + size(value))
                    .sum(),
                _ => SCALAR_BYTES,
            }
        }
        match self {
            Self::Text { text, .. } | Self::Thinking { thinking: text, .. } => text.len(),
            Self::ToolCall(call) => call.name.len() + size(&call.arguments),
        }
    }
}

impl From<String> for Block {
    fn from(text: String) -> Self {
        Self::Text {
            text,
            text_signature: None,
        }
    }
}

/// A model's call of a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolUse {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model sent them.
    #[serde(default = "no_arguments")]
    pub arguments: Value,
    /// What the provider needs to get back with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thought_signature: Option<String>,
    /// Why the call must not run, such as arguments that were no JSON.
    #[serde(skip)]
    pub(crate) defect: Option<String>,
}

impl ToolUse {
    /// A call of the tool `name`.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            arguments,
            thought_signature: None,
            defect: None,
        }
    }
}

fn no_arguments() -> Value {
    Value::Object(serde_json::Map::new())
}

/// Reads content that is a string, null, or a list in which parts of unknown types are passed over.
pub(crate) fn parts<'de, D: Deserializer<'de>, T: DeserializeOwned + From<String>>(
    input: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Part<T> {
        Known(T),
        Unknown(IgnoredAny),
    }
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Parts<T> {
        Text(String),
        List(Vec<Part<T>>),
    }
    let list = match Option::<Parts<T>>::deserialize(input)? {
        Some(Parts::Text(text)) => return Ok(vec![text.into()]),
        Some(Parts::List(list)) => list,
        None => return Ok(Vec::new()),
    };
    let known = list.into_iter().filter_map(|part| match part {
        Part::Known(part) => Some(part),
        Part::Unknown(_) => None,
    });
    Ok(known.collect())
}
