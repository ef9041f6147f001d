//! Ways to read a request's JSON.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::rule::{Report, Rule};

pub type Object = Map<String, Value>;

/// A string or a list. Unlike an untagged enum, it keeps the error of the list's item.
pub struct TextOr<T>(std::marker::PhantomData<T>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        if !value.is_string() {
            Vec::<T>::deserialize(value).map_err(D::Error::custom)?;
        }
        Ok(Self(std::marker::PhantomData))
    }
}

pub fn check<T: DeserializeOwned>(value: &Value, report: &mut Report) {
    if let Err(error) = T::deserialize(value) {
        report.refuse(Rule::Types, error);
    }
}

/// The items of a list. Anything else has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string. Anything else is empty.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether `name` is 1 to `limit` letters, digits and characters of `others`.
pub fn is_name(name: &str, others: &str, limit: usize) -> bool {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || others.contains(c);
    (1..=limit).contains(&name.len()) && name.chars().all(is_legal)
}
