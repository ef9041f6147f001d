//! A widget with a shortcut: lists the files that the agent has changed.

#![forbid(unsafe_code)]

use std::collections::BTreeSet;

use pi::prelude::*;
use pi::ui::{Line, Placement, Role, Text, View};

pi::extension!("changed-files");

#[derive(Default)]
struct Changes {
    paths: BTreeSet<String>,
    is_shown: bool,
}

impl Changes {
    fn render(&self, view: &View) -> Text<'static> {
        if !self.is_shown {
            return Text::default();
        }
        let heading = view.span(Role::Accent, format!("Changed files: {}", self.paths.len()));
        let mut lines = vec![Line::from(heading)];
        for path in &self.paths {
            lines.push(view.span(Role::Muted, format!("  {path}")).into());
        }
        lines.into()
    }
}

#[pi::on("session_start")]
fn add_widget(_: &SessionStart, changes: State<Changes>, ctx: Context) {
    // It is drawn in each frame, so it follows the state with no further calls.
    ctx.ui()
        .set_component("list", Placement::AboveEditor, move |view: &View| {
            changes.lock().render(view)
        });
}

#[pi::on("tool_result")]
fn record(result: &ToolResult, changes: State<Changes>) {
    let changes_file = result.tool_name == "edit" || result.tool_name == "write";
    if changes_file
        && !result.is_error
        && let Some(path) = result.input["path"].as_str()
    {
        changes.lock().paths.insert(path.into());
    }
}

/// Show or hide the changed files
#[pi::shortcut("alt+c")]
fn toggle(changes: State<Changes>) {
    let mut changes = changes.lock();
    changes.is_shown = !changes.is_shown;
}
