//! Rewrites schemars' output into the forms that TypeBox emits, which models and providers have met
//! most.

use serde_json::{Map, Value, json};

use super::children_mut;
use crate::plain::text::unwrap_doc;

/// TypeBox's pattern for the keys of a record of strings.
pub const ANY_KEY: &str = "^.*$";
const INTEGER_KEY: &str = "^-?(?:0|[1-9][0-9]*)$";

type Schema = Map<String, Value>;

pub fn convert(mut root: Value) -> Value {
    // The params type's own doc comment is for programmers. The model has the tool's description.
    if let Some(root) = root.as_object_mut() {
        root.shift_remove("description");
    }
    rewrite(&mut root);
    root
}

fn rewrite(value: &mut Value) {
    if *value == Value::Bool(true) {
        *value = json!({});
    }
    let Some(schema) = value.as_object_mut() else {
        return;
    };
    if let Some(branches) = schema.shift_remove("oneOf") {
        // Two flattened enums give two unions, which schemars puts under `allOf`, so this replaces
        // nothing.
        schema.insert("anyOf".into(), branches);
    }
    unwrap_optional_fields(schema);
    split_nullable(schema);
    for child in children_mut(value) {
        rewrite(child);
    }

    let Some(schema) = value.as_object_mut() else {
        return;
    };
    schema.shift_remove("title");
    if schema.get("default") == Some(&Value::Null) {
        schema.shift_remove("default");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = unwrap_doc(description);
    }
    schema.retain(|keyword, value| keyword != "description" || value != "");
    fold_unit_variants(schema);
    match schema.get("type").and_then(Value::as_str) {
        Some("integer" | "number") => {
            schema.shift_remove("format");
        }
        Some("object") => rewrite_object(schema),
        Some("array") => rewrite_tuple(schema),
        _ => {}
    }
    sort_keywords(schema);
}

/// An `Option<T>` field is a plain `T` that is left out of `required`.
fn unwrap_optional_fields(schema: &mut Schema) {
    let required = schema
        .get("required")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };
    for (name, field) in properties {
        let is_required = required.iter().any(|key| key == name.as_str());
        if !is_required && let Some(field) = field.as_object_mut() {
            remove_null(field);
        }
    }
}

/// Takes `null` out of what `schema` allows, and says whether it was there.
fn remove_null(schema: &mut Schema) -> bool {
    let mut remove = |keyword: &str, is_null: fn(&Value) -> bool| match schema.get_mut(keyword) {
        Some(Value::Array(list)) if list.len() > 1 => {
            let length = list.len();
            list.retain(|item| !is_null(item));
            list.len() < length
        }
        _ => false,
    };
    let mut removed = remove("type", |name| name == "null");
    removed |= remove("enum", Value::is_null);
    removed |= remove("anyOf", |branch| branch["type"] == "null");
    removed |= remove("oneOf", |branch| branch["type"] == "null");
    // A list with one choice left is replaced by that choice.
    if let Some(Value::Array(types)) = schema.get("type")
        && let [name] = types.as_slice()
    {
        schema.insert("type".into(), name.clone());
    }
    if let Some(Value::Array(branches)) = schema.get("anyOf")
        && let [Value::Object(branch)] = branches.as_slice()
    {
        let mut merged = branch.clone();
        schema.shift_remove("anyOf");
        merged.append(schema);
        *schema = merged;
    }
    removed
}

/// Where `null` is a real value, as in `Vec<Option<T>>`, TypeBox has a union and not a list of
/// types.
fn split_nullable(schema: &mut Schema) {
    if schema.get("type").is_some_and(Value::is_array) && remove_null(schema) {
        let mut inner = std::mem::take(schema);
        // These two describe the whole union, and not its first branch.
        let description = inner.shift_remove("description");
        let default = inner.shift_remove("default");
        schema.insert("anyOf".into(), json!([inner, { "type": "null" }]));
        if let Some(description) = description {
            schema.insert("description".into(), description);
        }
        if let Some(default) = default {
            schema.insert("default".into(), default);
        }
    }
}

/// An enum of documented unit variants is one `enum`, with the variants' docs in its description.
fn fold_unit_variants(schema: &mut Schema) {
    let Some(Value::Array(branches)) = schema.get("anyOf") else {
        return;
    };
    let mut names = Vec::new();
    let mut lines = Vec::new();
    if let Some(Value::String(description)) = schema.get("description") {
        lines.push(description.clone());
    }
    for branch in branches {
        if let Some(name) = branch["const"].as_str() {
            names.push(Value::from(name));
            if let Some(doc) = branch["description"].as_str()
                && !doc.is_empty()
            {
                lines.push(format!("- {name}: {doc}"));
            }
        } else if let Some(several) = branch["enum"].as_array()
            && branch["type"] == "string"
        {
            names.extend_from_slice(several);
        } else {
            return;
        }
    }
    let description = lines.join("\n");
    schema.shift_remove("anyOf");
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), names.into());
    if !description.is_empty() {
        schema.insert("description".into(), description.into());
    }
}

fn rewrite_object(schema: &mut Schema) {
    let is_record = !schema.contains_key("properties");
    if let Some(Value::Object(patterns)) = schema.get_mut("patternProperties") {
        // schemars' own patterns for signed and unsigned integer keys.
        if let Some(values) = patterns
            .shift_remove(r"^-?\d+$")
            .or_else(|| patterns.shift_remove(r"^\d+$"))
        {
            patterns.insert(INTEGER_KEY.into(), values);
            schema.shift_remove("additionalProperties");
        }
    } else if is_record
        && schema
            .get("additionalProperties")
            .is_some_and(Value::is_object)
    {
        let values = schema.shift_remove("additionalProperties");
        schema.insert("patternProperties".into(), json!({ ANY_KEY: values }));
    } else if is_record {
        schema.insert("properties".into(), json!({}));
    }
}

fn rewrite_tuple(schema: &mut Schema) {
    if let Some(items) = schema.shift_remove("prefixItems") {
        schema.shift_remove("maxItems");
        schema.insert("additionalItems".into(), false.into());
        schema.insert("items".into(), items);
    }
}

/// TypeBox puts the structure first and the options after it.
fn sort_keywords(schema: &mut Schema) {
    const FIRST: [&str; 9] = [
        "type",
        "required",
        "properties",
        "patternProperties",
        "additionalItems",
        "items",
        "enum",
        "const",
        "anyOf",
    ];
    let mut keywords: Vec<_> = std::mem::take(schema).into_iter().collect();
    keywords.sort_by_key(|(keyword, _)| {
        FIRST
            .iter()
            .position(|first| first == keyword)
            .unwrap_or(FIRST.len())
    });
    schema.extend(keywords);
}
