//! What a type of settings looks like. serde has no reflection, but a type says what it expects when
//! it is deserialised. So each field is tried in turn, with a deserialiser that only takes note.

use std::cell::Cell;

use anyhow::Result;
use serde::de::value::{Error, MapDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::Value;

/// Sections within sections are followed this far, which also ends a recursive type.
const MAX_DEPTH: usize = 3;

/// One setting.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Field {
    /// The keys that lead to it in `settings.json`.
    pub path: Vec<&'static str>,
    /// What it holds.
    pub kind: FieldKind,
    /// The key of the type's section, unless the type is that of the whole file.
    section: Option<&'static str>,
    check: fn(&Value, &str) -> Result<()>,
}

/// What a setting holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldKind {
    /// `true` or `false`.
    Switch,
    /// A number.
    Number,
    /// A string.
    Text,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// A list, a map, or any of several kinds.
    Json,
}

impl Field {
    /// The fields of `T`, which is the type of the `section` or else of the whole file.
    pub fn all_of<T: DeserializeOwned>(section: Option<&'static str>) -> Vec<Self> {
        let mut fields = Vec::new();
        let mut pending = vec![Vec::new()];
        while let Some(path) = pending.pop() {
            let found = Cell::new(Found::Kind(FieldKind::Json));
            // This always fails, once the probe has reached its field.
            let _ = T::deserialize(Probe {
                path: &path,
                found: &found,
            });
            let kind = match found.get() {
                Found::Struct(names) if path.len() < MAX_DEPTH => {
                    pending.extend(names.iter().rev().map(|name| [&path[..], &[name]].concat()));
                    continue;
                }
                Found::Struct(_) => FieldKind::Json,
                Found::Kind(kind) => kind,
            };
            fields.push(Self {
                path: section.into_iter().chain(path).collect(),
                kind,
                section,
                check: |value, key| super::lenient::read::<T>(value, key).map(drop),
            });
        }
        fields
    }

    /// Its path, with dots.
    pub fn key(&self) -> String {
        self.path.join(".")
    }

    /// Its value in `settings`, or null.
    pub fn value_in<'a>(&self, settings: &'a Value) -> &'a Value {
        self.path
            .iter()
            .fold(settings, |section, key| &section[key])
    }

    /// Fails unless `settings` would still fit the type with this field set to `value`.
    pub fn check(&self, value: &Value, settings: &Value) -> Result<()> {
        let change = self.path.iter().rev().fold(
            value.clone(),
            |inner, key| serde_json::json!({ *key: inner }),
        );
        let mut changed = settings.clone();
        crate::plain::json::merge(&mut changed, &change);
        match self.section {
            Some(key) => (self.check)(&changed[key], key),
            None => (self.check)(&changed, ""),
        }
    }
}

#[derive(Clone, Copy)]
enum Found {
    Kind(FieldKind),
    Struct(&'static [&'static str]),
}

/// Leads down `path`, and notes what is expected there.
struct Probe<'a> {
    path: &'a [&'static str],
    found: &'a Cell<Found>,
}

impl Probe<'_> {
    fn note<T>(self, found: Found) -> Result<T, Error> {
        self.found.set(found);
        Err(Error::custom("the probe has arrived"))
    }
}

macro_rules! note_kind {
    ($kind:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
            self.note(Found::Kind(FieldKind::$kind))
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    note_kind!(Json: deserialize_any);
    note_kind!(Switch: deserialize_bool);
    note_kind!(Text: deserialize_str deserialize_string deserialize_char);
    note_kind!(Number: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    note_kind!(Number: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    note_kind!(Number: deserialize_f32 deserialize_f64);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Error> {
        self.note(Found::Kind(FieldKind::Choice(variants)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Some((key, path)) = self.path.split_first() else {
            return self.note(Found::Struct(fields));
        };
        let inner = Probe { path, ..self };
        visitor.visit_map(MapDeserializer::new([(*key, inner)].into_iter()))
    }

    serde::forward_to_deserialize_any! {
        bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl IntoDeserializer<'_> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
