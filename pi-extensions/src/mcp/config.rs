//! Pi's `mcp.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pi::config::{read_json, set_json};
use pi::prelude::*;
use pi::serde_json::Map;
use reqwest::Url;
use serde::Deserialize;

use crate::client;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// A deadline much further away could not be represented.
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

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
    /// [`is_enabled`] reads these two from the JSON. The fields only check their types.
    #[serde(rename = "enabled")]
    _enabled: bool,
    #[serde(rename = "disabled")]
    _disabled: bool,
    exposure: Option<Shown>,
    tool_exposure: Map<String, Value>,
    /// What it offers, in a sentence.
    pub description: Option<String>,
    pub protocol: Protocol,
    pub oauth: OAuth,
    auth: Option<Value>,
}

/// How a tool reaches the model.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shown {
    Direct,
    #[serde(alias = "codemode", alias = "codemode-deferred")]
    Deferred,
    Hidden,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum Protocol {
    #[default]
    #[serde(rename = "auto")]
    Auto,
    /// The revision that has no `initialize`.
    #[serde(rename = "2026-07-28")]
    Stateless,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_name: Option<String>,
    pub callback_port: Option<u16>,
    pub callback_url: Option<String>,
    pub scope: String,
    pub auth_server_metadata_url: Option<String>,
}

impl Server {
    pub fn timeout(&self) -> Duration {
        let seconds = self.timeout.unwrap_or_default();
        match Duration::try_from_secs_f64(seconds) {
            Ok(timeout) if !timeout.is_zero() => timeout.min(MAX_TIMEOUT),
            _ => DEFAULT_TIMEOUT,
        }
    }

    /// What the entry says of the whole server, if anything.
    pub fn exposure(&self) -> Option<Shown> {
        self.exposure
    }

    /// What the entry says of this tool, or else of the whole server.
    pub fn exposure_of(&self, tool: &str) -> Option<Shown> {
        match self.own_exposure(tool) {
            Some(exposure) => Shown::deserialize(exposure).ok(),
            None => self.exposure,
        }
    }

    pub fn http_url(&self) -> Result<Url> {
        let url = self.url.as_deref().context("it has no `url`")?;
        client::parse_url(url).context("its `url` is no HTTP URL")
    }

    pub fn can_log_in(&self) -> bool {
        let has_own_header = self
            .headers
            .keys()
            .any(|name| name.eq_ignore_ascii_case("authorization"));
        self.url.is_some() && !has_own_header
    }

    /// The tool's entry in `toolExposure`. Its exact name ranks above a pattern.
    fn own_exposure(&self, tool: &str) -> Option<&Value> {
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
        ensure!(
            server.auth.is_none(),
            "`auth` is not supported: give it an `Authorization` header"
        );
        for (pattern, exposure) in &server.tool_exposure {
            pi::json::typed::<Shown>(exposure, &format!("toolExposure.{pattern}"))?;
        }
        Ok(server)
    }
}

/// The entries of the user's and the project's `mcp.json`, by name.
pub fn read_entries(ctx: &Context) -> Result<Map<String, Value>> {
    let mut entries = Map::new();
    for path in files(ctx) {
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

/// Other clients write `disabled`.
pub fn is_enabled(entry: &Value) -> bool {
    entry["enabled"]
        .as_bool()
        .unwrap_or(entry["disabled"] != true)
}

/// Turns a server on or off in the last file that names it, if one does.
pub fn save_enabled(name: &str, is_enabled: bool, ctx: &Context) -> Result<()> {
    for path in files(ctx).iter().rev() {
        if read_json(path)?.unwrap_or_default()["mcpServers"]
            .get(name)
            .is_some()
        {
            return set_json(
                path,
                &["mcpServers", name, "enabled"],
                Some(&is_enabled.into()),
            );
        }
    }
    Ok(())
}

/// The user's file, and then a trusted project's.
fn files(ctx: &Context) -> Vec<PathBuf> {
    let config = ctx.config();
    let folders = [config.agent_dir().map(PathBuf::from), config.project_dir()];
    folders
        .into_iter()
        .flatten()
        .map(|folder| folder.join("mcp.json"))
        .collect()
}

/// A project may turn the user's server off or hide its tools. An entry that names a server of its
/// own replaces the user's whole, so that the user's credentials never go to another address.
fn add_entry(entries: &mut Map<String, Value>, name: &str, entry: &Value) {
    let names_a_server = ["command", "url", "type"]
        .iter()
        .any(|key| entry.get(key).is_some());
    if !names_a_server && let Some(Value::Object(earlier)) = entries.get_mut(name) {
        if entry["disabled"] == true {
            earlier.insert("enabled".into(), false.into());
        }
        for key in ["enabled", "exposure", "toolExposure"] {
            if let Some(value) = entry.get(key) {
                earlier.insert(key.into(), value.clone());
            }
        }
    } else {
        entries.insert(name.into(), entry.clone());
    }
}
