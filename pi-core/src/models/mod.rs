//! The third floor: providers' definitions and credentials, the history as one model takes it, and
//! the assembly of a reply. It knows nothing of the engine: a reply reports its progress to a sink.

mod access;
mod auth;
mod catalog;
mod choice;
mod definition;
mod delta;
mod error;
mod file;
mod reply;
pub mod transcript;

pub use self::auth::{Credential, Renewal, Tokens};
pub use self::catalog::Catalog;
pub use self::choice::ModelChoice;
pub use self::definition::{Alternative, Definition};
pub use self::delta::Delta;
pub use self::error::{ErrorKind, ProviderError, kind_of};
pub use self::reply::{BlockId, Reply, Sink};
