//! The tool `edit`.

mod align;
mod diff;
mod replace;
mod show;
mod view;

use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use pi::environment::Files;
use pi::prelude::*;

use super::version::{self, Sighting};

pi::extension!("edit");

const MAX_FILE_BYTES: u64 = 64 << 20;

/// The params of `edit`.
#[pi::params]
pub struct EditParams {
    /// The file, absolute or from the working folder.
    pub path: String,
    /// The changes. Each is looked for in the file as it is now, and they must not overlap.
    #[param(min_len = 1)]
    pub edits: Vec<Replacement>,
}

/// One change of an `edit`.
#[pi::params]
#[serde(rename_all = "camelCase")]
#[schemars(description = "")]
pub struct Replacement {
    /// Text that occurs once in the file.
    pub old_text: String,
    /// What to put in its place.
    pub new_text: String,
}

/// Replace passages of a file. Either all of the changes are made, or none.
#[pi::tool(
    builtin, reads = path, writes = path, prepare = prepare,
    snippet = "Replace passages of a file",
    guideline = "Put all changes to one file in one edit call, \
        each with just enough oldText to be unique."
)]
async fn edit(params: EditParams, ctx: ToolContext) -> Result<ToolOutput> {
    let name = params.path.clone();
    let environment = ctx.environment();
    let edit = move || {
        if let Some(existing) = super::paths::other_spelling(&params.path, &environment) {
            bail!(
                "there is no such file; if you mean {}, give exactly that path",
                json!(existing)
            );
        }
        let files = &*environment.files;
        let path = environment.cwd.join(&params.path);
        let version_before = version::open(files, &path)?.version;
        let output = edit_file(files, &path, &params)?;
        let mut sighting = Sighting::of(files, &path)?;
        sighting.edited_from = Some(version_before);
        Ok(sighting.add_to(output))
    };
    ctx.change_files(edit)
        .await
        .with_context(|| format!("{name} was not changed"))
}

/// Models often put a single change at the top level.
fn prepare(mut arguments: Value, ctx: &Context) -> Value {
    if let Some(fields) = arguments.as_object_mut()
        && fields.contains_key("oldText")
    {
        let mut change = json!({});
        for key in ["oldText", "newText"] {
            if let Some(value) = fields.shift_remove(key) {
                change[key] = value;
            }
        }
        match fields.entry("edits").or_insert(Value::Null) {
            Value::Array(edits) if edits.contains(&change) => {}
            Value::Array(edits) => edits.push(change),
            edits @ Value::Null => *edits = json!([change]),
            other => *other = json!([other.take(), change]),
        }
    }
    super::paths::prepare_literal(arguments, ctx)
}

fn edit_file(files: &dyn Files, path: &Path, params: &EditParams) -> Result<ToolOutput> {
    let stored = pi::fs::read_limited(files.open(path)?, MAX_FILE_BYTES)?;
    let utf16 = match Encoding::for_bom(&stored) {
        Some((encoding, _)) if encoding != UTF_8 => Some(encoding),
        _ => None,
    };
    // Any other file is edited as bytes, so that what is no valid UTF-8 stays as it is.
    let old = match utf16 {
        Some(encoding) => decode_utf16(&stored, encoding)?.into_bytes(),
        None => stored,
    };
    let new = replace::apply(&old, &params.edits)?;
    ensure!(new != old, "the new text is the same as the old");

    let old_text = String::from_utf8_lossy(&old);
    let new_text = String::from_utf8_lossy(&new);
    match utf16 {
        Some(encoding) => files.write(path, &encode_utf16(&new_text, encoding))?,
        None => files.write(path, &new)?,
    }
    let count = params.edits.len();
    let noun = if count == 1 { "change" } else { "changes" };
    let summary = format!("Made {count} {noun} in {}.", params.path);
    let details = diff::details(&params.path, &old_text, &new_text);
    Ok(ToolOutput::text(summary).details(details))
}

fn decode_utf16(bytes: &[u8], encoding: &'static Encoding) -> Result<String> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
    Ok(text.context("it is not valid UTF-16")?.into_owned())
}

fn encode_utf16(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    let to_bytes = if encoding == UTF_16LE {
        u16::to_le_bytes
    } else {
        u16::to_be_bytes
    };
    text.encode_utf16().flat_map(to_bytes).collect()
}
