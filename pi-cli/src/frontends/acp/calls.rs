//! Tool calls as an editor shows them. Their kind, locations and diffs come from declared effects.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    Diff, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use parking_lot::Mutex;
use pi::message::Content;
use pi::{Context, Effects, ToolOutput};
use serde_json::Value;

use super::editor::fenced;
use super::files::EditorFiles;
use super::prompt::block_of;

/// A larger file gets no diff.
const MAX_DIFF_BYTES: u64 = 1 << 20;

/// A file, and its text unless it does not exist.
type Original = (PathBuf, Option<String>);

pub struct Calls {
    files: Arc<EditorFiles>,
    /// For each running call, the files that it writes, with their text before it.
    originals: Mutex<HashMap<String, Vec<Original>>>,
}

impl Calls {
    pub fn new(files: Arc<EditorFiles>) -> Self {
        Self {
            files,
            originals: Mutex::default(),
        }
    }

    pub fn start(&self, id: &str, name: &str, arguments: &Value, ctx: &Context) -> ToolCall {
        let effects = effects(name, arguments, ctx);
        self.files
            .named
            .lock()
            .insert(id.into(), [&*effects.reads, &*effects.writes].concat());
        let mut originals = Vec::new();
        for path in &effects.writes {
            let text = text_of(path, ctx);
            // A file that the tool may not read is left alone. If saving fails, so will the tool's write.
            if text.is_some() && self.files.save_buffer(path).unwrap_or(false) {
                let _ = ctx.publish_to("buffer-saved", path);
            }
            if text.is_some() || !ctx.environment().files.exists(path) {
                originals.push((path.clone(), text));
            }
        }
        self.originals.lock().insert(id.into(), originals);
        describe(id, name, arguments, ctx).status(ToolCallStatus::InProgress)
    }

    pub fn is_running(&self, id: &str) -> bool {
        self.originals.lock().contains_key(id)
    }

    pub fn end(&self, id: &str, result: &ToolOutput, ctx: &Context) -> ToolCallUpdate {
        let originals = self.originals.lock().remove(id).unwrap_or_default();
        let mut diffs = Vec::new();
        for (path, old) in originals {
            if !result.is_error
                && let Some(new) = text_of(&path, ctx)
                && old.as_ref() != Some(&new)
            {
                diffs.push(Diff::new(path, new).old_text(old).into());
            }
        }
        self.files.forget(id);
        let mut update = finished(id, &result.content, result.is_error);
        if !diffs.is_empty() {
            update.fields.content = Some(diffs);
        }
        update
    }
}

/// The arguments have not been checked yet, and may lack a field.
fn effects(name: &str, arguments: &Value, ctx: &Context) -> Effects {
    ctx.effects(name, arguments)
        .ok()
        .flatten()
        .unwrap_or_default()
}

fn text_of(path: &Path, ctx: &Context) -> Option<String> {
    let file = ctx.environment().files.open(path).ok()?;
    let text = String::from_utf8(pi::fs::read_limited(file, MAX_DIFF_BYTES).ok()?).ok()?;
    Some(ctx.secrets().mask(&text).into_owned())
}

pub fn describe(id: &str, name: &str, arguments: &Value, ctx: &Context) -> ToolCall {
    let effects = effects(name, arguments, ctx);
    let environment = ctx.environment();
    let mut paths = effects.writes.clone();
    paths.extend(
        effects
            .reads
            .iter()
            .filter(|path| !effects.writes.contains(path))
            .cloned(),
    );
    let kind = if !effects.runs.is_empty() {
        ToolKind::Execute
    } else if !effects.writes.is_empty() {
        ToolKind::Edit
    } else if effects
        .reads
        .iter()
        .any(|path| environment.files.is_dir(path))
    {
        ToolKind::Search
    } else if !effects.reads.is_empty() {
        ToolKind::Read
    } else {
        ToolKind::Other
    };
    let title = match (effects.runs.first(), paths.first()) {
        (Some(command), _) => command.clone(),
        (None, Some(path)) => format!(
            "{name} {}",
            path.strip_prefix(&environment.cwd)
                .unwrap_or(path)
                .display()
        ),
        (None, None) => name.into(),
    };
    ToolCall::new(id.to_owned(), title.trim_end())
        .name(name.to_owned())
        .kind(kind)
        .locations(paths.into_iter().map(ToolCallLocation::new).collect())
        .raw_input(arguments.clone())
}

pub fn progress(id: &str, content: &[Content]) -> ToolCallUpdate {
    let block = |part: &Content| match part.as_text() {
        Some(text) => ToolCallContent::from(fenced(text)),
        None => block_of(part).into(),
    };
    ToolCallUpdate::new(
        id.to_owned(),
        ToolCallUpdateFields::new().content(content.iter().map(block).collect::<Vec<_>>()),
    )
}

pub fn finished(id: &str, content: &[Content], is_error: bool) -> ToolCallUpdate {
    let mut update = progress(id, content);
    update.fields.status = Some(if is_error {
        ToolCallStatus::Failed
    } else {
        ToolCallStatus::Completed
    });
    update
}
