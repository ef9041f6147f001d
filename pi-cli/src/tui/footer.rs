//! The two lines at the bottom.

use std::collections::BTreeMap;
use std::path::Path;

use pi::model::ThinkingLevel;
use pi::ui::{Line, Role, View};
use pi::{Context, ContextUsage};

use super::text;
use crate::numbers::tokens;

#[derive(Default)]
pub struct Footer {
    /// The facts are read when an event may have changed them, and not in each frame.
    pub is_stale: bool,
    place: String,
    spent: String,
    usage: Option<ContextUsage>,
    model: String,
    segments: BTreeMap<String, String>,
}

impl Footer {
    pub fn set_segment(&mut self, key: String, text: Option<String>) {
        match text {
            Some(text) => self.segments.insert(key, text),
            None => self.segments.remove(&key),
        };
    }

    pub fn refresh(&mut self, context: &Context) {
        let Some(session) = context
            .session()
            .ok()
            .filter(|_| std::mem::take(&mut self.is_stale))
        else {
            return;
        };
        let from_home = std::env::home_dir()
            .and_then(|home| Some(Path::new("~").join(context.cwd().strip_prefix(home).ok()?)));
        let folder = from_home
            .as_deref()
            .unwrap_or(context.cwd())
            .components()
            .as_path()
            .display()
            .to_string();
        let [branch, name] = [
            branch(context.cwd()).map(|branch| format!(" ({branch})")),
            session.name().map(|name| format!(" · {name}")),
        ];
        self.place = folder + &branch.unwrap_or_default() + &name.unwrap_or_default();

        let usage = session.stats().usage;
        let counts = [
            ("↑", usage.input + usage.cache_write),
            ("↓", usage.output),
            ("cached ", usage.cache_read),
        ];
        let counts = counts
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(mark, count)| format!("{mark}{} ", tokens(count)));
        let parts = [
            Some(counts.collect::<String>()).filter(|all| !all.is_empty()),
            (usage.cost.total > 0.0).then(|| format!("${:.3} ", usage.cost.total)),
        ];
        self.spent = parts
            .into_iter()
            .flatten()
            .map(|part| part + "· ")
            .collect();

        self.usage = context.context_usage();
        self.model = match (context.model(), context.thinking_level()) {
            (None, _) => "no model".into(),
            (Some(model), ThinkingLevel::Off) if !model.reasoning => model.id.clone(),
            (Some(model), level) => format!("{} · {level}", model.id),
        };
    }

    /// The extensions' status segments.
    pub fn segments(&self, view: &View) -> Line<'static> {
        view.span(
            Role::Muted,
            self.segments
                .values()
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(" · "),
        )
        .into()
    }

    pub fn render(&self, view: &View) -> Vec<Line<'static>> {
        let fullness = self.usage.map(|usage| {
            let role = if usage.percent > 90.0 {
                Role::Error
            } else if usage.percent > 70.0 {
                Role::Warning
            } else {
                Role::Dim
            };
            view.span(
                role,
                format!("{:.0}% of {}", usage.percent, tokens(usage.context_window)),
            )
        });
        let spent = [view.span(Role::Dim, self.spent.clone())]
            .into_iter()
            .chain(fullness)
            .collect();
        vec![
            text::spread(
                view.span(Role::Dim, self.place.clone()).into(),
                self.segments(view),
                view.width,
            ),
            text::spread(
                spent,
                view.span(Role::Muted, self.model.clone()).into(),
                view.width,
            ),
        ]
    }
}

/// Read from git's files, because running git could run the repository's own configuration.
fn branch(cwd: &Path) -> Option<String> {
    let read = |path: &Path| pi::fs::read_text(path).ok().flatten();
    let root = cwd
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    let linked = read(&root.join(".git"))
        .and_then(|text| Some(root.join(text.strip_prefix("gitdir:")?.trim())));
    let head = read(&linked.unwrap_or_else(|| root.join(".git")).join("HEAD"))?;
    Some(
        head.trim()
            .strip_prefix("ref: refs/heads/")
            .unwrap_or(pi::text::head(&head, 7))
            .into(),
    )
}
