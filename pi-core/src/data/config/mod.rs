//! Pi's folders and `settings.json`.

mod file;
mod settings;
mod tools;
pub mod trust;
pub(crate) mod values;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use self::file::Lock;
pub use self::file::{read_json, set_json};
pub use self::settings::QueueMode;
pub(crate) use self::settings::{CoreSettings, DefaultTrust};
pub(crate) use self::tools::ToolDefaults;
pub use self::tools::ToolSelection;
pub use self::values::resolve as resolve_value;
use crate::plain::fs::expand_home;
use crate::plain::json;

/// The folder in a project that holds its settings and resources.
pub const PROJECT_DIR: &str = ".pi";

/// Settings that a project may not change, even a trusted one.
const USER_ONLY: [&str; 3] = ["defaultProjectTrust", "httpProxy", "maskSecrets"];

/// `PI_CODING_AGENT_DIR`, or else `~/.pi/agent`.
pub fn default_agent_dir() -> Option<PathBuf> {
    let from_environment =
        std::env::var_os("PI_CODING_AGENT_DIR").filter(|folder| !folder.is_empty());
    from_environment
        .map(expand_home)
        .or_else(|| Some(std::env::home_dir()?.join(".pi/agent")))
}

/// The folders and settings of a session, as they were when it started or was reloaded.
pub struct Config {
    cwd: PathBuf,
    agent_dir: Option<PathBuf>,
    is_trusted: bool,
    /// From the weakest to the strongest: the program's defaults, the user's file, the project's
    /// file.
    layers: Vec<Layer>,
    merged: Value,
    pub(crate) core: CoreSettings,
}

struct Layer {
    /// The folder of the `settings.json`, from which its relative paths start.
    folder: Option<PathBuf>,
    values: Value,
}

impl Layer {
    fn name(&self) -> String {
        let file = self
            .folder
            .as_ref()
            .map(|folder| folder.join("settings.json").display().to_string());
        file.unwrap_or_else(|| "the default settings".into())
    }
}

impl Config {
    /// Reads the settings, with the project's own if it `is_trusted`. `defaults` hold where no file
    /// says anything.
    pub fn load(
        cwd: &Path,
        agent_dir: Option<&Path>,
        is_trusted: bool,
        defaults: &Value,
    ) -> Result<Self> {
        let mut layers = vec![Layer {
            folder: None,
            values: if defaults.is_null() {
                json!({})
            } else {
                defaults.clone()
            },
        }];
        let project_dir = is_trusted.then(|| cwd.join(PROJECT_DIR));
        for (folder, is_project) in [(agent_dir, false), (project_dir.as_deref(), true)] {
            let Some(folder) = folder else { continue };
            let Some(Value::Object(mut values)) = read_json(&folder.join("settings.json"))? else {
                continue;
            };
            values.retain(|key, value| {
                !(value.is_null() || is_project && USER_ONLY.contains(&key.as_str()))
            });
            layers.push(Layer {
                folder: Some(folder.into()),
                values: values.into(),
            });
        }
        let mut merged = json!({});
        for layer in &layers {
            json::typed::<CoreSettings>(&layer.values, "").with_context(|| layer.name())?;
            json::merge(&mut merged, &layer.values);
        }
        let core = json::typed(&merged, "")?;
        Ok(Self {
            cwd: cwd.into(),
            agent_dir: agent_dir.map(Into::into),
            is_trusted,
            layers,
            merged,
            core,
        })
    }

    /// The working folder.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// The user's folder of settings, credentials and sessions. An embedded agent may have none.
    pub fn agent_dir(&self) -> Option<&Path> {
        self.agent_dir.as_deref()
    }

    /// The project's `.pi` folder, if the project is trusted.
    pub fn project_dir(&self) -> Option<PathBuf> {
        self.is_trusted.then(|| self.cwd.join(PROJECT_DIR))
    }

    /// All settings: the project's over the user's over the program's defaults.
    pub fn settings(&self) -> &Value {
        &self.merged
    }

    /// One top-level setting. An error names the file and the key.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.merged
            .get(key)
            .map(|value| json::typed(value, key).with_context(|| self.files_with(key)))
            .transpose()
    }

    pub(crate) fn section<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?
            .map_or_else(|| json::typed(&json!({}), key).context("settings.json"), Ok)
    }

    /// The entries of a list setting in every file, each with the folder that its relative paths
    /// start from. A key inside a section has a dot in it.
    pub fn lists(&self, key: &str) -> Vec<(&Path, &Value)> {
        let entries = self.layers.iter().flat_map(|layer| {
            let folder = layer.folder.as_deref().unwrap_or(&self.cwd);
            key.split('.')
                .fold(&layer.values, |value, key| &value[key])
                .as_array()
                .into_iter()
                .flatten()
                .map(move |entry| (folder, entry))
        });
        entries.collect()
    }

    fn files_with(&self, key: &str) -> String {
        let layers = self
            .layers
            .iter()
            .filter(|layer| layer.values.get(key).is_some());
        layers.map(Layer::name).collect::<Vec<_>>().join(" with ")
    }
}
