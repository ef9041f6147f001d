//! Which of the session's tools are on in one conversation, and which are left to be loaded.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde::Deserialize;

use super::Conversation;
use crate::data::config::ToolDefaults;
use crate::data::session::EntryData;
use crate::engine::Exposure;
use crate::engine::registry::{InstalledTool, ToolTable};

/// The type of the custom entry that lists the deferred tools which its branch has loaded.
const LOADED_ENTRY: &str = "pi:LoadedTools";

#[derive(Default)]
pub struct ActiveTools {
    /// By tool name, where an extension has said whether a tool is on.
    switched: HashMap<String, bool>,
    /// The tools that the model is told of.
    active: Vec<Arc<InstalledTool>>,
    /// The deferred tools that it can still load.
    deferred: Vec<Arc<InstalledTool>>,
    /// The version of the table from which those two were worked out.
    version: Option<u64>,
}

impl ActiveTools {
    pub fn current(&mut self, conversation: &Conversation) -> Vec<Arc<InstalledTool>> {
        self.refresh(conversation);
        self.active.clone()
    }

    pub fn deferred(&mut self, conversation: &Conversation) -> Vec<Arc<InstalledTool>> {
        self.refresh(conversation);
        self.deferred.clone()
    }

    pub fn is_switched_off(&self, name: &str) -> bool {
        self.switched.get(name) == Some(&false)
    }

    /// Has the lists worked out again, as after a move to a branch that has loaded other tools.
    pub fn invalidate(&mut self) {
        self.version = None;
    }

    fn refresh(&mut self, conversation: &Conversation) {
        let tables = conversation.services.tables.read();
        if self.version == Some(tables.tools_version) {
            return;
        }
        self.version = Some(tables.tools_version);
        self.sort_tools(&tables.tools, conversation);
    }

    fn sort_tools(&mut self, tools: &ToolTable, conversation: &Conversation) {
        self.active.clear();
        self.deferred.clear();
        let is_child = conversation.parent.is_some();
        let can_load = tools
            .iter()
            .any(|tool| tool.tool().loads_deferred && is_available(tool, conversation));
        // Most sessions have no deferred tool, and their files are not searched.
        let loaded = std::cell::LazyCell::new(|| loaded_tools(conversation));

        for tool in tools.iter().filter(|tool| is_allowed(tool, conversation)) {
            let exposure = tool.tool().exposure();
            let is_deferred = exposure == Exposure::Deferred && is_available(tool, conversation);
            let is_on = match self.switched.get(tool.name()) {
                Some(is_on) => *is_on,
                None if is_deferred && loaded.contains(tool.name()) => true,
                // A child has the tools that it was given, and none that is added later.
                None if is_child => false,
                // With nothing to load it, the model could never reach it.
                None if is_deferred && !can_load => true,
                None => starts_on(tool, conversation),
            };
            if is_on {
                self.active.push(tool.clone());
            } else if is_deferred && !self.is_switched_off(tool.name()) {
                self.deferred.push(tool.clone());
            }
        }
        if self.deferred.is_empty() {
            self.active.retain(|tool| !tool.tool().loads_deferred);
        }
    }

    /// Turns on the tools with these names, and turns off the others.
    pub fn set(&mut self, names: &[String], conversation: &Conversation) -> Result<()> {
        let tools = conversation.services.tables.read().tools.clone();
        for name in names {
            let tool = tools
                .get(name)
                .ok_or_else(|| anyhow!("there is no tool `{name}`"))?;
            tool.tool().check()?;
        }

        self.refresh(conversation);
        let loaded = std::cell::LazyCell::new(|| loaded_tools(conversation));
        for tool in tools.iter() {
            let name = tool.name();
            let is_named = names.iter().any(|named| named == name);
            let is_on = self.active.iter().any(|active| active.name() == name);
            let is_deferred = tool.tool().exposure() == Exposure::Deferred;
            // A loader without work is missing from the list that the caller has started from.
            let is_dormant = tool.tool().loads_deferred && self.deferred.is_empty();

            // A deferred tool gets no switch unless it needs one, so that it goes on following the
            // tree.
            if (is_deferred && is_named == is_on) || (is_dormant && !is_named) {
                continue;
            }
            if is_deferred && is_named && loaded.contains(name) {
                self.switched.remove(name);
            } else {
                self.switched.insert(name.into(), is_named);
            }
        }
        self.invalidate();
        Ok(())
    }

    /// Turns on these deferred tools, and notes that in the session.
    pub fn load(&mut self, names: &[String], conversation: &Conversation) -> Result<()> {
        self.refresh(conversation);
        let mut loaded = loaded_tools(conversation);
        for name in names {
            let is_named = |tool: &Arc<InstalledTool>| tool.name() == name;
            if self.active.iter().any(is_named) {
                continue;
            }
            let tool = self
                .deferred
                .iter()
                .find(|tool| is_named(tool))
                .ok_or_else(|| anyhow!("there is no deferred tool `{name}`"))?;
            tool.tool().check()?;
            loaded.insert(name.clone());
        }

        conversation.session.append(EntryData::Custom {
            custom_type: LOADED_ENTRY.into(),
            data: serde_json::to_value(loaded)?,
        })?;

        self.invalidate();
        Ok(())
    }
}

/// The tool of this name, if an extension can call it although the model is not told of it.
pub fn undeclared_tool(name: &str, conversation: &Conversation) -> Option<Arc<InstalledTool>> {
    let tool = conversation.services.tables.read().tools.get(name)?.clone();
    let is_undeclared = matches!(
        tool.tool().exposure(),
        Exposure::Deferred | Exposure::ExtensionsOnly
    );
    let is_turned_off = tool.tool().exposure() == Exposure::Deferred
        && conversation.tools.lock().is_switched_off(name);
    if is_undeclared && !is_turned_off && is_available(&tool, conversation) {
        return Some(tool);
    }
    None
}

fn loaded_tools(conversation: &Conversation) -> BTreeSet<String> {
    let saved = conversation.session.latest_custom(LOADED_ENTRY);
    BTreeSet::deserialize(saved.unwrap_or_default()).unwrap_or_default()
}

/// Whether the tool may be on at all.
fn is_allowed(tool: &InstalledTool, conversation: &Conversation) -> bool {
    let is_kept_from_child = conversation.parent.is_some() && tool.is_parent_only();
    let selection = &conversation.services.program.options.tools;
    !is_kept_from_child
        && tool.tool().exposure() != Exposure::Hidden
        && selection.permits(tool.name())
}

/// Whether the settings and the command line leave the tool in use, whatever its exposure.
fn is_available(tool: &InstalledTool, conversation: &Conversation) -> bool {
    is_allowed(tool, conversation) && is_selected(tool, tool.original().defaults(), conversation)
}

/// Whether the model is told of the tool until an extension says otherwise.
fn starts_on(tool: &InstalledTool, conversation: &Conversation) -> bool {
    let mut defaults = tool.original().defaults();
    defaults.is_on &= matches!(
        tool.tool().exposure(),
        Exposure::Direct | Exposure::ModelOnly
    );
    is_selected(tool, defaults, conversation)
}

fn is_selected(tool: &InstalledTool, defaults: ToolDefaults, conversation: &Conversation) -> bool {
    let services = &conversation.services;
    let selection = &services.program.options.tools;
    selection.starts_on(tool.name(), defaults, &services.config)
}
