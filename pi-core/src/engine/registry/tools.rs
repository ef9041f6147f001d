//! Which tool a name stands for.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Extension, Registered};
use crate::data::resources::ToolNotes;
use crate::engine::Tool;
use crate::engine::tool::effects::Declaration;

/// A tool, on top of the ones that it overrides or wraps.
pub struct InstalledTool {
    pub registered: Registered<Arc<Tool>>,
    pub overridden: Option<Arc<InstalledTool>>,
}

impl InstalledTool {
    /// The topmost layer that is no wrapper, which says what the tool is.
    pub fn definition(&self) -> &Registered<Arc<Tool>> {
        let layer = self.layers().find(|layer| !layer.registered.item.wraps);
        &layer.unwrap_or(self).registered
    }

    pub fn tool(&self) -> &Arc<Tool> {
        &self.definition().item
    }

    /// Its lines in the system prompt. An override that has none keeps those of the tool below it.
    pub fn notes(&self) -> ToolNotes<'_> {
        let mut notes = self.tool().notes();
        for layer in self.layers() {
            let below = layer.tool().notes();
            notes.snippet = notes.snippet.or(below.snippet);
            if notes.guidelines.is_empty() {
                notes.guidelines = below.guidelines;
            }
        }
        notes
    }

    pub fn name(&self) -> &str {
        &self.registered.item.name
    }

    /// What the tool says that it touches. An override that says nothing stands for the tool below
    /// it.
    pub fn declaration(&self) -> Option<&Declaration> {
        self.layers()
            .find_map(|layer| layer.tool().declaration.as_ref())
    }

    pub fn is_parent_only(&self) -> bool {
        self.layers().any(|layer| layer.tool().parent_only)
    }

    /// This tool, and then each that it overrides.
    pub fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |tool| tool.overridden.as_deref())
    }

    /// The tool at the bottom, whose place in the default selection an override takes.
    pub fn original(&self) -> &Tool {
        self.layers().last().unwrap_or(self).tool()
    }

    pub fn unwrapped(self: &Arc<Self>) -> &Arc<Self> {
        match &self.overridden {
            Some(below) if self.registered.item.wraps => below.unwrapped(),
            _ => self,
        }
    }

    /// These layers without the topmost that is `owner`'s, or `None` if that leaves none.
    fn without(&self, owner: &Extension) -> Option<Arc<Self>> {
        if self.registered.extension == owner {
            return self.overridden.clone();
        }
        let overridden = self
            .overridden
            .as_ref()
            .and_then(|below| below.without(owner));
        Some(Arc::new(Self {
            registered: self.registered.clone(),
            overridden,
        }))
    }
}

#[derive(Clone, Default)]
pub struct ToolTable {
    in_order: Vec<Arc<InstalledTool>>,
    by_name: HashMap<String, usize>,
    /// They are kept apart, because a wrapper's tool may come later, or go and come back.
    wrappers: Vec<Registered<Arc<Tool>>>,
}

impl ToolTable {
    /// An override works wherever its extension stands in the list.
    pub(super) fn new(declared: &[Registered<Arc<Tool>>], clashes: &mut Vec<String>) -> Self {
        let mut table = Self {
            in_order: Vec::with_capacity(declared.len()),
            by_name: HashMap::with_capacity(declared.len()),
            wrappers: Vec::new(),
        };
        let originals = declared.iter().filter(|tool| !tool.item.overrides);
        let overrides = declared.iter().filter(|tool| tool.item.overrides);
        for tool in originals.chain(overrides) {
            if let Err(clash) = table.add(tool.clone()) {
                clashes.push(clash.to_string());
            }
        }
        table
    }

    pub fn add(&mut self, registered: Registered<Arc<Tool>>) -> Result<()> {
        let existing = self
            .get(&registered.item.name)
            .map(|tool| tool.unwrapped().clone());
        if registered.item.wraps {
            self.wrappers.push(registered);
            if let Some(tool) = existing {
                self.install(tool);
            }
            return Ok(());
        }
        if let Some(first) = &existing
            && !registered.item.overrides
        {
            bail!(
                "the tool `{}` is defined by {} and by {}: the first is used; \
                 mark the second `overrides` or rename it",
                first.name(),
                first.registered.origin(),
                registered.origin()
            );
        }
        self.install(Arc::new(InstalledTool {
            registered,
            overridden: existing,
        }));
        Ok(())
    }

    /// Puts the wrappers around `tool`, with the first of them innermost, and makes it the tool of
    /// its name.
    fn install(&mut self, mut tool: Arc<InstalledTool>) {
        for wrapper in &self.wrappers {
            if wrapper.item.name == tool.name() {
                tool = Arc::new(InstalledTool {
                    registered: wrapper.clone(),
                    overridden: Some(tool),
                });
            }
        }
        if let Some(&index) = self.by_name.get(tool.name()) {
            self.in_order[index] = tool;
        } else {
            self.by_name.insert(tool.name().into(), self.in_order.len());
            self.in_order.push(tool);
        }
    }

    pub fn wrappers(&self) -> &[Registered<Arc<Tool>>] {
        &self.wrappers
    }

    /// Removes `owner`'s wrapper or tool of this name, and brings back what it overrode.
    pub fn remove(&mut self, name: &str, owner: &Extension) -> bool {
        let is_own = |wrapper: &Registered<Arc<Tool>>| {
            wrapper.item.name == name && wrapper.extension == owner
        };
        if let Some(position) = self.wrappers.iter().rposition(is_own) {
            self.wrappers.remove(position);
            if let Some(tool) = self.get(name) {
                self.install(tool.unwrapped().clone());
            }
            return true;
        }

        let Some(&index) = self.by_name.get(name) else {
            return false;
        };
        let tool = self.in_order[index].unwrapped();
        if !tool
            .layers()
            .any(|layer| layer.registered.extension == owner)
        {
            return false;
        }
        match tool.without(owner) {
            Some(rest) => self.install(rest),
            None => {
                self.in_order.remove(index);
                self.by_name.remove(name);
                for position in self.by_name.values_mut() {
                    if *position > index {
                        *position -= 1;
                    }
                }
            }
        }
        true
    }

    pub fn get(&self, name: &str) -> Option<&Arc<InstalledTool>> {
        self.by_name.get(name).map(|&index| &self.in_order[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<InstalledTool>> {
        self.in_order.iter()
    }
}
