//! The fourth floor: sessions' services, conversations with the one agent loop, and the extension's
//! side of both. It knows no front end but the trait that they implement.
//!
//! A [`Program`] lasts as long as the agent. Each session has its [`Services`], and one
//! [`Conversation`] for the user and one for each child. The other types here borrow a conversation
//! for one job: a run, a request, a batch of calls, a compaction or the dispatch of an event.

mod batch;
mod child;
mod command;
mod compaction;
mod context;
mod conversation;
mod dispatch;
mod error;
pub mod events;
mod exchange;
mod extract;
mod flags;
mod handler;
mod input;
mod navigation;
#[doc(hidden)]
pub mod private;
mod program;
pub mod provider;
pub mod registry;
mod run;
mod sanitize;
mod scope;
mod services;
pub mod steps;
mod stream;
mod tool;
pub mod ui;
pub mod user_shell;

pub(crate) use self::batch::outside::answer as answer_outside_call;
pub use self::child::{Child, ChildOptions};
pub use self::command::{Command, CommandInfo, CommandSource, Completion, Shortcut};
pub use self::context::{
    CommandContext, Context, ContextUsage, Delivery, ForkPosition, Keep, Navigated, Navigation,
    Question, Subscription, Task, ToolContext,
};
pub use self::conversation::{Conversation, Queues, Selection};
pub use self::error::AgentError;
pub use self::extract::{Extractor, Flags, Init, Settings, Shared, State, Stored};
pub use self::flags::{Flag, FlagValues};
pub use self::handler::{Handler, HandlerId};
pub use self::input::{Disposition, Inbox, Prompt};
pub use self::program::{Change, HOST, Host, Listener, Program, StartOptions, Tuning};
pub use self::registry::{Bundle, Extension};
pub use self::services::Services;
pub use self::stream::{AgentEvent, CallRef, Queued};
pub use self::tool::{Annotations, Effects, Exposure, Namespace, Params, Tool};
