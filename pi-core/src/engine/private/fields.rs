//! The checks on the fields of params and flags.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Result, anyhow};

use crate::engine::{Extension, Flag, FlagValues};

macro_rules! implement {
    ($name:ident for $($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl $name for $ty {}
    )*};
    ($name:ident for generic $($ty:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T> $name for $ty<T> {}
    )*};
}

#[diagnostic::on_unimplemented(
    message = "`min` and `max` bound numbers, and `{Self}` is none",
    label = "for the length of a string or a list, use `min_len` and `max_len`"
)]
pub trait Number {}

#[diagnostic::on_unimplemented(
    message = "`min_len` and `max_len` bound strings and lists, and `{Self}` is neither",
    label = "for a number, use `min` and `max`"
)]
pub trait Length {}

#[diagnostic::on_unimplemented(
    message = "`pattern` is for strings, and `{Self}` is none",
    label = "make this a `String`"
)]
pub trait Text {}

implement!(Number for u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
implement!(Text for String, PathBuf, Box<str>);
implement!(Length for String, PathBuf, Box<str>);
implement!(Length for generic Vec, VecDeque, BTreeSet, HashSet);
#[diagnostic::do_not_recommend]
impl<T: Number> Number for Option<T> {}
#[diagnostic::do_not_recommend]
impl<T: Length> Length for Option<T> {}
#[diagnostic::do_not_recommend]
impl<T: Text> Text for Option<T> {}

pub fn is_number<T: Number>() {}
pub fn has_length<T: Length>() {}
pub fn is_text<T: Text>() {}

#[diagnostic::on_unimplemented(
    message = "this default is text, but the field is a `{T}`",
    label = "write a value of type `{T}`, without quotes"
)]
pub trait DefaultFor<T> {
    fn convert(self) -> T;
}

#[diagnostic::do_not_recommend]
impl<T: From<&'static str>> DefaultFor<T> for &'static str {
    fn convert(self) -> T {
        self.into()
    }
}

pub fn text_default<T, Literal: DefaultFor<T>>(text: Literal) -> T {
    text.convert()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` declares no flags",
    label = "put `#[pi::flags]` on this struct"
)]
pub trait FlagSet: Sized {
    fn extension() -> &'static Extension;
    fn read(values: &FlagValues) -> Result<Self>;
}

pub struct FlagParser<T> {
    is_switch: bool,
    absent: fn() -> T,
    parse: fn(&str) -> Result<T>,
    check: fn(&str) -> Result<()>,
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T> {
    text.parse().map_err(|error| anyhow!("{error}"))
}

fn check<T: FromStr<Err: Display>>(text: &str) -> Result<()> {
    parse::<T>(text)?;
    Ok(())
}

impl<T> FlagParser<T> {
    pub fn with_default(absent: fn() -> T) -> Self
    where
        T: FromStr<Err: Display>,
    {
        Self {
            is_switch: false,
            absent,
            parse: parse::<T>,
            check: check::<T>,
        }
    }

    pub fn flag(self, name: &'static str, doc: &str) -> Flag {
        Flag {
            name,
            help: crate::plain::text::unwrap_doc(doc),
            is_switch: self.is_switch,
            check: self.check,
        }
    }

    pub fn read(self, name: &str, values: &FlagValues) -> Result<T> {
        let Some(text) = values.get(name) else {
            return Ok((self.absent)());
        };
        (self.parse)(text).with_context(|| format!("`{text}` is no value for `--{name}`"))
    }
}

#[diagnostic::on_unimplemented(
    message = "a flag of type `{Self}` has no value when the user leaves it out",
    label = "add `#[flag(default = ..)]`, \
             or make this an `Option` of a type that implements `FromStr`"
)]
pub trait OptionalFlag: Sized {
    fn parser() -> FlagParser<Self>;
}

#[diagnostic::do_not_recommend]
impl OptionalFlag for bool {
    fn parser() -> FlagParser<Self> {
        FlagParser {
            is_switch: true,
            ..FlagParser::with_default(|| false)
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: FromStr<Err: Display>> OptionalFlag for Option<T> {
    fn parser() -> FlagParser<Self> {
        FlagParser {
            is_switch: false,
            absent: || None,
            parse: |text| parse(text).map(Some),
            check: check::<T>,
        }
    }
}

pub fn optional_flag<T: OptionalFlag>() -> FlagParser<T> {
    T::parser()
}
