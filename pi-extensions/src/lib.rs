//! The tools, wire APIs and providers that ship with Pi in Rust.
//!
//! Each is an ordinary extension, built on the public API of `pi-core` alone, with one module and one cargo feature.
//! List [`standard`] to get all that are compiled in, or list them one by one.

#[cfg(feature = "offline")]
pub mod offline;
#[cfg(feature = "providers")]
pub mod providers;
mod tools;
#[cfg(feature = "wire")]
mod wire;

#[allow(unused_imports, reason = "empty when no tool's feature is on")]
pub use self::tools::*;
#[cfg(feature = "anthropic-messages")]
pub use self::wire::anthropic as anthropic_messages;
#[cfg(feature = "openai-completions")]
pub use self::wire::completions as openai_completions;
#[cfg(feature = "openai-responses")]
pub use self::wire::responses as openai_responses;

/// Every extension of this crate whose feature is on.
pub mod standard {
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
        #[cfg(feature = "anthropic-messages")]
        crate::anthropic_messages,
        #[cfg(feature = "openai-completions")]
        crate::openai_completions,
        #[cfg(feature = "openai-responses")]
        crate::openai_responses,
        #[cfg(feature = "providers")]
        crate::providers,
        #[cfg(feature = "offline")]
        crate::offline,
    ];
}
