//! Everything that an extension of the Pi coding agent sees.
//!
//! An extension is a crate or a module that calls [`extension!`] and marks functions with
//! [`tool`](macro@tool), [`command`](macro@command), [`on`] or [`provider`](macro@provider):
//!
//! ```standalone_crate
//! use pi::prelude::*;
//!
//! pi::extension!("greeter");
//!
//! #[pi::params]
//! struct Greet {
//!     /// Who to greet.
//!     name: String,
//! }
//!
//! /// Greet someone by name.
//! #[pi::tool]
//! fn greet(params: Greet) -> String {
//!     format!("Hello, {}!", params.name)
//! }
//! # fn main() {}
//! ```
//!
//! | To | See |
//! |---|---|
//! | Read and steer the session | [`Context`], [`ToolContext`], [`CommandContext`] |
//! | Keep data | [`State`], [`Shared`], [`Stored`], [`Settings`], [`Flags`] |
//! | React to what happens | [`events`] |
//! | Ask the user, or draw on the screen | [`ui`] |
//! | Add models or a wire API | [`provider`](mod@provider) |
//! | Run the tools in a sandbox or on another host | [`environment`] |
//! | Test an extension | [`testing`] |
//! | Run an agent inside a program | [`Agent`] |

extern crate self as pi;

// The floors, from the lowest. A module imports only from its own floor and those below, and names
// the floor in the path. All else in this file is the public arrangement of their items.
mod plain;

mod data;

mod models;

mod engine;

pub mod agent;

pub mod prelude;

pub use anyhow::{Error, Result};
pub use pi_macros::{
    command, data, flags, on, output, params, provider, render, shortcut, test, tool,
};
pub use tokio_util::sync::CancellationToken;
pub use {anyhow, ratatui_core, schemars, serde, serde_json, tokio, tracing};

pub use crate::agent::Agent;
#[doc(inline)]
pub use crate::agent::testing;
pub use crate::data::message::output::{IntoToolOutput, ToolOutput};
pub use crate::data::{config, resources, secrets, session};
#[doc(hidden)]
pub use crate::engine::private as __private;
pub use crate::engine::{
    AgentError, Annotations, Bundle, Child, ChildOptions, Command, CommandContext, CommandInfo,
    CommandSource, Completion, Context, ContextUsage, Delivery, Effects, Exposure, Extension,
    Extractor, Flag, FlagValues, Flags, ForkPosition, Handler, HandlerId, Init, Keep, Namespace,
    Navigated, Navigation, Params, Question, Settings, Shared, Shortcut, State, Stored,
    Subscription, Task, Tool, ToolContext, events, registry, ui,
};
pub use crate::plain::{BoxFuture, catch_panic, environment, fs, json, process, schema, text};

/// The messages of a conversation, in the shapes that Pi's session files and event streams have.
pub mod message {
    pub use crate::data::message::transcript::transcript;
    pub use crate::data::message::{
        AssistantMessage, BashExecution, Block, Content, Cost, CustomMessage, Message, StopReason,
        Summary, SystemMessage, ToolResultMessage, ToolUse, Usage, UserMessage,
    };
    pub use crate::plain::process::ShellResult;
}

/// Models, and the registry that knows which can be used.
pub mod model {
    pub use crate::data::model::{Model, Prices, ThinkingLevel};
    pub use crate::engine::provider::{Models, OAuth};
    pub use crate::models::{Catalog, Credential, ModelChoice, Tokens};
}

/// Providers of models, and the wire APIs that talk to them.
pub mod provider {
    pub use crate::data::message::ToolDeclaration;
    pub use crate::engine::provider::{
        Provider, Request, Route, RouteReason, Routing, StreamFn, WireApi,
    };
    pub use crate::models::{BlockId, Delta, ErrorKind, ProviderError, Reply};
}
