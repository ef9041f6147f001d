//! The two lines at the bottom.

use std::collections::BTreeMap;
use std::path::Path;

use pi::message::Usage;
use pi::model::ThinkingLevel;
use pi::ui::{Line, Role, View};
use pi::{Context, ContextUsage};

use super::text;
use crate::numbers::tokens;

/// Above these percentages, the use of the context window is shown as a warning and as an error.
const WARNING_PERCENT: f64 = 70.0;
const ERROR_PERCENT: f64 = 90.0;
/// How much of a commit's id is shown, which is as much as git shows.
const SHORT_ID_LENGTH: usize = 7;

#[derive(Default)]
pub struct Footer {
    /// Whether an event may have changed the fields below. They are too costly to read in each
    /// frame.
    pub is_stale: bool,
    location: String,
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
        if !self.is_stale {
            return;
        }
        let Ok(session) = context.session() else {
            return;
        };
        self.is_stale = false;

        self.location = abbreviate_home(context.cwd());
        if let Some(branch) = git_branch(context.cwd()) {
            self.location += &format!(" ({branch})");
        }
        if let Some(name) = session.name() {
            self.location += &format!(" · {name}");
        }
        self.spent = describe_spending(&session.stats().usage);
        self.usage = context.context_usage();
        self.model = describe_model(context);
    }

    /// Renders the extensions' status segments.
    pub fn segments(&self, view: &View) -> Line<'static> {
        let texts: Vec<_> = self.segments.values().map(String::as_str).collect();
        view.span(Role::Muted, texts.join(" · ")).into()
    }

    pub fn render(&self, view: &View) -> Vec<Line<'static>> {
        let location = view.span(Role::Dim, self.location.clone());
        let mut spent = Line::from(view.span(Role::Dim, self.spent.clone()));
        if let Some(usage) = self.usage {
            let role = if usage.percent > ERROR_PERCENT {
                Role::Error
            } else if usage.percent > WARNING_PERCENT {
                Role::Warning
            } else {
                Role::Dim
            };
            let window = tokens(usage.context_window);
            spent.push_span(view.span(role, format!("{:.0}% of {window}", usage.percent)));
        }
        let model = view.span(Role::Muted, self.model.clone());
        vec![
            text::spread(location.into(), self.segments(view), view.width),
            text::spread(spent, model.into(), view.width),
        ]
    }
}

/// Writes `folder` with `~` for the home folder.
fn abbreviate_home(folder: &Path) -> String {
    let mut shown = folder.to_owned();
    if let Some(home) = std::env::home_dir()
        && let Ok(relative) = folder.strip_prefix(home)
    {
        shown = Path::new("~").join(relative);
    }
    // Going through the components drops the slash that the home folder itself would end in.
    shown.components().as_path().display().to_string()
}

/// Describes the tokens and the cost. Each part ends in a separator, because the use of the context
/// window follows.
fn describe_spending(usage: &Usage) -> String {
    let counts = [
        ("↑", usage.input + usage.cache_write),
        ("↓", usage.output),
        ("cached ", usage.cache_read),
    ];
    let mut text = String::new();
    for (label, count) in counts {
        if count > 0 {
            text += &format!("{label}{} ", tokens(count));
        }
    }
    if !text.is_empty() {
        text += "· ";
    }
    if usage.cost.total > 0.0 {
        text += &format!("${:.3} · ", usage.cost.total);
    }
    text
}

fn describe_model(context: &Context) -> String {
    let Some(model) = context.model() else {
        return "no model".into();
    };
    let level = context.thinking_level();
    if level == ThinkingLevel::Off && !model.reasoning {
        model.id.clone()
    } else {
        format!("{} · {level}", model.id)
    }
}

/// Returns the branch, or the short id of a detached commit. This reads git's files, because
/// running git could run programs that the repository's own configuration names.
fn git_branch(cwd: &Path) -> Option<String> {
    let root = cwd
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    let mut git_dir = root.join(".git");
    // In a worktree or a submodule, `.git` is a file that names the real folder.
    if let Ok(Some(text)) = pi::fs::read_text(&git_dir)
        && let Some(target) = text.strip_prefix("gitdir:")
    {
        git_dir = root.join(target.trim());
    }
    let head = pi::fs::read_text(&git_dir.join("HEAD")).ok().flatten()?;
    match head.trim().strip_prefix("ref: refs/heads/") {
        Some(branch) => Some(branch.into()),
        None => Some(pi::text::head(&head, SHORT_ID_LENGTH).into()),
    }
}
