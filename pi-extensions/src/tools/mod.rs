//! The base set of tools, with the parameter names that Pi 1.11 has.

#[cfg(feature = "bash")]
pub mod bash;
#[cfg(feature = "edit")]
pub mod edit;
#[cfg(feature = "find")]
pub mod find;
#[cfg(feature = "grep")]
pub mod grep;
#[cfg(any(feature = "grep", feature = "find"))]
mod ignored;
#[cfg(any(feature = "grep", feature = "find", feature = "ls"))]
mod listing;
#[cfg(feature = "ls")]
pub mod ls;
#[cfg(feature = "paths")]
mod paths;
#[cfg(feature = "read")]
pub mod read;
#[cfg(feature = "paths")]
mod show;
#[cfg(any(feature = "read", feature = "edit", feature = "write"))]
mod version;
#[cfg(any(feature = "grep", feature = "find"))]
mod walk;
#[cfg(feature = "write")]
pub mod write;
