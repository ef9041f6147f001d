//! Finds, at compile time, the extension that encloses a registration.
//!
//! A macro cannot name "the nearest ancestor module that calls `extension!`", but method lookup
//! can. Each module path is hashed into a `Scope` type, which dereferences to the `Scope` of its
//! parent. `extension!` implements `Declares` for its own, and a method call walks outward until it
//! finds one or reaches `Undeclared`.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::engine::{Bundle, Extension};

/// How many segments the path of a module that declares an extension may have. `__scope!` lists
/// these depths.
const MAX_DEPTH: usize = 6;

pub struct Scope<const MODULE: u64, Outer>(PhantomData<Outer>);

impl<const MODULE: u64, Outer> Scope<MODULE, Outer> {
    pub const NEW: Self = Self(PhantomData);
}

impl<const MODULE: u64, const PARENT: u64, Outer: 'static> Deref
    for Scope<MODULE, Scope<PARENT, Outer>>
{
    type Target = Scope<PARENT, Outer>;

    fn deref(&self) -> &Self::Target {
        &Scope(PhantomData)
    }
}

impl<const MODULE: u64> Deref for Scope<MODULE, Undeclared> {
    type Target = Undeclared;

    fn deref(&self) -> &Undeclared {
        &Undeclared
    }
}

/// `Declaration` is a type of the declaring crate, which the orphan rule asks for.
pub trait Declares<Declaration> {
    fn __pi_declared(&self) -> &'static Extension;
}

pub struct Undeclared;

impl Undeclared {
    pub fn __pi_declared(&self) -> Self {
        Self
    }
}

#[diagnostic::on_unimplemented(
    message = "this item belongs to no extension",
    label = "add `pi::extension!(\"name\");` to this module or to one that encloses it"
)]
pub trait Found {
    fn get(self) -> &'static Extension;
}

#[diagnostic::do_not_recommend]
impl Found for &'static Extension {
    fn get(self) -> &'static Extension {
        self
    }
}

pub fn enclosing(found: impl Found) -> &'static Extension {
    found.get()
}

/// The FNV-1a hash of the first `depth` segments of a module path.
pub const fn module_id(path: &str, depth: usize) -> u64 {
    const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const FNV_PRIME: u64 = 0x0100_0000_01b3;

    let bytes = path.as_bytes();
    let mut hash = FNV_OFFSET_BASIS;
    let mut colons = 0;
    let mut at = 0;
    while at < bytes.len() {
        if bytes[at] == b':' {
            colons += 1;
        }
        // Two colons stand between each segment and the next.
        if colons > 2 * (depth - 1) {
            break;
        }
        hash = (hash ^ bytes[at] as u64).wrapping_mul(FNV_PRIME);
        at += 1;
    }
    hash
}

pub const fn declaring_module(path: &str) -> u64 {
    let id = module_id(path, MAX_DEPTH);
    assert!(
        id == module_id(path, MAX_DEPTH + 1),
        "declare the extension at most five modules below the crate's root"
    );
    id
}

pub const fn extension_name(name: &'static str) -> &'static str {
    let mut rest = name.as_bytes();
    while let [
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.',
        more @ ..,
    ] = rest
    {
        rest = more;
    }
    assert!(
        rest.is_empty() && !name.is_empty(),
        "an extension's name is one word of ASCII letters, digits, `-`, `_` or `.`"
    );
    name
}

/// What `extensions!` finds under a path that declares nothing.
pub mod undeclared {
    pub const __PI_BUNDLE: super::Listed<super::Undeclared> =
        super::Listed::new(crate::engine::Bundle::Many(&[]));
}

pub struct Listed<Kind = Declared>(Bundle, PhantomData<Kind>);

impl<Kind> Listed<Kind> {
    pub const fn new(bundle: Bundle) -> Self {
        Self(bundle, PhantomData)
    }
}

pub struct Declared;

#[diagnostic::on_unimplemented(
    message = "this list names a crate or module that is no extension",
    label = "each item must call `pi::extension!(\"name\");` or `pi::bundle![..];` at its top level"
)]
pub trait Listable {}

#[diagnostic::do_not_recommend]
impl Listable for Declared {}

pub const fn listed<Kind: Listable>(listed: Listed<Kind>) -> Bundle {
    listed.0
}
