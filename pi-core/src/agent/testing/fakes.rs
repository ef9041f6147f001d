//! Stand-ins for the base tools, which do nothing.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::data::message::ToolOutput;
use crate::engine::Tool;

pub type Answer = Arc<dyn Fn(&Value) -> ToolOutput + Send + Sync>;

/// The name of each base tool, and the params that it requires.
const BASE_TOOLS: [(&str, &[&str]); 7] = [
    ("read", &["path"]),
    ("bash", &["command"]),
    ("edit", &["path", "edits"]),
    ("write", &["path", "content"]),
    ("grep", &["pattern"]),
    ("find", &["pattern"]),
    ("ls", &[]),
];

#[derive(Default)]
pub struct Fakes {
    answers: Vec<(String, Answer)>,
    /// The name and the arguments of each call that has reached a fake.
    pub calls: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Fakes {
    pub fn add(&mut self, name: &str, answer: Answer) {
        self.answers.retain(|(other, _)| other != name);
        self.answers.push((name.into(), answer));
    }

    pub fn add_base_tools(&mut self) {
        for (name, _) in BASE_TOOLS {
            if self.answers.iter().all(|(other, _)| other != name) {
                self.add(name, Arc::new(|_| ToolOutput::text("Done.")));
            }
        }
    }

    pub fn tools(&self) -> Vec<Tool> {
        let mut tools = Vec::new();
        for (name, answer) in &self.answers {
            tools.push(with_effects(self.tool(name, answer.clone())));
        }
        tools
    }

    fn tool(&self, name: &str, answer: Answer) -> Tool {
        let mut schema = json!({ "type": "object", "properties": {} });
        if let Some((_, required)) = BASE_TOOLS.iter().find(|(base, _)| *base == name) {
            schema["required"] = json!(required);
            for field in *required {
                schema["properties"][field] = json!({});
            }
        }
        schema["additionalProperties"] = true.into();

        let calls = self.calls.clone();
        let own_name = name.to_owned();
        Tool::with_schema(name, "A fake.", schema, move |arguments, _| {
            let output = answer(&arguments);
            calls.lock().push((own_name.clone(), arguments));
            async { Ok(output) }
        })
    }
}

/// Gives the fake of a base tool the effects of the real one.
fn with_effects(tool: Tool) -> Tool {
    match tool.name() {
        "bash" => tool.runs("command").in_environment(),
        "edit" => tool.reads("path").writes("path"),
        "write" => tool.writes("path"),
        "read" | "grep" | "find" | "ls" => tool.reads("path"),
        _ => tool,
    }
}
