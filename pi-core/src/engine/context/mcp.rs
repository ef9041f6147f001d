//! The MCP servers that extensions add. The core only keeps their list: whoever handles
//! `mcp_servers_change` connects to them.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::Context;
use crate::engine::events::McpServersChange;

impl Context {
    /// Adds an MCP server until the session ends, or replaces this extension's of that name.
    /// `entry` has the form of one in `mcp.json`, where a server of the same name wins.
    ///
    /// ```
    /// # use pi::prelude::*;
    /// # async fn example(ctx: Context) -> Result<()> {
    /// ctx.add_mcp_server("docs", json!({ "url": "https://example.com/mcp" })).await
    /// # }
    /// ```
    pub async fn add_mcp_server(&self, name: &str, entry: Value) -> Result<()> {
        ensure!(
            self.live()?.dispatch().has_handlers::<McpServersChange>(),
            "no extension of this binary connects to MCP servers"
        );
        ensure!(
            entry.is_object(),
            "the entry of the MCP server `{name}` must be an object"
        );
        self.secrets().add_mcp_entry(&entry);
        let server = self.own(entry);
        {
            let servers = &mut self.services().tables.write().mcp_servers;
            if let Some(other) = servers.get(name)
                && other.extension != self.extension
            {
                bail!(
                    "the extension `{}` has added an MCP server `{name}`",
                    other.extension.name()
                );
            }
            servers.insert(name.into(), server);
        }
        self.announce_mcp_servers().await;
        Ok(())
    }

    /// Removes an MCP server that this extension has added, and its tools.
    pub async fn remove_mcp_server(&self, name: &str) -> Result<()> {
        {
            let servers = &mut self.live()?.services.tables.write().mcp_servers;
            let is_own = servers
                .get(name)
                .is_some_and(|server| server.extension == self.extension);
            self.ensure_removed(is_own, "MCP server", name)?;
            servers.remove(name);
        }
        self.announce_mcp_servers().await;
        Ok(())
    }

    /// The entries of the MCP servers that extensions have added, by name.
    pub fn mcp_servers(&self) -> BTreeMap<String, Value> {
        let mut entries = BTreeMap::new();
        for (name, server) in &self.services().tables.read().mcp_servers {
            entries.insert(name.clone(), server.item.clone());
        }
        entries
    }

    async fn announce_mcp_servers(&self) {
        let event = || McpServersChange {
            servers: self.mcp_servers(),
        };
        self.root().dispatch().emit(event).await;
    }
}
