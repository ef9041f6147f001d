//! What a tool says that its calls touch.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::plain::json;

/// What one call touches, by its tool's own account.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effects {
    /// The files and folders that it reads, as absolute paths.
    pub reads: Vec<PathBuf>,
    /// The files and folders that it creates, changes or removes, as absolute paths.
    pub writes: Vec<PathBuf>,
    /// The shell commands that it runs.
    pub runs: Vec<String>,
    /// Whether it starts them only through the environment, so that a sandbox covers them. This is
    /// not inherited, because an override or a wrapper may run them in a way of its own.
    pub in_environment: bool,
    /// Whether it calls other tools or starts children. Each of their calls passes the gates.
    pub delegates: bool,
}

impl Effects {
    /// Whether the call changes nothing, by itself or through others.
    pub fn is_read_only(&self) -> bool {
        self.writes.is_empty() && self.runs.is_empty() && !self.delegates
    }
}

/// What a tool does with one field of its params.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(
    missing_docs,
    reason = "the variants are the options of `#[pi::tool]` with the same names"
)]
pub enum Effect {
    Reads,
    Writes,
    Runs,
}

/// Gets the values of one field from a call's arguments.
pub type FieldReader = Box<dyn Fn(&Value) -> Result<Vec<String>> + Send + Sync>;

/// The fields that a tool has named. With none, the tool is read-only.
#[derive(Default)]
pub struct Declaration {
    pub fields: Vec<(Effect, FieldReader)>,
    pub delegates: bool,
}

impl Declaration {
    pub fn has(&self, wanted: Effect) -> bool {
        self.fields.iter().any(|(effect, _)| *effect == wanted)
    }

    pub fn effects(&self, arguments: &Value, cwd: &Path) -> Result<Effects> {
        let mut effects = Effects {
            delegates: self.delegates,
            ..Effects::default()
        };
        for (effect, read_field) in &self.fields {
            let values = read_field(arguments)?;
            let paths = values.iter().map(|path| cwd.join(path));
            match effect {
                // A search that names no path covers the working folder.
                Effect::Reads if values.is_empty() => effects.reads.push(cwd.into()),
                Effect::Reads => effects.reads.extend(paths),
                Effect::Writes => effects.writes.extend(paths),
                Effect::Runs => effects.runs.extend(values),
            }
        }
        Ok(effects)
    }
}

/// Reads the argument `key`, which holds a text or a list of texts, or is left out.
pub fn argument_reader(key: String) -> FieldReader {
    Box::new(move |arguments| match &arguments[&key] {
        Value::Null => Ok(Vec::new()),
        Value::String(text) => Ok(vec![text.clone()]),
        list => json::typed(list, &key),
    })
}
