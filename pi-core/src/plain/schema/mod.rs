//! JSON schemas of tool params: making them, and holding arguments to them.

mod repair;
mod typebox;
mod unknown;
mod validate;

use std::cell::Cell;
use std::fmt;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

pub(crate) use self::repair::as_integer;
use self::unknown::{Search, Unlisted};

/// How deep arguments may nest.
pub(crate) const MAX_NESTING: usize = 64;
const MAX_VIOLATIONS: usize = 20;
/// How many schemas may stand between the root and a value. Unions and references add some at each
/// level of the value.
const MAX_SCHEMA_DEPTH: usize = 4 * MAX_NESTING;

// A walk's budget is `BASE_STEPS`, and `STEPS_PER_NODE` for each node of the value. A string counts
// as one more node for each `STRING_BYTES_PER_NODE`.
const BASE_STEPS: usize = 100_000;
const STEPS_PER_NODE: usize = 200;
const STRING_BYTES_PER_NODE: usize = 16;

/// The schema of `T`, in the form that TypeBox gives the same shape.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let schema = settings.into_generator().into_root_schema_for::<T>();
    typebox::convert(schema.to_value())
}

/// The schema of a `T` that a tool has returned. `None` if that is text, nothing, or any JSON at
/// all.
pub(crate) fn of_output<T: JsonSchema>() -> Option<Value> {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    let schema = schema.to_value();
    let is_any = schema
        .as_object()
        .is_none_or(|keywords| keywords.is_empty());
    // A string is the result's text, and leaves no details.
    let may_be_text = one_or_many(schema.get("type"))
        .iter()
        .any(|name| name == "string");
    if is_any || may_be_text || schema["type"] == "null" {
        return None;
    }
    Some(schema)
}

/// The ways in which `value` does not fit `schema`, up to the first twenty.
pub fn validate(schema: &Value, value: &Value) -> Vec<Violation> {
    Walk::new(schema, value).violations(value)
}

/// Mends the slips that lose nothing, such as `"3"` for `3`, and then gives the violations that are
/// left.
///
/// After them come the keys that differ from a listed one only in case or separators, as `dryRun`
/// does from `dry_run`. The schema may allow those, but their reader would miss them.
pub fn repair(schema: &Value, value: &mut Value) -> Vec<Violation> {
    repair_and_check(schema, value, Unlisted::Passed)
}

/// Like [`repair`], for the schema of a Rust type, which takes only the keys that it lists.
pub(crate) fn repair_for_type(schema: &Value, value: &mut Value) -> Vec<Violation> {
    repair_and_check(schema, value, Unlisted::Refused)
}

fn repair_and_check(schema: &Value, value: &mut Value, unlisted: Unlisted) -> Vec<Violation> {
    let walk = Walk::new(schema, value);
    if walk.gave_up() {
        return validate(schema, value);
    }
    walk.repair(schema, value, 0);
    let mut search = Search {
        walk: Walk::new(schema, value),
        unlisted,
        found: Vec::new(),
    };
    search.visit(&[schema], value, "");
    let mut violations = validate(schema, value);
    violations.extend(search.found);
    violations
}

/// The schemas directly inside `schema`. A walk must go by these, because a field may be called
/// `title` or `format`.
pub fn children_mut(schema: &mut Value) -> impl Iterator<Item = &mut Value> {
    let keywords = schema.as_object_mut().into_iter().flatten();
    keywords.flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(map)) => {
            map.values_mut().collect()
        }
        ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(list)) => {
            list.iter_mut().collect()
        }
        (
            "items"
            | "additionalItems"
            | "additionalProperties"
            | "propertyNames"
            | "contains"
            | "not",
            one,
        ) => vec![one],
        _ => Vec::new(),
    })
}

/// One way in which a value does not fit its schema.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// Where, such as `edits[0].oldText`. Empty for the value as a whole.
    pub path: String,
    /// What is wrong there.
    pub problem: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() {
            "the arguments"
        } else {
            &self.path
        };
        write!(f, "{path}: {}", self.problem)
    }
}

/// One pass over a value. Unions can take exponential time and references can loop, so a pass has a
/// budget of steps.
struct Walk<'a> {
    root: &'a Value,
    steps_left: Cell<usize>,
}

