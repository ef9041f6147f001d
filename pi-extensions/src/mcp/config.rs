//! Pi's `mcp.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pi::config::read_json;
use pi::prelude::*;
use pi::serde_json::Map;
use serde::Deserialize;

use crate::client;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Server {
    r#type: Option<String>,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// In seconds.
    timeout: Option<f64>,
    /// [`servers`] reads this from the JSON. The field only checks its type.
    #[serde(rename = "enabled")]
    _enabled: bool,
    exposure: Option<String>,
    tool_exposure: Map<String, Value>,
}

impl Server {
    pub fn timeout(&self) -> Duration {
        let seconds = self.timeout.unwrap_or_default();
        match Duration::try_from_secs_f64(seconds) {
            Ok(timeout) if !timeout.is_zero() => timeout,
            _ => DEFAULT_TIMEOUT,
        }
    }

    /// Pi has several ways to show a tool to the model. Here each of them means that the tool is
    /// declared.
    pub fn hides(&self, tool: &str) -> bool {
        let own = self.exposure_of(tool).and_then(Value::as_str);
        own.or(self.exposure.as_deref()) == Some("hidden")
    }

    /// The tool's entry in `toolExposure`. Its exact name ranks above a pattern.
    fn exposure_of(&self, tool: &str) -> Option<&Value> {
        if let Some(exposure) = self.tool_exposure.get(tool) {
            return Some(exposure);
        }
        for (pattern, exposure) in &self.tool_exposure {
            if pi::text::matches(pattern, tool) {
                return Some(exposure);
            }
        }
        None
    }

    /// The URL may hold a key, and errors reach the model and the session.
    pub fn hide_url(&self, error: &pi::Error) -> pi::Error {
        let mut text = format!("{error:#}");
        if let Some(url) = self.url.as_deref().and_then(client::parse_url) {
            text = text.replace(url.as_str(), &client::origin(&url));
        }
        anyhow!(text)
    }

    pub fn parse(entry: &Value) -> Result<Self> {
        let server: Self = pi::json::typed(entry, "")?;
        ensure!(
            server.r#type.as_deref() != Some("sse"),
            "the old SSE transport is not supported: use the server's streamable HTTP address"
        );
        ensure!(
            server.command.is_some() != server.url.is_some(),
            "it needs either a `command` or a `url`"
        );
        Ok(server)
    }
}

/// The entries of the user's and the project's `mcp.json`, by name.
pub fn read_entries(ctx: &Context) -> Result<Map<String, Value>> {
    let config = ctx.config();
    let folders = [config.agent_dir().map(PathBuf::from), config.project_dir()];
    let mut entries = Map::new();
    for folder in folders.into_iter().flatten() {
        let path = folder.join("mcp.json");
        let file = read_json(&path)?.unwrap_or_default();
        ensure!(
            file.get("servers").is_none() || file.get("mcpServers").is_some(),
            "{}: the servers must be under `mcpServers`",
            path.display()
        );
        if let Some(listed) = file["mcpServers"].as_object() {
            for (name, entry) in listed {
                add_entry(&mut entries, name, entry);
            }
        }
    }
    Ok(entries)
}

/// The entries of the servers that are turned on: the `configured` ones, and those that extensions
/// have added under other names.
pub fn wanted_entries(configured: &Map<String, Value>, ctx: &Context) -> Map<String, Value> {
    let mut entries = configured.clone();
    for (name, entry) in ctx.mcp_servers() {
        entries.entry(name).or_insert(entry);
    }
    entries.retain(|_, entry| entry["enabled"] != false);
    entries
}

/// A project may turn the user's server off or hide its tools. An entry that names a server of its
/// own replaces the user's whole, so that the user's credentials never go to another address.
fn add_entry(entries: &mut Map<String, Value>, name: &str, entry: &Value) {
    let names_a_server = ["command", "url", "type"]
        .iter()
        .any(|key| entry.get(key).is_some());
    if !names_a_server && let Some(Value::Object(earlier)) = entries.get_mut(name) {
        for key in ["enabled", "exposure", "toolExposure"] {
            if let Some(value) = entry.get(key) {
                earlier.insert(key.into(), value.clone());
            }
        }
    } else {
        entries.insert(name.into(), entry.clone());
    }
}
