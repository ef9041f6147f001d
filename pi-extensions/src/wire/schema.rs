//! Tool schemas in the dialect that providers take.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use pi::prelude::*;
use serde_json::Map;

/// New names of properties, by their old ones.
pub type Renames = BTreeMap<String, String>;

/// Anthropic's limit on the name of a property.
const MAX_NAME_BYTES: usize = 64;

/// A bound on the references that are followed at a schema's root, which may form a circle.
const MAX_REFERENCES: usize = 64;

/// Rewrites a schema so that no provider refuses it, and returns the aliases that it gave to
/// properties. Any API may lead to any vendor, so all get the same form.
///
/// The outcome may allow more than the tool does. Calls are still checked against the original.
pub fn make_portable(schema: &mut Value) -> Renames {
    flatten_root(schema);
    rewrite(schema);
    let mut renames = Renames::new();
    alias_properties(schema, &mut renames);
    if !renames.is_empty() {
        rename_mentions(schema, &renames);
    }
    renames
}

/// Anthropic and OpenAI take only a plain object at the root. It gets the properties of all the
/// alternatives.
fn flatten_root(schema: &mut Value) {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let mut references_left = MAX_REFERENCES;
    flatten(&mut root, schema, &mut references_left);
    // The dialect is always 2020-12 after `rewrite`.
    for keyword in ["$schema", "not", "enum", "const", "if", "then", "else"] {
        root.shift_remove(keyword);
    }
    root.insert("type".into(), "object".into());
    if !root.get("properties").is_some_and(Value::is_object) {
        root.insert("properties".into(), json!({}));
    }
    if !root.get("required").is_some_and(Value::is_array) {
        root.shift_remove("required");
    }
    let original = std::mem::replace(schema, root.into());
    for keyword in ["allOf", "anyOf", "oneOf"] {
        if let Some(members) = original.get(keyword) {
            keep_if_referred_to(schema, keyword, members);
        }
    }
}

/// Moves the root's former alternatives to `$defs`, if a reference would otherwise lead nowhere.
fn keep_if_referred_to(schema: &mut Value, keyword: &str, members: &Value) {
    let name = format!("root_{keyword}");
    let old = format!("#/{keyword}/");
    let new = format!("#/$defs/{name}/{keyword}/");
    if !redirect_references(schema, &old, &new) {
        return;
    }
    let mut definition = json!({ keyword: members });
    redirect_references(&mut definition, &old, &new);
    if !schema["$defs"].is_object() {
        schema["$defs"] = json!({});
    }
    schema["$defs"][name] = definition;
}

/// Replaces the start of references, and says whether any had it.
fn redirect_references(schema: &mut Value, old: &str, new: &str) -> bool {
    let mut has_any = false;
    for child in pi::schema::children_mut(schema) {
        has_any |= redirect_references(child, old, new);
    }
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && let Some(rest) = reference.strip_prefix(old)
    {
        *reference = format!("{new}{rest}");
        has_any = true;
    }
    has_any
}

fn flatten(object: &mut Map<String, Value>, document: &Value, references_left: &mut usize) {
    for keyword in ["$ref", "allOf", "anyOf", "oneOf"] {
        let members = match object.shift_remove(keyword) {
            Some(Value::Array(members)) => members,
            Some(Value::String(reference)) if *references_left > 0 => {
                *references_left -= 1;
                let target = document.pointer(reference.trim_start_matches('#'));
                match target {
                    Some(target) => vec![target.clone()],
                    None => Vec::new(),
                }
            }
            _ => continue,
        };
        let mut flat_members = Vec::new();
        for member in members {
            if let Value::Object(mut member) = member {
                flatten(&mut member, document, references_left);
                flat_members.push(member);
            }
        }
        let is_choice = matches!(keyword, "anyOf" | "oneOf");
        merge_members(object, &flat_members, is_choice);
    }
}

fn merge_members(object: &mut Map<String, Value>, members: &[Map<String, Value>], is_choice: bool) {
    let mut required = required_of(object).to_vec();
    // The name of each property, with the different schemas that the members give it.
    let mut forms: Vec<(&String, Vec<&Value>)> = Vec::new();
    for member in members {
        for name in required_of(member) {
            let all_require = members.iter().all(|one| required_of(one).contains(name));
            if (all_require || !is_choice) && !required.contains(name) {
                required.push(name.clone());
            }
        }
        let Some(Value::Object(properties)) = member.get("properties") else {
            continue;
        };
        for (name, form) in properties {
            match forms.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) if known.contains(&form) => {}
                Some((_, known)) => known.push(form),
                None => forms.push((name, vec![form])),
            }
        }
    }
    if let Value::Object(properties) = object.entry("properties").or_insert(json!({})) {
        for (name, forms) in forms {
            let merged = match forms.as_slice() {
                [only] => (*only).clone(),
                _ if is_choice => json!({ "anyOf": forms }),
                _ => json!({ "allOf": forms }),
            };
            properties.entry(name).or_insert(merged);
        }
    }
    if !required.is_empty() {
        object.insert("required".into(), required.into());
    }
}

