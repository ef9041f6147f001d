//! What generated code refers to. None of this is public API.
#![allow(missing_docs)]

mod arguments;
mod effects;
mod fields;
mod returns;
mod scope;

pub use pi_macros::find_event;
pub use {inventory, linkme};

pub use self::arguments::*;
pub use self::effects::*;
pub use self::fields::*;
pub use self::returns::*;
pub use self::scope::*;
use crate::registry::Location;
use crate::{Command, Extension, Flag, Handler, Result, Tool};

/// Every registration in the binary. One slice serves all extensions: slices that share a name
/// across crates panic.
#[linkme::distributed_slice]
pub static ENTRIES: [Entry];

pub struct Entry {
    pub extension: fn() -> &'static Extension,
    pub location: Location,
    pub build: fn() -> Item,
}

pub enum Item {
    Tool(Tool),
    Command(Command),
    Handler(Handler),
    Provider(fn() -> Result<Provided>),
    Flags(Vec<Flag>),
    Shortcut(crate::ui::Key, Command),
    Renderer(crate::ui::Renderer),
}

/// An entry in the catalogue of linked extensions.
pub struct Linked(pub &'static Extension);

inventory::collect!(Linked);

pub fn unwrap_doc(doc: &str) -> String {
    crate::text::unwrap_doc(doc)
}
