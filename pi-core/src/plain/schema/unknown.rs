//! Arguments that the tool does not know.
//!
//! One of them may be what made the call safe, such as `append` or `dry_run`. So it is refused, and
//! dropped only if it says nothing.

use serde_json::{Map, Value};

use super::{MAX_VIOLATIONS, Violation, Walk, field_schemas, item_schema, one_or_many};
use crate::plain::text::{closest, excerpt};

/// The names under which models explain a call. They ask for nothing.
const REMARKS: [&str; 8] = [
    "comment",
    "description",
    "explanation",
    "intent",
    "justification",
    "purpose",
    "reason",
    "thought",
];

/// What it means when an object's schema lists properties and has no `additionalProperties`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unlisted {
    /// The schema is that of a Rust type, which would pass over other keys without a word.
    Refused,
    /// Other keys reach the tool, as JSON Schema has it.
    Passed,
}

pub fn says_nothing(key: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty() || REMARKS.contains(&key),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The problem with `key`, for the model to read.
pub fn describe(key: &str, known: &[&str]) -> String {
    if known.is_empty() {
        return "is unknown, and no argument is taken here".into();
    }
    let advice = match respelling_of(key, known).or_else(|| closest(key, known.iter().copied())) {
        Some(meant) => format!("; did you mean `{meant}`?"),
        None => ".".into(),
    };
    format!(
        "is unknown{advice} The known ones are: {}",
        excerpt(&known.join(", "), 1000)
    )
}

pub fn listed_keys(schema: &Value) -> impl Iterator<Item = &str> {
    schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(Map::keys)
        .map(String::as_str)
}

/// The known key that differs from `key` only in case and separators, as `dryRun` does from
/// `dry_run`.
fn respelling_of<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    let letters = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let wanted = letters(key);
    known.iter().copied().find(|name| letters(name) == wanted)
}

/// Finds the keys that a schema is silent about. Those that it forbids outright are left to
/// validation.
pub struct Search<'a> {
    pub walk: Walk<'a>,
    pub unlisted: Unlisted,
    pub found: Vec<Violation>,
}

impl<'a> Search<'a> {
    /// `schemas` are all that `value` has to fit.
    pub fn visit(&mut self, schemas: &[&'a Value], value: &mut Value, path: &str) {
        if schemas.is_empty() || !(value.is_object() || value.is_array()) {
            return;
        }
        let mut parts = Vec::new();
        for schema in schemas {
            self.collect_parts(schema, value, 0, &mut parts);
        }
        match value {
            Value::Object(fields) => self.visit_fields(&parts, fields, path),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let schemas: Vec<_> = parts
                        .iter()
                        .filter_map(|part| item_schema(part, index))
                        .collect();
                    self.visit(&schemas, item, &format!("{path}[{index}]"));
                }
            }
            _ => {}
        }
    }

    /// Adds `schema`, what it refers to, and of each union the branch that serde would take.
    fn collect_parts(
        &self,
        schema: &'a Value,
        value: &Value,
        depth: usize,
        parts: &mut Vec<&'a Value>,
    ) {
        if !self.walk.step(depth) {
            return;
        }
        parts.push(schema);
        for part in self.walk.included(schema) {
            self.collect_parts(part, value, depth + 1, parts);
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches = one_or_many(schema.get(keyword));
            if let Some(branch) = branches
                .iter()
                .find(|branch| self.walk.fits(branch, value, depth))
            {
                self.collect_parts(branch, value, depth + 1, parts);
            }
        }
    }

    fn visit_fields(&mut self, parts: &[&'a Value], fields: &mut Map<String, Value>, path: &str) {
        let lists_properties = parts.iter().any(|part| part.get("properties").is_some());
        let known: Vec<_> = parts.iter().flat_map(|part| listed_keys(part)).collect();
        fields.retain(|key, field| {
            let separator = if path.is_empty() { "" } else { "." };
            let path = format!("{path}{separator}{}", excerpt(key, 80));
            let schemas: Vec<_> = parts
                .iter()
                .flat_map(|part| field_schemas(part, key))
                .collect();
            if !schemas.is_empty() || !lists_properties {
                self.visit(&schemas, field, &path);
                return true;
            }
            if self.unlisted == Unlisted::Passed && respelling_of(key, &known).is_none() {
                return true;
            }
            if says_nothing(key, field) {
                return false;
            }
            if self.found.len() < MAX_VIOLATIONS {
                self.found.push(Violation {
                    path,
                    problem: describe(key, &known),
                });
            }
            true
        });
    }
}
