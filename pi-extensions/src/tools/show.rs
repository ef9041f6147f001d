//! How the base tools look on the screen.

use pi::ui::{Line, Role, Stylize, View};

/// The line of a call: the tool, what it works on, and details that matter less.
pub fn call(
    view: &View,
    tool: &'static str,
    subject: String,
    details: impl IntoIterator<Item = Option<String>>,
) -> Line<'static> {
    let mut spans = vec![
        view.span(Role::ToolTitle, tool).bold(),
        view.span(Role::Accent, format!(" {subject}")),
    ];
    for detail in details.into_iter().flatten() {
        spans.push(view.span(Role::Muted, format!(" {detail}")));
    }
    spans.into()
}

#[cfg(any(feature = "read", feature = "write"))]
pub fn lines(count: usize) -> String {
    let noun = if count == 1 { "line" } else { "lines" };
    format!("({count} {noun})")
}
