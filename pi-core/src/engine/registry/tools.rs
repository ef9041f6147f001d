//! Which tool a name stands for.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Extension, Registered};
use crate::engine::Tool;
use crate::engine::tool::effects::Declaration;

/// A tool, on top of the ones that it overrides.
pub struct InstalledTool {
    pub registered: Registered<Arc<Tool>>,
    pub overridden: Option<Arc<InstalledTool>>,
}

impl InstalledTool {
    pub fn tool(&self) -> &Arc<Tool> {
        &self.registered.item
    }

    pub fn name(&self) -> &str {
        &self.tool().name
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
}

impl ToolTable {
    /// An override works wherever its extension stands in the list.
    pub(super) fn new(declared: &[Registered<Arc<Tool>>], clashes: &mut Vec<String>) -> Self {
        let mut table = Self {
            in_order: Vec::with_capacity(declared.len()),
            by_name: HashMap::with_capacity(declared.len()),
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
        let Some(&index) = self.by_name.get(&registered.item.name) else {
            self.by_name
                .insert(registered.item.name.clone(), self.in_order.len());
            self.in_order.push(Arc::new(InstalledTool {
                registered,
                overridden: None,
            }));
            return Ok(());
        };
        let first = &mut self.in_order[index];
        if !registered.item.overrides {
            bail!(
                "the tool `{}` is defined by {} and by {}: the first is used; \
                 mark the second `overrides` or rename it",
                first.name(),
                first.registered.origin(),
                registered.origin()
            );
        }
        *first = Arc::new(InstalledTool {
            registered,
            overridden: Some(first.clone()),
        });
        Ok(())
    }

    /// Removes `owner`'s tool of this name, and brings back what it overrode.
    pub fn remove(&mut self, name: &str, owner: &Extension) -> bool {
        let Some(&index) = self.by_name.get(name) else {
            return false;
        };
        let tool = &self.in_order[index];
        if !tool
            .layers()
            .any(|layer| layer.registered.extension == owner)
        {
            return false;
        }
        match tool.without(owner) {
            Some(rest) => self.in_order[index] = rest,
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
