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
//! | Read and steer the session from an extension | [`Context`], [`ToolContext`], [`CommandContext`] |
//! | Keep data | [`State`], [`Stored`], [`Settings`], [`Flags`] |
//! | React to what happens | [`events`] |
//! | Ask the user, or draw on the screen | [`ui`] |
//! | Add models or a wire API | [`provider`](mod@provider) |
//! | Test an extension | [`testing`] |
//! | Run an agent inside a program | [`Agent`] |

extern crate self as pi;

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;
pub mod agent;
mod command;
pub mod config;
mod context;
pub mod events;
mod extract;
mod flags;
pub mod fs;
mod handler;
pub mod json;
pub mod message;
pub mod model;
pub mod prelude;
pub mod process;
pub mod provider;
pub mod registry;
pub mod resources;
mod runtime;
pub mod schema;
pub mod secrets;
pub mod session;
pub mod testing;
pub mod text;
mod tool;
pub mod ui;

pub use anyhow::{Error, Result};
pub use pi_macros::{command, data, flags, on, params, provider, render, shortcut, test, tool};
pub use tokio_util::sync::CancellationToken;
pub use {anyhow, ratatui_core, schemars, serde, serde_json, tokio};

pub use crate::agent::Agent;
pub use crate::command::{Command, CommandInfo, CommandSource, Completion, Shortcut};
pub use crate::context::{
    CommandContext, Context, ContextUsage, Delivery, ForkPosition, Navigated, Navigation, Question,
    Subscription, Task, ToolContext,
};
pub use crate::extract::{Extractor, Flags, Settings, State, Stored};
pub use crate::flags::{Flag, FlagValues};
pub use crate::handler::{Handler, HandlerId};
pub use crate::registry::{Bundle, Extension};
pub use crate::runtime::catch_panic;
pub use crate::tool::{Effects, IntoToolOutput, Params, Tool, ToolOutput};

/// A boxed future that can move between threads.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
