//! Which of the session's tools are on in one conversation.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use crate::engine::Services;
use crate::engine::registry::InstalledTool;

#[derive(Default)]
pub struct ActiveTools {
    /// By tool name, where an extension has said whether a tool is on.
    switched: HashMap<String, bool>,
    active: Vec<Arc<InstalledTool>>,
    /// The version of the table from which `active` was worked out.
    version: Option<u64>,
}

impl ActiveTools {
    pub fn current(&mut self, services: &Services, is_child: bool) -> Vec<Arc<InstalledTool>> {
        let tables = services.tables.read();
        if self.version != Some(tables.tools_version) {
            let is_on = |tool: &&Arc<InstalledTool>| self.is_on(tool, services, is_child);
            self.active = tables.tools.iter().filter(is_on).cloned().collect();
            self.version = Some(tables.tools_version);
        }
        self.active.clone()
    }

    fn is_on(&self, tool: &InstalledTool, services: &Services, is_child: bool) -> bool {
        let selection = &services.program.options.tools;
        if is_child && tool.is_parent_only() {
            return false;
        }
        match self.switched.get(tool.name()) {
            Some(is_on) => *is_on && selection.permits(tool.name()),
            // A child has the tools that it was given, and none that is added later.
            None if is_child => false,
            None => selection.starts_on(tool.name(), tool.original().defaults(), &services.config),
        }
    }

    /// Turns on the tools with these names, and turns off the others.
    pub fn set(&mut self, names: &[String], services: &Services) -> Result<()> {
        let tools = services.tables.read().tools.clone();
        for name in names {
            let tool = tools
                .get(name)
                .ok_or_else(|| anyhow!("there is no tool `{name}`"))?;
            tool.tool().check()?;
        }
        self.switched.clear();
        for tool in tools.iter() {
            let is_named = names.iter().any(|name| name == tool.name());
            self.switched.insert(tool.name().into(), is_named);
        }
        self.version = None;
        Ok(())
    }
}
