//! Paths as models write them.
//!
//! Which file a call means is settled before the gates, so that they judge the very path that is
//! opened. A path is tidied only for reading: `@types/a.ts` is a new file, and no way to overwrite
//! `types/a.ts`.

#![cfg_attr(
    not(feature = "standard"),
    allow(dead_code, reason = "a tool either reads or writes")
)]

use std::path::{Path, PathBuf};

use pi::environment::Environment;
use pi::prelude::*;
use unicode_normalization::UnicodeNormalization;

/// For a tool that reads. If the path names nothing, another spelling of it is tried.
pub fn prepare(arguments: Value, ctx: &Context) -> Value {
    let mut arguments = prepare_literal(arguments, ctx);
    if let Some(Value::String(path)) = arguments.get_mut("path")
        && let Some(existing) = other_spelling(path, &ctx.environment())
    {
        *path = existing;
    }
    arguments
}

/// For a tool that writes. Only a leading `~/` has a meaning, as it does in a shell.
pub fn prepare_literal(mut arguments: Value, ctx: &Context) -> Value {
    let Some(fields) = arguments.as_object_mut() else {
        return arguments;
    };
    if !fields.contains_key("path")
        && let Some(path) = fields.shift_remove("file_path")
    {
        fields.insert("path".into(), path);
    }
    let environment = ctx.environment();
    if let Some(Value::String(path)) = fields.get_mut("path")
        && path.starts_with("~/")
        && !exists(Path::new("~"), &environment)
    {
        *path = environment.expand_home(&path).to_string_lossy().into();
    }
    arguments
}

/// The existing file that `path` may mean, if `path` itself names nothing.
pub fn other_spelling(path: &str, environment: &Environment) -> Option<String> {
    if exists(Path::new(path), environment) {
        return None;
    }
    let bare = path
        .trim()
        .trim_start_matches('@')
        .trim_start_matches("file://");
    let mut found = PathBuf::new();
    for part in &environment.expand_home(bare) {
        if exists(&found.join(part), environment) {
            found.push(part);
        } else {
            found.push(name_like(part.to_str()?, &found, environment)?);
        }
    }
    Some(found.to_string_lossy().into())
}

/// The only name in `folder` that looks the same as `wanted`.
fn name_like(wanted: &str, folder: &Path, environment: &Environment) -> Option<String> {
    let wanted = appearance(wanted);
    let entries = environment
        .files
        .read_dir(&environment.cwd.join(folder))
        .ok()?;
    let mut alike = Vec::new();
    for entry in entries {
        if let Ok(name) = entry.name.into_string()
            && appearance(&name) == wanted
        {
            alike.push(name);
        }
    }
    if alike.len() == 1 { alike.pop() } else { None }
}

/// macOS decomposes accents, and names screenshots with a narrow space and in some languages a
/// curly apostrophe.
fn appearance(name: &str) -> String {
    let plain = |character| match character {
        '\u{a0}' | '\u{202f}' => ' ',
        '’' => '\'',
        other => other,
    };
    name.nfc().map(plain).collect()
}

fn exists(path: &Path, environment: &Environment) -> bool {
    let path = environment.cwd.join(path);
    environment.files.exists(&path) || environment.files.is_link(&path)
}
