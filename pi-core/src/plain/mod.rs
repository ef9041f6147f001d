//! The lowest floor: text, JSON, files, processes and schemas. It knows nothing of agents.

pub mod environment;
pub mod fs;
mod fuzzy;
pub mod json;
mod panic;
pub mod process;
pub mod schema;
pub mod text;

pub use self::panic::{Panic, catch_panic, catch_panic_async};

/// A boxed future that can move between threads.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