impl<'a> Walk<'a> {
    fn new(root: &'a Value, value: &Value) -> Self {
        /// `None` if the value nests too deep.
        fn size(value: &Value, depth: usize) -> Option<usize> {
            if depth > MAX_NESTING {
                return None;
            }
            let inner: usize = match value {
                Value::Array(items) => items
                    .iter()
                    .map(|item| size(item, depth + 1))
                    .sum::<Option<_>>()?,
                Value::Object(fields) => fields
                    .values()
                    .map(|field| size(field, depth + 1))
                    .sum::<Option<_>>()?,
                Value::String(text) => text.len() / STRING_BYTES_PER_NODE,
                _ => 0,
            };
            Some(inner + 1)
        }
        let budget = match size(value, 0) {
            Some(size) => BASE_STEPS + STEPS_PER_NODE * size,
            None => 0,
        };
        Self {
            root,
            steps_left: Cell::new(budget),
        }
    }

    /// Takes a step at `depth` schemas from the root, if the budget allows.
    fn step(&self, depth: usize) -> bool {
        let left = if depth > MAX_SCHEMA_DEPTH {
            0
        } else {
            self.steps_left.get().saturating_sub(1)
        };
        self.steps_left.set(left);
        left > 0
    }

    fn gave_up(&self) -> bool {
        self.steps_left.get() == 0
    }

    /// What `schema`'s `$ref` points at inside the root.
    fn referent(&self, schema: &Value) -> Option<&'a Value> {
        let reference = schema.get("$ref")?.as_str()?;
        self.root.pointer(reference.strip_prefix('#')?)
    }

    /// The other schemas that a value of `schema` must fit: those of `$ref` and `allOf`.
    fn included<'s>(&self, schema: &'s Value) -> impl Iterator<Item = &'s Value>
    where
        'a: 's,
    {
        let all_of = one_or_many(schema.get("allOf"));
        self.referent(schema).into_iter().chain(all_of)
    }
}

/// The strings or other values of a keyword that holds one or a list.
fn one_or_many(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(list)) => list,
        Some(one) => std::slice::from_ref(one),
        None => &[],
    }
}

/// A pattern that needs look-around or other syntax that we lack gives `None`, and is left to the
/// tool.
fn matches_pattern(pattern: &str, text: &str) -> Option<bool> {
    if pattern == typebox::ANY_KEY {
        return Some(!text.contains('\n'));
    }
    let regex = regex_lite::Regex::new(pattern).ok()?;
    Some(regex.is_match(text))
}

/// The schemas that the field `key` of an object must fit.
fn field_schemas<'a>(schema: &'a Value, key: &str) -> Vec<&'a Value> {
    let mut schemas = Vec::new();
    if let Some(listed) = schema["properties"].get(key) {
        schemas.push(listed);
    }
    if let Some(patterns) = schema["patternProperties"].as_object() {
        for (pattern, field_schema) in patterns {
            if matches_pattern(pattern, key) == Some(true) {
                schemas.push(field_schema);
            }
        }
    }
    if schemas.is_empty()
        && let Some(additional) = schema.get("additionalProperties")
    {
        schemas.push(additional);
    }
    schemas
}

/// The schema that the item at `index` of a list must fit, in TypeBox's tuple form or in that of
/// draft 2020-12.
fn item_schema(schema: &Value, index: usize) -> Option<&Value> {
    let items = schema.get("items");
    if let Some(Value::Array(tuple)) = items {
        return tuple.get(index).or(schema.get("additionalItems"));
    }
    schema["prefixItems"].get(index).or(items)
}

fn has_type(value: &Value, name: &Value) -> bool {
    match (name.as_str(), value) {
        (Some("integer"), Value::Number(number)) => {
            number.as_f64().is_some_and(|number| number.fract() == 0.0)
        }
        (Some("null"), Value::Null)
        | (Some("boolean"), Value::Bool(_))
        | (Some("number"), Value::Number(_))
        | (Some("string"), Value::String(_))
        | (Some("array"), Value::Array(_))
        | (Some("object"), Value::Object(_)) => true,
        _ => false,
    }
}

/// A field that `wanted` requires, and that `offered` does not have.
pub(crate) fn missing_field(wanted: &Value, offered: &Value) -> Option<String> {
    let mut required = wanted["required"]
        .as_array()?
        .iter()
        .filter_map(Value::as_str);
    let missing = required.find(|field| offered["properties"].get(field).is_none())?;
    Some(missing.into())
}
