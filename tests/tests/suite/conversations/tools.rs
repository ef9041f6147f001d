//! Tools with awkward results, and with schemas such as MCP servers have.

use fastrand::Rng;
use pi::Tool;

use crate::prelude::*;

/// The tools that the model calls.
pub const CALLED: [&str; 5] = ["echo", "hang", "picture", "broken_picture", "silent"];

const FILLER_COUNT: usize = 130;

fn foreign_schemas() -> [(&'static str, Value); 7] {
    let string = json!({ "type": "string" });
    let object = |properties: Value| json!({ "type": "object", "properties": properties });
    let mut either = object(json!({ "id": string, "url": string }));
    either["anyOf"] = json!([{ "required": ["id"] }, { "required": ["url"] }]);
    let variants = [
        object(json!({ "a": string })),
        object(json!({ "b": string })),
    ];
    let mut tree = object(json!({ "root": { "$ref": "#/$defs/node" } }));
    tree["$defs"] = json!({ "node": object(json!({ "next": { "$ref": "#/$defs/node" } })) });
    [
        ("either", either),
        ("variants", json!({ "type": "object", "oneOf": variants })),
        ("tree", tree),
        ("query", object(json!({ "$filter": string }))),
        (
            "nested",
            object(json!({ "range": object(json!({ "StartTime<": string })) })),
        ),
        (
            "pair",
            object(json!({ "at": { "type": "array", "items": [string, string] } })),
        ),
        ("list", object(json!({ "all": { "type": "array" } }))),
    ]
}

fn tool(name: &str, schema: Value, output: ToolOutput) -> Tool {
    Tool::with_schema(name, "A tool.", schema, move |_, _| {
        std::future::ready(Ok(output.clone()))
    })
}

pub fn all() -> Vec<Tool> {
    let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
    let image = Content::image(&pictures::dot()).unwrap();
    let mut broken = ToolOutput::error("It broke.");
    broken.content.push(image.clone());
    let mut tools = vec![
        tool("picture", schema.clone(), ToolOutput::new([image])),
        tool("broken_picture", schema.clone(), broken),
        tool("silent", schema.clone(), ToolOutput::default()),
    ];
    for (name, schema) in foreign_schemas() {
        tools.push(tool(name, schema, ToolOutput::default()));
    }
    for number in 0..FILLER_COUNT {
        tools.push(tool(
            &format!("filler_{number}"),
            schema.clone(),
            ToolOutput::default(),
        ));
    }
    tools
}

/// The names of no tools, of too many, or of some foreign ones.
pub fn choose(rng: &mut Rng) -> Vec<String> {
    let mut names = Vec::from(CALLED.map(String::from));
    match rng.u8(..6) {
        0 => names.clear(),
        1 => names.extend((0..FILLER_COUNT).map(|number| format!("filler_{number}"))),
        _ => {
            for (name, _) in foreign_schemas() {
                if rng.bool() {
                    names.push(name.into());
                }
            }
        }
    }
    names
}
