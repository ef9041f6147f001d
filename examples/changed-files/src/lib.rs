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
        let paths = self
            .paths
            .iter()
            .map(|path| view.span(Role::Muted, format!("  {path}")));
        [heading].into_iter().chain(paths).map(Line::from).collect()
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
    if ["edit", "write"].contains(&result.tool_name.as_str()) && !result.is_error {
        changes
            .lock()
            .paths
            .extend(result.input["path"].as_str().map(String::from));
    }
}

/// Show or hide the changed files
#[pi::shortcut("alt+c")]
fn toggle(changes: State<Changes>) {
    changes.lock().is_shown ^= true;
}
