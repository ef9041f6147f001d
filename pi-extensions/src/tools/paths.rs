//! Paths as models write them.

use pi::fs::expand_home;
use pi::prelude::*;

/// Settles which file the argument `path` means. This happens before the gates, so that they judge the very path
/// that is opened.
pub fn prepare(mut arguments: Value, ctx: &Context) -> Value {
    let Some(fields) = arguments.as_object_mut() else { return arguments };
    if !fields.contains_key("path")
        && let Some(path) = fields.shift_remove("file_path")
    {
        fields.insert("path".into(), path);
    }
    if let Some(Value::String(path)) = fields.get_mut("path")
        && let Some(tidied) = tidy(path, ctx)
    {
        *path = tidied;
    }
    arguments
}

/// Another reading of `path`, if the literal one names nothing.
fn tidy(path: &str, ctx: &Context) -> Option<String> {
    let exists = |path: &str| ctx.cwd().join(path).symlink_metadata().is_ok();
    if exists(path) {
        return None;
    }
    let from_home = |path: &str| expand_home(path).to_string_lossy().into_owned();
    let bare = from_home(path.trim().trim_start_matches('@').trim_start_matches("file://"));
    // macOS names screenshots with a narrow space before AM or PM, and a curly apostrophe in some languages.
    let typographic = bare.replace(" AM.", "\u{202f}AM.").replace(" PM.", "\u{202f}PM.").replace('\'', "’");
    let plain = bare.replace(['\u{a0}', '\u{202f}'], " ");
    let existing = [bare, typographic, plain].into_iter().find(|reading| exists(reading));
    existing.or_else(|| (path.starts_with("~/") && !exists("~")).then(|| from_home(path)))
}
