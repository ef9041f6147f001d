//! What most extensions need: `use pi::prelude::*;`.
//!
//! [`Context`] is the extractor. The payload of the `context` event is written `events::Context`.

pub use anyhow::{Context as _, anyhow, bail, ensure};
pub use serde_json::{Value, json};

pub use crate::events::{self, *};
pub use crate::message::{Content, CustomMessage, Message};
pub use crate::model::{Model, ThinkingLevel};
pub use crate::provider::Provider;
pub use crate::{
    CommandContext, Completion, Context, Delivery, Flags, Result, Settings, Shared, State, Stored,
    ToolContext, ToolOutput,
};
