//! Pi's `mcp.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pi::config::read_json;
use pi::prelude::*;
use pi::serde_json::Map;
use serde::Deserialize;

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
    #[serde(rename = "enabled")]
    _enabled: bool,
    exposure: Option<String>,
    tool_exposure: Map<String, Value>,
}

impl Server {
    pub fn timeout(&self) -> Duration {
        self.timeout
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .filter(|time| !time.is_zero())
            .unwrap_or(Duration::from_secs(60))
    }

    /// Pi has several ways to show a tool to the model. Here each of them means that the tool is
    /// declared.
    pub fn hides(&self, tool: &str) -> bool {
        let by_pattern = || {
            self.tool_exposure
                .iter()
                .find(|(pattern, _)| pi::text::matches(pattern, tool))
                .map(|(_, exposure)| exposure)
        };
        self.tool_exposure
            .get(tool)
            .or_else(by_pattern)
            .and_then(Value::as_str)
            .or(self.exposure.as_deref())
            == Some("hidden")
    }

    /// The URL may hold a key, and errors reach the model and the session.
    pub fn hide_url(&self, error: &pi::Error) -> pi::Error {
        let url = self.url.as_deref().and_then(crate::client::parse_url);
        anyhow!(url.iter().fold(format!("{error:#}"), |text, url| {
            text.replace(url.as_str(), &url.origin().ascii_serialization())
        }))
    }

    fn parse(entry: &Value) -> Result<Self> {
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

/// The servers that are turned on, each with its entry or with what is wrong with that.
pub fn servers(ctx: &Context) -> Result<Vec<(String, Result<Server>)>> {
    let (config, mut entries) = (ctx.config(), Map::new());
    for folder in config
        .agent_dir()
        .map(Into::into)
        .into_iter()
        .chain(config.project_dir())
    {
        let path = folder.join("mcp.json");
        let file = read_json(&path)?.unwrap_or_default();
        ensure!(
            file.get("servers").is_none() || file.get("mcpServers").is_some(),
            "{}: the servers must be under `mcpServers`",
            path.display()
        );
        for (name, entry) in file["mcpServers"].as_object().into_iter().flatten() {
            // A project may turn the user's server off, and must not get its credentials for
            // another address.
            let is_own = ["command", "url", "type"]
                .iter()
                .any(|key| entry.get(key).is_some());
            match entries
                .get_mut(name)
                .and_then(Value::as_object_mut)
                .filter(|_| !is_own)
            {
                Some(users) => users.extend(
                    ["enabled", "exposure", "toolExposure"]
                        .iter()
                        .filter_map(|key| Some((key.to_string(), entry.get(key)?.clone()))),
                ),
                None => drop(entries.insert(name.clone(), entry.clone())),
            }
        }
    }
    let enabled = entries
        .into_iter()
        .filter(|(_, entry)| entry["enabled"] != false);
    Ok(enabled
        .map(|(name, entry)| (name, Server::parse(&entry)))
        .collect())
}
