//! The section `sandbox` of the settings.

use std::path::{Path, PathBuf};

use pi::prelude::*;

#[pi::data]
#[derive(Default, PartialEq)]
#[serde(deny_unknown_fields, default)]
pub struct Section {
    /// Whether commands run in the sandbox.
    enabled: Option<bool>,
    /// Whether commands can use the network.
    network: Option<bool>,
    /// More paths that commands can change.
    writable: Vec<String>,
    /// Credential stores and sockets that commands can use all the same.
    readable: Vec<String>,
    /// More paths that commands cannot read.
    unreadable: Vec<String>,
    /// In a distribution's own settings: no other settings can loosen these.
    locked: bool,
}

/// The settings of all files together. Paths are absolute, and may have wildcards.
pub struct Config {
    pub is_enabled: bool,
    pub is_locked: bool,
    pub has_network: bool,
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub unreadable: Vec<PathBuf>,
    pub unwritable: Vec<PathBuf>,
}

impl Config {
    pub fn read(merged: &Section, is_turned_off: bool, ctx: &Context) -> Result<Self> {
        let baked: Option<Section> =
            pi::json::typed(&ctx.config().defaults()["sandbox"], "sandbox")?;
        let baked = baked.unwrap_or_default();
        let mut config = Self {
            is_enabled: merged.enabled != Some(false) && !is_turned_off,
            is_locked: baked.locked,
            has_network: merged.network != Some(false),
            writable: listed_paths("sandbox.writable", ctx),
            readable: listed_paths("sandbox.readable", ctx),
            unreadable: listed_paths("sandbox.unreadable", ctx),
            unwritable: denied_by_guard("write:", ctx),
        };
        for path in denied_by_guard("read:", ctx) {
            // Programs need these, and their values are masked in any case.
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if !name.starts_with(".env") {
                config.unreadable.push(path);
            }
        }
        if baked.locked {
            ensure!(
                !is_turned_off,
                "`--no-sandbox` is refused: this distribution's sandbox cannot be turned off"
            );
            config.hold_to(&baked, ctx);
        } else if merged.locked {
            ctx.ui()
                .warn("`sandbox.locked` has an effect only in a distribution's own settings");
        }
        Ok(config)
    }

    /// Drops all that is looser than the distribution's policy.
    fn hold_to(&mut self, baked: &Section, ctx: &Context) {
        let mut ignored = Vec::new();
        if !self.is_enabled {
            ignored.push("`sandbox.enabled`");
            self.is_enabled = true;
        }
        if self.has_network && baked.network == Some(false) {
            ignored.push("`sandbox.network`");
            self.has_network = false;
        }
        // The distribution's entries come first in each list.
        if self.writable.len() > baked.writable.len() {
            ignored.push("`sandbox.writable`");
            self.writable.truncate(baked.writable.len());
        }
        if self.readable.len() > baked.readable.len() {
            ignored.push("`sandbox.readable`");
            self.readable.truncate(baked.readable.len());
        }
        if !ignored.is_empty() {
            ctx.ui().warn(format!(
                "this distribution's sandbox cannot be loosened, so these settings are ignored: {}",
                ignored.join(", ")
            ));
        }
    }
}

fn listed_paths(key: &str, ctx: &Context) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (_, entry) in ctx.config().lists(key) {
        if let Some(text) = entry.as_str() {
            paths.push(locate(text, ctx.cwd()));
        }
    }
    paths
}

/// The paths of the guard's denials of this kind. One that starts with `*` names no place.
fn denied_by_guard(kind: &str, ctx: &Context) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (_, rule) in ctx.config().lists("guard.deny") {
        if let Some(pattern) = rule.as_str().and_then(|rule| rule.strip_prefix(kind))
            && !pattern.starts_with('*')
        {
            paths.push(locate(pattern, ctx.cwd()));
        }
    }
    paths
}

/// A folder stands for all that is in it, so `notes/*` and `notes/**` mean the same as `notes`.
fn locate(text: &str, cwd: &Path) -> PathBuf {
    let mut path = cwd.join(pi::fs::expand_home(text));
    while path.ends_with("*") || path.ends_with("**") {
        path.pop();
    }
    path
}
