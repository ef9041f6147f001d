//! JSON files that people edit, and that upstream Pi may be using at the same time.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use crate::plain::{fs, schema};

/// proper-lockfile takes a lock of this age for one that its owner left behind.
const STALE_LOCK_AGE: Duration = Duration::from_secs(10);
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// Allows comments and trailing commas, which are unambiguous. With the parser's other extensions
/// we would be guessing at what a mistyped file means.
fn options() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

fn parse(path: &Path, text: &str) -> Result<Option<Value>> {
    let parsed = jsonc_parser::parse_to_serde_value(text, &options()).map_err(|error| {
        anyhow!(
            "{}:{}:{}: {}",
            path.display(),
            error.line_display(),
            error.column_display(),
            error.kind()
        )
    })?;
    match parsed {
        None => Ok(None),
        Some(mut object @ Value::Object(_)) => {
            make_integers(&mut object);
            Ok(Some(object))
        }
        Some(_) => bail!("{}: the file must hold one JSON object", path.display()),
    }
}

/// JavaScript has one type of number, so `2e5` and `200000.0` are integers in Pi's files.
fn make_integers(value: &mut Value) {
    match value {
        Value::Number(number) => {
            if let Some(integer) = schema::as_integer(number) {
                *value = integer;
            }
        }
        Value::Array(items) => {
            for item in items {
                make_integers(item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                make_integers(field);
            }
        }
        _ => {}
    }
}

/// Reads a JSON object that may have comments, trailing commas and a byte-order mark.
/// A missing or blank file gives `None`, and a broken one an error with its path, line and column.
pub fn read_json(path: &Path) -> Result<Option<Value>> {
    match fs::read_text(path)? {
        Some(text) => parse(path, &text),
        None => Ok(None),
    }
}

/// Sets the value under a path of keys, or with `None` removes it. Comments, layout and other keys
/// stay as they are, and a file that cannot be parsed is left alone.
pub fn set_json(path: &Path, keys: &[&str], value: Option<&Value>) -> Result<()> {
    Lock::take(path, LOCK_TIMEOUT)?.set(keys, value)
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, field)| (key.clone(), to_input(field)))
                .collect(),
        ),
    }
}

/// The `FILE.lock` folder that upstream Pi takes through proper-lockfile, which counts one as stale
/// after ten seconds.
pub(crate) struct Lock {
    file: PathBuf,
    folder: PathBuf,
}

impl Lock {
    pub fn take(file: &Path, timeout: Duration) -> Result<Self> {
        let folder = file.with_added_extension("lock");
        let began = Instant::now();
        let create = || {
            fs::create_private_dir(file.parent().unwrap_or(file))?;
            std::fs::create_dir(&folder)
        };
        while let Err(error) = create() {
            ensure!(
                error.kind() == ErrorKind::AlreadyExists,
                "cannot lock {}: {error}",
                file.display()
            );
            ensure!(
                began.elapsed() < timeout,
                "another process holds {}",
                folder.display()
            );
            let was_removed = is_stale(&folder) && std::fs::remove_dir(&folder).is_ok();
            if !was_removed {
                std::thread::sleep(LOCK_RETRY_INTERVAL);
            }
        }
        Ok(Self {
            file: file.into(),
            folder,
        })
    }

    /// Keeps the lock from going stale.
    pub fn renew(&self) -> std::io::Result<()> {
        std::fs::File::open(&self.folder)?.set_modified(SystemTime::now())
    }

    pub fn set(&self, keys: &[&str], value: Option<&Value>) -> Result<()> {
        let path = &self.file;
        let (last, parents) = keys.split_last().context("no key was given")?;
        let text = fs::read_text(path)?.unwrap_or_default();
        // This refuses a broken file, with an error that says where the fault is.
        parse(path, &text)?;
        let root = CstRootNode::parse(&text, &options())?;
        let mut object = root.object_value_or_set();
        for key in parents {
            object = object.object_value_or_set(key);
        }
        match (object.get(last), value) {
            (Some(property), Some(value)) => property.set_value(to_input(value)),
            (Some(property), None) => property.remove(),
            (None, Some(value)) => {
                object.append(last, to_input(value));
            }
            (None, None) => return Ok(()),
        }
        fs::write_private(path, root.to_string().as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn is_stale(lock: &Path) -> bool {
    let Ok(modified) = lock.metadata().and_then(|metadata| metadata.modified()) else {
        return false;
    };
    modified.elapsed().is_ok_and(|age| age >= STALE_LOCK_AGE)
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A failure is harmless: a lock that is left behind goes stale, and is then removed.
        let _ = std::fs::remove_dir(&self.folder);
    }
}
