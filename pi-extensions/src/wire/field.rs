//! Types for the fields of events, which borrow from the event's text.
//!
//! Servers send null or an empty value of any type for "nothing". Any other value of the wrong type
//! is content that we cannot read. To skip it would leave a hole in the reply, so it is a failure
//! to retry.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::marker::PhantomData;

use pi::prelude::*;
use pi::provider::ProviderError;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The failure for an event, or a part of one, that cannot be read.
pub fn damaged(problem: impl Display, json: &str) -> pi::Error {
    let excerpt = pi::text::excerpt(json, 200);
    ProviderError::transient(format!("the stream is damaged ({problem}): {excerpt}")).into()
}

/// Parses an event. One that is no JSON object may have held text or part of a tool call, so the
/// reply cannot be used.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    if !json.trim_start().starts_with('{') {
        return Err(damaged("expected a JSON object", json));
    }
    serde_json::from_str(json).map_err(|error| damaged(error, json))
}

/// A field that is read only when it is needed, because its type depends on the event or on the
/// server.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    /// Its JSON text.
    pub fn json(self) -> &'a str {
        self.0.map_or("null", RawValue::get)
    }

    /// Whether it is null or absent.
    pub fn is_null(self) -> bool {
        self.0.is_none()
    }

    /// Whether it is one of the spellings of "nothing".
    pub fn is_empty(self) -> bool {
        let json = self.json();
        match json.strip_prefix(['{', '[']) {
            Some(rest) => rest.trim_start().len() == 1,
            None => matches!(json, "null" | "false" | "\"\""),
        }
    }

    /// Whether it is `true`.
    pub fn is_true(self) -> bool {
        self.json() == "true"
    }

    /// Whether it is a list.
    pub fn is_list(self) -> bool {
        self.json().starts_with('[')
    }

    /// Whether it is an object.
    pub fn is_object(self) -> bool {
        self.json().starts_with('{')
    }

    /// A string that is part of the reply. It is copied only if it has escapes.
    pub fn string(self) -> Result<Cow<'a, str>> {
        let Some(json) = self.0.map(RawValue::get) else {
            return Ok(Cow::default());
        };
        if let Some(rest) = json.strip_prefix('"')
            && let Some(plain) = rest.strip_suffix('"')
            && !plain.contains('\\')
        {
            return Ok(plain.into());
        }
        if self.is_empty() {
            return Ok(Cow::default());
        }
        serde_json::from_str(json).map_err(|_| damaged("expected a string", json))
    }

    /// A string that the reply can do without, such as an id. Any other value means an empty one.
    pub fn label(self) -> Cow<'a, str> {
        self.string().unwrap_or_default()
    }

    /// The JSON text of a call's arguments, which some servers send as an object.
    pub fn arguments(self) -> Result<Cow<'a, str>> {
        if self.is_object() {
            return Ok(self.json().into());
        }
        self.string()
    }

    /// A whole number that is not negative, if it is one.
    pub fn number(self) -> Option<u64> {
        self.json().parse().ok()
    }

    /// A number of tokens, where anything else means none.
    pub fn count(self) -> u64 {
        self.number().unwrap_or_default()
    }

    /// An object that is part of the reply.
    pub fn object<T: Deserialize<'a> + Default>(self) -> Result<T> {
        if self.is_empty() {
            return Ok(T::default());
        }
        parse(self.json())
    }

    /// An object that the reply can do without, such as its token counts.
    pub fn optional<T: Deserialize<'a>>(self) -> Option<T> {
        if !self.is_object() {
            return None;
        }
        serde_json::from_str(self.json()).ok()
    }

    /// A list of objects that is part of the reply.
    pub fn list<T: Deserialize<'a> + Default>(self) -> Result<List<T>> {
        serde_json::from_str(self.json()).map_err(|error| damaged(error, self.json()))
    }

    /// All of it, for data that is kept as it came.
    pub fn value(self) -> Result<Value> {
        serde_json::from_str(self.json()).map_err(|error| damaged(error, self.json()))
    }
}

/// An object that is parsed with its event. "Nothing" gives the default.
#[derive(Default)]
pub struct Object<T>(pub T);

/// A list of objects that is parsed with its event. "Nothing" gives an empty one.
#[derive(Default)]
pub struct List<T>(Vec<Object<T>>);

impl<T> List<T> {
    /// The objects.
    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|object| &object.0)
    }
}

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = OrNothing(Shape::Object, PhantomData);
        deserializer.deserialize_any(visitor).map(Self)
    }
}

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = OrNothing(Shape::List, PhantomData);
        deserializer.deserialize_any(visitor).map(Self)
    }
}

#[derive(PartialEq, Eq)]
enum Shape {
    Object,
    List,
}

/// Reads a `T` from a value of the given shape, and its default from "nothing".
struct OrNothing<T>(Shape, PhantomData<T>);

impl<'de, T: Deserialize<'de> + Default> OrNothing<T> {
    fn default_if<E: de::Error>(self, is_empty: bool, found: Unexpected) -> Result<T, E> {
        if is_empty {
            return Ok(T::default());
        }
        Err(E::invalid_type(found, &self))
    }
}

impl<'de, T: Deserialize<'de> + Default> Visitor<'de> for OrNothing<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.0 {
            Shape::Object => "an object",
            Shape::List => "a list",
        })
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<T, E> {
        self.default_if(!value, Unexpected::Bool(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.default_if(text.is_empty(), Unexpected::Other("string"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<T, A::Error> {
        if self.0 == Shape::List {
            return T::deserialize(SeqAccessDeserializer::new(items));
        }
        let first = items.next_element::<IgnoredAny>()?;
        self.default_if(first.is_none(), Unexpected::Seq)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        if self.0 == Shape::Object {
            return T::deserialize(MapAccessDeserializer::new(fields));
        }
        let first = fields.next_key::<IgnoredAny>()?;
        self.default_if(first.is_none(), Unexpected::Map)
    }
}
