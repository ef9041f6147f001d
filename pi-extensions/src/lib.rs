//! The tools, wire APIs, providers and behaviours that ship with Pi in Rust.
//!
//! Each is an ordinary extension, built on the public API of `pi-core` alone, with one module and
//! one cargo feature. List [`standard`] to get all that are compiled in, or list them one by one.

#[cfg(feature = "ask")]
pub mod ask;
#[cfg(feature = "background")]
pub mod background;
#[cfg(feature = "browser")]
mod browser;
#[cfg(feature = "cache-warming")]
pub mod cache_warming;
#[cfg(feature = "checkpoint")]
pub mod checkpoint;
#[cfg(feature = "http")]
mod client;
#[cfg(any(feature = "azure", feature = "bedrock", feature = "vertex"))]
pub mod cloud;
#[cfg(any(
    feature = "checkpoint",
    feature = "guard",
    feature = "plan",
    feature = "sandbox"
))]
mod confinement;
#[cfg(any(feature = "checkpoint", feature = "guard"))]
mod generated;
#[cfg(feature = "guard")]
pub mod guard;
#[cfg(feature = "local-providers")]
pub mod local_providers;
#[cfg(feature = "logins")]
pub mod logins;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "offline")]
pub mod offline;
#[cfg(feature = "plan")]
pub mod plan;
#[cfg(feature = "providers")]
pub mod providers;
#[cfg(feature = "sandbox")]
pub mod sandbox;
#[cfg(feature = "shell")]
mod shell;
#[cfg(feature = "subagent")]
pub mod subagent;
#[cfg(feature = "http")]
mod tls;
#[cfg(feature = "todo")]
pub mod todo;
#[cfg(feature = "tool-search")]
pub mod tool_search;
mod tools;
#[cfg(any(feature = "checkpoint", feature = "guard"))]
mod undo;
#[cfg(feature = "wire")]
pub mod wire;

#[cfg(feature = "azure")]
pub use self::cloud::azure;
#[cfg(feature = "bedrock")]
pub use self::cloud::bedrock;
#[cfg(feature = "vertex")]
pub use self::cloud::vertex;
#[allow(unused_imports, reason = "empty when no tool's feature is on")]
pub use self::tools::*;
#[cfg(feature = "anthropic-messages")]
pub use self::wire::anthropic as anthropic_messages;
#[cfg(feature = "openai-completions")]
pub use self::wire::completions as openai_completions;
#[cfg(feature = "google-generative-ai")]
pub use self::wire::google as google_generative_ai;
#[cfg(feature = "openai-responses")]
pub use self::wire::responses as openai_responses;

/// Those of `read`, `bash`, `edit`, `write`, `grep`, `find` and `ls` whose feature is on.
pub mod base_tools {
    pi::bundle![
        #[cfg(feature = "read")]
        crate::read,
        #[cfg(feature = "bash")]
        crate::bash,
        #[cfg(feature = "edit")]
        crate::edit,
        #[cfg(feature = "write")]
        crate::write,
        #[cfg(feature = "grep")]
        crate::grep,
        #[cfg(feature = "find")]
        crate::find,
        #[cfg(feature = "ls")]
        crate::ls,
    ];
}

/// Every extension of this crate whose feature is on.
pub mod standard {
    pi::bundle![
        crate::base_tools,
        #[cfg(feature = "anthropic-messages")]
        crate::anthropic_messages,
        #[cfg(feature = "openai-completions")]
        crate::openai_completions,
        #[cfg(feature = "openai-responses")]
        crate::openai_responses,
        #[cfg(feature = "google-generative-ai")]
        crate::google_generative_ai,
        #[cfg(feature = "azure")]
        crate::azure,
        #[cfg(feature = "vertex")]
        crate::vertex,
        #[cfg(feature = "bedrock")]
        crate::bedrock,
        #[cfg(feature = "providers")]
        crate::providers,
        #[cfg(feature = "logins")]
        crate::logins,
        #[cfg(feature = "local-providers")]
        crate::local_providers,
        #[cfg(feature = "offline")]
        crate::offline,
        #[cfg(feature = "sandbox")]
        crate::sandbox,
        #[cfg(feature = "plan")]
        crate::plan,
        #[cfg(feature = "guard")]
        crate::guard,
        #[cfg(feature = "mcp")]
        crate::mcp,
        #[cfg(feature = "subagent")]
        crate::subagent,
        #[cfg(feature = "todo")]
        crate::todo,
        #[cfg(feature = "ask")]
        crate::ask,
        #[cfg(feature = "checkpoint")]
        crate::checkpoint,
        #[cfg(feature = "cache-warming")]
        crate::cache_warming,
        #[cfg(feature = "tool-search")]
        crate::tool_search,
        #[cfg(feature = "background")]
        crate::background,
    ];
}
