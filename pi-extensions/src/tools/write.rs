//! The tool `write`.

use pi::prelude::*;
use pi::ui::{Line, Role, Text, ToolRun, View};

pi::extension!("write");

/// The params of `write`.
#[pi::params]
pub struct WriteParams {
    /// The file, absolute or from the working folder.
    pub path: String,
    /// All that the file is to hold.
    pub content: String,
}

/// Create a file or replace its content. Missing folders are made.
#[pi::tool(
    builtin,
    prepare = super::paths::prepare,
    snippet = "Create or replace a file",
    guideline = "Keep write for new files and full rewrites."
)]
async fn write(params: WriteParams, ctx: ToolContext) -> Result<String> {
    let path = ctx.cwd().join(&params.path);
    ctx.change_files(move || {
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written = folder.and_then(|()| pi::fs::write(&path, params.content.as_bytes()));
        written.with_context(|| format!("cannot write {}", params.path))?;
        Ok(format!("Wrote {} bytes to {}.", params.content.len(), params.path))
    })
    .await
}

#[pi::render(call = "write")]
fn show_call(params: WriteParams, view: &View) -> Line<'static> {
    super::show::call(view, "write", params.path, [Some(super::show::lines(params.content.lines().count()))])
}

#[pi::render(result = "write")]
fn show_result(run: ToolRun<WriteParams>, view: &View) -> Text<'static> {
    match run.is_error {
        true => view.lines(Role::Error, &run.text).collect(),
        false => view.lines(Role::ToolOutput, &run.params.content).take_while(|_| view.is_expanded).collect(),
    }
}
