//! The rules for tools' names and schemas.

use std::collections::HashSet;

use serde_json::Value;

use super::Api;
use super::rule::{Report, Rule};
use super::shape::{is_name, text};

/// Checks declarations that have a `name`, and a JSON Schema under `schema_field`.
pub fn check<'a>(
    api: Api,
    tools: impl IntoIterator<Item = &'a Value>,
    schema_field: &str,
    report: &mut Report,
) {
    let mut names = HashSet::new();
    for tool in tools {
        let name = text(&tool["name"]);
        if !is_legal_name(api, name) || !names.insert(name) {
            report.refuse(Rule::ToolName, format!("`{name}` is illegal or repeated"));
        }
        let Some(root) = tool.get(schema_field) else {
            continue;
        };
        if root["type"] != "object" {
            report.refuse(Rule::SchemaRoot, format!("`{name}` takes no object"));
        }
        let may_be_claude = matches!(api, Api::Anthropic | Api::Bedrock);
        for union in ["anyOf", "oneOf", "allOf"] {
            if may_be_claude && root.get(union).is_some() {
                report.refuse(
                    Rule::SchemaRoot,
                    format!("`{name}` has `{union}` at its root"),
                );
            }
        }
        check_schema(api, root, root, report);
    }
}

fn is_legal_name(api: Api, name: &str) -> bool {
    match api {
        Api::Anthropic => is_name(name, "_-", 128),
        Api::Completions | Api::Responses | Api::Bedrock => is_name(name, "_-", 64),
        Api::Google => {
            let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            starts_well && is_name(name, "_.:-", 128)
        }
    }
}

fn check_schema(api: Api, root: &Value, schema: &Value, report: &mut Report) {
    if api == Api::Anthropic
        && let Some(properties) = schema["properties"].as_object()
    {
        for name in properties.keys() {
            if !is_name(name, "_.-", 64) {
                report.refuse(Rule::PropertyName, format!("`{name}` is no legal property"));
            }
        }
    }
    if api != Api::Google && schema["items"].is_array() {
        report.refuse(Rule::SchemaArray, "`items` is a list");
    }
    let is_openai = matches!(api, Api::Completions | Api::Responses);
    if is_openai && schema["type"] == "array" && schema.get("items").is_none() {
        report.refuse(Rule::SchemaArray, "an array has no `items`");
    }
    if let Some(pointer) = text(&schema["$ref"]).strip_prefix("#/")
        && root.pointer(&format!("/{pointer}")).is_none()
    {
        report.refuse(Rule::SchemaReference, format!("`#/{pointer}` is missing"));
    }
    for child in children(schema) {
        check_schema(api, root, child, report);
    }
}

fn children(schema: &Value) -> Vec<&Value> {
    let mut children = Vec::new();
    for keyword in ["properties", "patternProperties", "$defs", "definitions"] {
        if let Some(members) = schema[keyword].as_object() {
            children.extend(members.values());
        }
    }
    for keyword in [
        "items",
        "prefixItems",
        "additionalProperties",
        "anyOf",
        "oneOf",
        "allOf",
    ] {
        match schema.get(keyword) {
            Some(Value::Array(members)) => children.extend(members),
            Some(child) => children.push(child),
            None => {}
        }
    }
    children
}
