//! The second floor: messages, descriptions of models, sessions, configuration and resources. It
//! knows nothing of contexts and events.

pub mod config;
pub mod message;
pub mod model;
pub mod resources;
pub mod secrets;
pub mod session;
