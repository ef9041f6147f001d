//! The tool `write`.

use std::collections::HashMap;

use pi::prelude::*;
use pi::ui::{Line, Role, Text, ToolRun, View};

use super::version::Sighting;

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
    builtin, writes = path, prepare = super::paths::prepare_literal,
    snippet = "Create or replace a file",
    guideline = "Keep write for new files and full rewrites."
)]
async fn write(params: WriteParams, recent: State<Recent>, ctx: ToolContext) -> Result<ToolOutput> {
    let name = params.path.clone();
    let environment = ctx.environment();
    let path = environment.cwd.join(&name);
    let session = ctx.session()?.clone();
    let write = move || {
        let files = &*environment.files;
        // If it is no readable file, there is nothing to lose, or the write will say what is wrong.
        if let Ok(now) = Sighting::of(files, &path) {
            ensure_unchanged(now, &recent, &session)?;
        }
        files.write(&path, params.content.as_bytes())?;
        let summary = format!("Wrote {} bytes to {}.", params.content.len(), params.path);
        Ok(Sighting::of(files, &path)?.add_to(ToolOutput::text(summary)))
    };
    ctx.change_files(write)
        .await
        .with_context(|| format!("cannot write {name}"))
}

/// The sightings of each file since its last whole one. Those of calls that tools make are in no
/// session.
#[derive(Default)]
struct Recent(HashMap<String, Vec<Sighting>>);

#[pi::on("tool_result")]
fn note_sighting(result: &ToolResult, recent: State<Recent>) {
    let Some(sighting) = Sighting::in_details(&result.details) else {
        return;
    };
    let mut recent = recent.lock();
    if sighting.edited_from.is_none() {
        recent.0.insert(sighting.path.clone(), vec![sighting]);
    } else if let Some(sightings) = recent.0.get_mut(&sighting.path) {
        sightings.push(sighting);
    }
}

#[pi::on("session_tree")]
fn forget_other_branch(_: &SessionTree, recent: State<Recent>) {
    recent.lock().0.clear();
}

/// Follows the model's own edits back from the file as it is now. They must lead to what the model
/// last read or wrote.
fn ensure_unchanged(
    now: Sighting,
    recent: &State<Recent>,
    session: &pi::session::Session,
) -> Result<()> {
    let mut expected = now.version;
    let mut is_unbroken = true;
    // This takes the sightings from the newest. It gives `None` to go on past an edit, and at a
    // read or a write it says whether each version on the way was the expected one.
    let mut follow_back = |sighting: &Sighting| {
        is_unbroken &= sighting.version == expected;
        match &sighting.edited_from {
            Some(earlier) => {
                expected.clone_from(earlier);
                None
            }
            None => Some(is_unbroken),
        }
    };
    let sightings = recent.lock().0.get(&now.path).cloned();
    let is_unchanged = match sightings {
        Some(sightings) => sightings.iter().rev().find_map(follow_back),
        None => session.find_in_branch(|entry| {
            let message = entry.message()?;
            let sighting = Sighting::in_details(&message.as_tool_result()?.details)?;
            if sighting.path == now.path {
                follow_back(&sighting)
            } else {
                None
            }
        })?,
    };
    ensure!(
        is_unchanged != Some(false),
        "it has changed since you last read it. Read it again, and keep what is new"
    );
    Ok(())
}

#[pi::render(call = "write")]
fn show_call(params: WriteParams, view: &View) -> Line<'static> {
    let length = super::show::lines(params.content.lines().count());
    super::show::call(view, "write", params.path, [Some(length)])
}

#[pi::render(result = "write")]
fn show_result(run: ToolRun<WriteParams>, view: &View) -> Text<'static> {
    /// How many lines of the file are shown until the user expands it.
    const FOLDED_LINES: usize = 5;
    if run.is_error {
        return view.lines(Role::Error, &run.text).collect();
    }
    let WriteParams { path, content } = run.params;
    let language = path.rsplit(['.', '/']).next().unwrap_or_default();
    let shown = if view.is_expanded {
        usize::MAX
    } else {
        FOLDED_LINES
    };
    let mut lines = view.code(
        language,
        &content
            .split_inclusive('\n')
            .take(shown)
            .collect::<String>(),
    );
    let hidden = content.lines().count().saturating_sub(shown);
    if hidden > 0 {
        lines.push(pi::ui::layout::more_lines(view, hidden));
    }
    lines.into()
}
