//! The two lines at the bottom, and the extensions' statuses in them.

use std::collections::BTreeMap;

use pi::Context;
use pi::message::Usage;
use pi::model::{Model, ThinkingLevel};
use pi::ui::{FooterData, Line, Role, StyledStatus, View, layout};

use super::hosted::{Faults, Hosted};
use crate::numbers::tokens;

/// Above these percentages, the use of the context window is shown as a warning and as an error.
const WARNING_PERCENT: f64 = 70.0;
const ERROR_PERCENT: f64 = 90.0;

#[derive(Default)]
pub struct Footer {
    /// Whether an event may have changed the data. It is too costly to read in each frame.
    pub is_stale: bool,
    data: FooterData,
    pub statuses: BTreeMap<String, Hosted<StyledStatus>>,
}

impl Footer {
    pub fn set_plain_status(&mut self, key: String, text: Option<String>) {
        let Some(text) = text else {
            self.statuses.remove(&key);
            return;
        };
        let status: StyledStatus =
            Box::new(move |view| view.span(Role::Muted, text.clone()).into());
        self.statuses.insert(key, Hosted::new("pi", status));
    }

    pub fn refresh(&mut self, context: &Context, bridge: &super::bridge::Bridge) {
        if self.is_stale
            && let Ok(data) = FooterData::read(context)
        {
            // Adding up a long session takes longer than all the rest of the start.
            if data.is_counting
                && !self.data.is_counting
                && let Ok(session) = context.session().cloned()
            {
                let bridge = bridge.clone();
                std::thread::spawn(move || {
                    session.stats();
                    bridge.post(|app| app.footer.is_stale = true);
                });
            }
            self.is_stale = false;
            self.data = data;
        }
    }

    /// The session's name, or else the folder's.
    pub fn subject(&self) -> &str {
        let folder = self
            .data
            .folder
            .rsplit(std::path::MAIN_SEPARATOR)
            .next()
            .unwrap_or_default();
        self.data.session_name.as_deref().unwrap_or(folder)
    }

    /// The data for one frame, with the statuses drawn and made harmless.
    pub fn frame_data(&mut self, view: &View, faults: &Faults) -> FooterData {
        let mut view = view.resized(view.width, 1);
        view.footer = &self.data;
        let mut lines = Vec::new();
        for status in self.statuses.values_mut() {
            if let Some(line) = status.call(faults, |status| status(&view)) {
                lines.push(layout::clip(line, view.width));
            }
        }
        self.data.with_statuses(lines)
    }
}

pub fn join_statuses(statuses: &[Line<'static>], view: &View) -> Line<'static> {
    let mut joined = Line::default();
    for (index, status) in statuses.iter().enumerate() {
        if index > 0 {
            joined.push_span(view.span(Role::Muted, " · "));
        }
        joined.extend(status.spans.iter().cloned());
    }
    layout::clip(joined, view.width)
}

/// Renders the usual footer.
pub fn render(view: &View) -> Vec<Line<'static>> {
    let data = view.footer;
    let mut location = data.folder.clone();
    if let Some(branch) = &data.branch {
        location += &format!(" ({branch})");
    }
    if let Some(name) = &data.session_name {
        location += &format!(" · {name}");
    }
    let location = view.span(Role::Dim, location);

    let mut spent = Line::from(view.span(Role::Dim, describe_spending(&data.usage)));
    if let Some(usage) = data.context {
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
    let model = view.span(Role::Muted, describe_selection(data));

    vec![
        layout::spread(
            location.into(),
            join_statuses(data.statuses(), view),
            view.width,
        ),
        layout::spread(spent, model.into(), view.width),
    ]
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

fn describe_selection(data: &FooterData) -> String {
    let Some(model) = &data.model else {
        // Before a session is open, nothing is known.
        return if data.folder.is_empty() {
            ""
        } else {
            "no model"
        }
        .into();
    };
    let mut text = describe_model(model, data.thinking);
    if let Some(route) = &data.route {
        text += &format!(" → {}", describe_model(&route.model, route.thinking));
    }
    text
}

fn describe_model(model: &Model, level: ThinkingLevel) -> String {
    if level == ThinkingLevel::Off && !model.reasoning {
        model.id.clone()
    } else {
        format!("{} · {level}", model.id)
    }
}
