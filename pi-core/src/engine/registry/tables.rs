//! What extensions have registered and may change as a session goes on.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::{CommandTable, HandlerTable, Registered, ToolTable};
use crate::engine::Shortcut;
use crate::engine::ui::Renderer;
use crate::plain::{schema, text};

/// The tools of MCP servers come when those have connected, which may be at any time.
const LATE_TOOL_PREFIX: &str = "mcp__";

#[derive(Clone, Default)]
pub struct Tables {
    /// Shared with the registry, until an extension changes it.
    pub tools: Arc<ToolTable>,
    /// Counts the changes to `tools`, so that a conversation knows when its active ones are
    /// outdated.
    pub tools_version: u64,
    pub commands: CommandTable,
    pub handlers: HandlerTable,
    pub shortcuts: Vec<Registered<Shortcut>>,
    pub renderers: Vec<Registered<Renderer>>,
    pub mcp_servers: BTreeMap<String, Registered<Value>>,
}

impl Tables {
    /// A warning for each renderer and wrapper whose tool does not exist.
    pub fn missing_tools(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for renderer in &self.renderers {
            if let Some(tool) = renderer.item.tool() {
                warnings.extend(self.warn_if_missing(renderer, "renders", tool));
            }
        }
        for wrapper in self.tools.wrappers() {
            warnings.extend(self.warn_if_missing(wrapper, "wraps", wrapper.item.name()));
        }
        warnings
    }

    fn warn_if_missing<T>(&self, user: &Registered<T>, verb: &str, tool: &str) -> Option<String> {
        if self.tools.get(tool).is_some() || tool.starts_with(LATE_TOOL_PREFIX) {
            return None;
        }
        let advice = match text::closest(tool, self.tools.iter().map(|tool| tool.name())) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "if the tool is added later, add this with it".into(),
        };
        Some(format!(
            "{} {verb} the tool `{tool}`, which does not exist: {advice}",
            user.origin()
        ))
    }

    /// A warning for each renderer of calls, and each wrapper, that no call of its tool can fit.
    pub fn unfit_params(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for renderer in &self.renderers {
            if let Some(tool) = renderer.item.tool().and_then(|name| self.tools.get(name))
                && let Some(field) = renderer.item.field_missing_from(tool.tool().schema())
            {
                warnings.push(format!(
                    "{} renders the tool `{}` with the field `{field}`, \
                     which that tool does not have",
                    renderer.origin(),
                    tool.name()
                ));
            }
        }
        for wrapper in self.tools.wrappers() {
            if let Some(tool) = self.tools.get(wrapper.item.name())
                && let Some(field) =
                    schema::missing_field(wrapper.item.schema(), tool.unwrapped().tool().schema())
            {
                warnings.push(format!(
                    "{} wraps the tool `{}` with the field `{field}`, \
                     which that tool does not have",
                    wrapper.origin(),
                    tool.name()
                ));
            }
        }
        warnings
    }
}
