//! Pi's folders and `settings.json`.

mod file;
mod lenient;
mod settings;
mod shape;
mod tools;
pub mod trust;
pub(crate) mod values;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use self::file::Lock;
pub use self::file::{read_json, set_json};
pub use self::settings::QueueMode;
pub(crate) use self::settings::{CoreSettings, DefaultTrust};
pub use self::shape::{Field, FieldKind};
pub(crate) use self::tools::ToolDefaults;
pub use self::tools::ToolSelection;
pub use self::values::{escape as escape_value, resolve as resolve_value};
use crate::plain::fs::expand_home;
use crate::plain::json;

/// The folder in a project that holds its settings and resources.
pub const PROJECT_DIR: &str = ".pi";

/// Settings that a project may not change, even a trusted one.
const USER_ONLY: [&str; 4] = [
    "cacheWarming",
    "defaultProjectTrust",
    "httpProxy",
    "maskSecrets",
];

/// `PI_CODING_AGENT_DIR`, or else `~/.pi/agent`.
pub fn default_agent_dir() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os("PI_CODING_AGENT_DIR")
        && !folder.is_empty()
    {
        return Some(expand_home(folder));
    }
    Some(std::env::home_dir()?.join(".pi/agent"))
}

/// Where extensions are built: `pi-rust` in `PI_CACHE_DIR`, `XDG_CACHE_HOME` or `~/.cache`, on every
/// system.
pub fn build_cache_dir() -> Option<PathBuf> {
    for name in ["PI_CACHE_DIR", "XDG_CACHE_HOME"] {
        let folder = PathBuf::from(std::env::var_os(name).unwrap_or_default());
        if folder.is_absolute() {
            return Some(folder.join("pi-rust"));
        }
    }
    Some(std::env::home_dir()?.join(".cache/pi-rust"))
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
    read_keys: Mutex<BTreeSet<String>>,
    pub(crate) core: CoreSettings,
}

struct Layer {
    /// The folder of the `settings.json`, from which its relative paths start.
    folder: Option<PathBuf>,
    values: Value,
}

impl Layer {
    /// Reads the `settings.json` in `folder`, if there is one, without nulls and `ignored_keys`.
    fn read(folder: &Path, ignored_keys: &[&str]) -> Result<Option<Self>> {
        let Some(Value::Object(mut values)) = read_json(&folder.join("settings.json"))? else {
            return Ok(None);
        };
        lenient::migrate(&mut values);
        values.retain(|key, value| !value.is_null() && !ignored_keys.contains(&key.as_str()));
        Ok(Some(Self {
            folder: Some(folder.into()),
            values: values.into(),
        }))
    }

    fn name(&self) -> String {
        match &self.folder {
            Some(folder) => folder.join("settings.json").display().to_string(),
            None => "the default settings".into(),
        }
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
        if let Some(agent_dir) = agent_dir
            && let Some(user) = Layer::read(agent_dir, &[])?
        {
            layers.push(user);
        }
        if is_trusted && let Some(project) = Layer::read(&cwd.join(PROJECT_DIR), &USER_ONLY)? {
            layers.push(project);
        }
        let mut merged = json!({});
        for layer in &layers {
            lenient::read::<CoreSettings>(&layer.values, "").with_context(|| layer.name())?;
            json::merge(&mut merged, &layer.values);
        }
        let core = lenient::read(&merged, "")?;
        Ok(Self {
            cwd: cwd.into(),
            agent_dir: agent_dir.map(Into::into),
            is_trusted,
            layers,
            merged,
            read_keys: Mutex::default(),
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
        if self.is_trusted {
            Some(self.cwd.join(PROJECT_DIR))
        } else {
            None
        }
    }

    /// All settings: the project's over the user's over the program's defaults.
    pub fn settings(&self) -> &Value {
        &self.merged
    }

    /// The program's defaults alone, which no file of the user's or the project's changes.
    pub fn defaults(&self) -> &Value {
        &self.layers[0].values
    }

    /// One top-level setting. An error names the file and the key.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(value) = self.merged.get(key) else {
            return Ok(None);
        };
        self.read_keys.lock().insert(key.into());
        let setting = lenient::read(value, key).with_context(|| self.files_with(key))?;
        Ok(Some(setting))
    }

    /// The settings that a type with fields for some of the top-level keys takes.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        lenient::read(&self.merged, "").context("settings.json")
    }

    /// Whether anything has asked [`get`](Self::get) for this top-level setting so far.
    pub fn was_read(&self, key: &str) -> bool {
        self.read_keys.lock().contains(key)
    }

    /// The settings that the agent itself reads.
    pub fn core_fields() -> Vec<Field> {
        Field::all_of::<CoreSettings>(None)
    }

    /// Whether `extensions` turns one of upstream Pi's built-in extensions off, as `-builtin:mcp` does.
    pub fn is_builtin_off(&self, name: &str) -> bool {
        let mut is_off = false;
        for (_, entry) in self.lists("extensions") {
            if let Some((sign, listed)) = entry
                .as_str()
                .and_then(|entry| entry.split_once("builtin:"))
                && listed == name
            {
                is_off = sign == "-" || sign == "!";
            }
        }
        is_off
    }

    pub(crate) fn section<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        match self.get(key)? {
            Some(section) => Ok(section),
            None => json::typed(&json!({}), key).context("settings.json"),
        }
    }

    /// The entries of a list setting in every file, each with the folder that its relative paths
    /// start from. A key inside a section has a dot in it.
    pub fn lists(&self, key: &str) -> Vec<(&Path, &Value)> {
        let mut entries = Vec::new();
        for layer in &self.layers {
            let folder = layer.folder.as_deref().unwrap_or(&self.cwd);
            let mut setting = &layer.values;
            for part in key.split('.') {
                setting = &setting[part];
            }
            if let Value::Array(list) = setting {
                for entry in list {
                    entries.push((folder, entry));
                }
            }
        }
        entries
    }

    fn files_with(&self, key: &str) -> String {
        let layers = self
            .layers
            .iter()
            .filter(|layer| layer.values.get(key).is_some());
        layers.map(Layer::name).collect::<Vec<_>>().join(" with ")
    }
}
