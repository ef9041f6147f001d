//! A server's tools as ours.

use std::hash::BuildHasher;
use std::sync::Arc;

use pi::prelude::*;
use pi::serde_json::Map;
use pi::{Annotations, Tool};

use super::content;
use super::link::Link;

/// Providers refuse a tool with a longer name.
const MAX_NAME_BYTES: usize = 64;
const SCHEMA_TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// `mcp__SERVER__ITEM`, with a hash in place of its end if that is too long or `taken`.
pub fn local_name(server: &str, item: &str, taken: impl Fn(&str) -> bool) -> String {
    let name = format!("mcp__{server}__{item}").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.len() <= MAX_NAME_BYTES && !taken(&name) {
        return name;
    }
    let hash = fnv::FnvBuildHasher::default().hash_one(item) as u32;
    let suffix = format!("_{hash:08x}");
    let stem = pi::text::head(&name, MAX_NAME_BYTES - suffix.len());
    format!("{stem}{suffix}")
}

/// A tool called `name` that passes its calls on to the server.
pub fn wrap(name: &str, tool: &rmcp::model::Tool, link: &Arc<Link>) -> Result<Tool> {
    let schema = schema(&tool.input_schema)?;
    let description = tool.description.clone().unwrap_or_default();
    let label = format!("{} {}", link.name(), tool.name);
    let link = link.clone();
    let remote_name = tool.name.clone();
    let run = move |arguments: Value, ctx: ToolContext| {
        let link = link.clone();
        let params = json!({ "name": remote_name, "arguments": arguments });
        async move {
            let result = link.request("tools/call", params, Some(&ctx)).await?;
            Ok(content::tool_output(result))
        }
    };
    let mut wrapped = Tool::with_schema(name, description, schema, run).label(label);
    if let Some(hints) = &tool.annotations {
        let annotations = Annotations::default()
            .read_only(hints.read_only_hint)
            .destructive(hints.destructive_hint)
            .idempotent(hints.idempotent_hint)
            .open_world(hints.open_world_hint);
        wrapped = wrapped.with_annotations(annotations);
    }
    if let Some(schema) = &tool.output_schema {
        wrapped = wrapped.with_output_schema(Map::clone(schema).into());
    }
    Ok(wrapped)
}

/// A provider refuses the whole request over one schema that it does not like.
fn schema(given: &Map<String, Value>) -> Result<Value> {
    let mut given = given.clone();
    given.retain(|keyword, value| keyword != "$schema" && !value.is_null());
    let mut schema = json!({ "type": "object", "properties": {} });
    pi::json::merge(&mut schema, &given.into());
    check_and_complete(&mut schema)?;
    Ok(schema)
}

fn check_and_complete(schema: &mut Value) -> Result<()> {
    let types = match schema.get("type") {
        Some(Value::Array(types)) => types.as_slice(),
        Some(single) => std::slice::from_ref(single),
        None => &[],
    };
    for name in types {
        let is_known = SCHEMA_TYPES.iter().any(|known| name == known);
        ensure!(is_known, "its schema has an unknown type");
    }
    ensure!(
        schema.get("required").is_none_or(Value::is_array),
        "`required` in its schema is no list"
    );
    ensure!(
        schema.get("properties").is_none_or(Value::is_object),
        "`properties` in its schema is no object"
    );
    if schema["type"] == "array" && schema.get("items").is_none() {
        schema["items"] = json!({});
    }
    for child in pi::schema::children_mut(schema) {
        check_and_complete(child)?;
    }
    Ok(())
}
