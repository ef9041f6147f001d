//! The user's set-up: which settings there are, and what of it is in force.

mod catalog;
mod doctor;

pub use self::catalog::{fields, warn_of_unused_settings};
pub use self::doctor::{doctor, loaded};
