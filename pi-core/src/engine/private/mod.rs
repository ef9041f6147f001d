//! What generated code refers to. None of this is public API.
#![allow(missing_docs)]

mod arguments;
mod effects;
mod fields;
mod returns;
mod scope;
mod settings;

pub use pi_macros::{extension_option, find_event};
pub use {inventory, linkme};

pub use self::arguments::*;
pub use self::effects::*;
pub use self::fields::*;
pub use self::returns::*;
pub use self::scope::*;
pub use self::settings::*;
use anyhow::Result;

use crate::engine::registry::Location;
use crate::engine::ui::{Key, Renderer};
use crate::engine::{Command, Extension, Flag, Handler, Tool};

/// Every registration in the binary. One slice serves all extensions: slices that share a name
/// across crates panic.
#[linkme::distributed_slice]
pub static ENTRIES: [Entry];

/// The key of each `#[pi::data]` type, for `Stored`.
#[linkme::distributed_slice]
pub static DATA_KEYS: [DataKey];

pub struct DataKey {
    pub type_id: fn() -> std::any::TypeId,
    pub key: &'static str,
}

pub struct Entry {
    pub extension: fn() -> &'static Extension,
    pub location: Location,
    pub build: fn() -> Item,
}

pub enum Item {
    Tool(std::sync::Arc<Tool>),
    Command(Command),
    Handler(Handler),
    Provider(fn() -> Result<Provided>),
    Flags(Vec<Flag>),
    Shortcut(Key, Command),
    Renderer(Renderer),
}

/// An entry in the catalogue of linked extensions.
pub struct Linked(pub &'static Extension);

inventory::collect!(Linked);

pub fn unwrap_doc(doc: &str) -> String {
    crate::plain::text::unwrap_doc(doc)
}