fn required_of(object: &Map<String, Value>) -> &[Value] {
    match object.get("required") {
        Some(Value::Array(names)) => names,
        _ => &[],
    }
}

fn alias_properties(schema: &mut Value, renames: &mut Renames) {
    for child in pi::schema::children_mut(schema) {
        alias_properties(child, renames);
    }
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };
    if properties.keys().all(|name| is_legal_name(name)) {
        return;
    }
    for (name, mut property) in std::mem::take(properties) {
        if is_legal_name(&name) {
            properties.insert(name, property);
            continue;
        }
        if let Value::Object(keywords) = &mut property {
            let description = keywords.get("description").and_then(Value::as_str);
            let description = format!("Stands for `{name}`. {}", description.unwrap_or_default());
            keywords.insert("description".into(), description.trim_end().into());
        }
        let alias = alias_of(&name);
        properties.insert(alias.clone(), property);
        renames.insert(name, alias);
    }
}

/// Follows the aliases in `required` and `$ref`, which name properties too.
fn rename_mentions(schema: &mut Value, renames: &Renames) {
    for child in pi::schema::children_mut(schema) {
        rename_mentions(child, renames);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        for name in required {
            if let Some(alias) = name.as_str().and_then(|name| renames.get(name)) {
                *name = alias.as_str().into();
            }
        }
    }
    if let Some(Value::String(reference)) = schema.get_mut("$ref") {
        let mut steps: Vec<&str> = reference.split('/').collect();
        for at in 1..steps.len() {
            if steps[at - 1] == "properties"
                && let Some(alias) = renames.get(steps[at])
            {
                steps[at] = alias;
            }
        }
        *reference = steps.join("/");
    }
}

fn is_legal_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')
}

fn is_legal_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_legal_character)
}

/// The hash keeps the alias apart from other properties, and from the keys of free-form values.
fn alias_of(name: &str) -> String {
    let hash = fnv::FnvBuildHasher::default().hash_one(name);
    let six_hex_digits = hash & 0xff_ffff;
    let suffix = format!("_{six_hex_digits:06x}");
    let legal = name.chars().filter(|c| is_legal_character(*c));
    let stem: String = legal.take(MAX_NAME_BYTES - suffix.len()).collect();
    stem + &suffix
}

/// Renames the keys of a call's arguments, at any depth.
pub fn rename_keys(value: &mut Value, renames: &Renames) {
    match value {
        Value::Array(items) => {
            for item in items {
                rename_keys(item, renames);
            }
        }
        Value::Object(fields) => {
            for (name, mut field) in std::mem::take(fields) {
                rename_keys(&mut field, renames);
                let name = renames.get(&name).cloned().unwrap_or(name);
                fields.insert(name, field);
            }
        }
        _ => {}
    }
}

/// Rewrites older and non-standard habits for JSON Schema 2020-12, which Anthropic checks schemas
/// against.
fn rewrite(schema: &mut Value) {
    for child in pi::schema::children_mut(schema) {
        rewrite(child);
    }
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    if let Some(Value::Array(members)) = keywords.get("items").cloned() {
        if keywords.shift_remove("additionalItems") == Some(false.into()) {
            keywords.insert("maxItems".into(), members.len().into());
            // OpenAI refuses an array without `items`.
            keywords.insert("items".into(), json!({ "anyOf": members }));
        } else {
            keywords.insert("items".into(), json!({}));
        }
        keywords.insert("prefixItems".into(), members.into());
    }
    if keywords.get("type").is_some_and(|kind| kind == "array") {
        keywords.entry("items").or_insert(json!({}));
    }
    // Draft 3 has `required` on the property itself.
    if keywords
        .get("required")
        .is_some_and(|names| !names.is_array())
    {
        keywords.shift_remove("required");
    }
    // Draft 4 has these as flags on the inclusive bounds.
    for (exclusive, inclusive) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if let Some(&Value::Bool(is_exclusive)) = keywords.get(exclusive) {
            keywords.shift_remove(exclusive);
            if is_exclusive && let Some(bound) = keywords.shift_remove(inclusive) {
                keywords.insert(exclusive.into(), bound);
            }
        }
    }
    // This keyword is OpenAPI's own, and servers that check schemas may refuse it.
    if keywords.shift_remove("nullable") == Some(true.into())
        && let Some(kind @ Value::String(_)) = keywords.get_mut("type")
        && kind != "null"
    {
        *kind = json!([kind.take(), "null"]);
    }
    // Grammar-based servers know `additionalProperties` and not `patternProperties`.
    if let Some(Value::Object(patterns)) = keywords.get("patternProperties")
        && patterns.len() == 1
        && let Some(values) = patterns.get("^.*$").cloned()
    {
        keywords.shift_remove("patternProperties");
        keywords.insert("additionalProperties".into(), values);
    }
}
