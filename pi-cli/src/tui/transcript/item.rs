//! One thing in the conversation, and its rows.

use std::sync::Arc;

use pi::message::{Content, CustomMessage};
use pi::session::{Entry, EntryData};
use pi::ui::{Level, Line, Role, Stylize, Subject, Text};
use serde_json::json;

use super::Painter;
use super::call::Call;
use super::shell::Shell;
use crate::tui::keymap::Action;
use crate::tui::text::{self, Markdown};

/// What the rows of every item depend on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Look {
    pub generation: u32,
    pub is_expanded: bool,
    pub folds_thinking: bool,
}

pub enum Kind {
    Header(Vec<Line<'static>>),
    Prompt(String),
    Answer(Box<Markdown>),
    Thinking(Box<Markdown>),
    Call(Call),
    Shell(Shell),
    Note(CustomMessage),
    Entry(Arc<Entry>),
    Summary(&'static str, Box<Markdown>),
    Notice(Level, String),
    Stray(String),
}

impl From<String> for Box<Markdown> {
    fn from(source: String) -> Self {
        Self::new(source.into())
    }
}

impl Kind {
    pub fn prompt(content: &[Content]) -> Self {
        let (text, images) = (
            Content::join_text(content),
            content
                .iter()
                .filter(|part| part.as_text().is_none())
                .count(),
        );
        // A skill's whole file is in the prompt that invokes it.
        let skill = text
            .strip_prefix("<skill name=\"")
            .and_then(|rest| Some((rest.split_once('"')?.0, rest.rsplit_once("</skill>")?.1)));
        let shown = skill.map_or_else(
            || text.clone(),
            |(name, request)| format!("/skill:{name} {}", request.trim()),
        );
        Self::Prompt(if images == 0 {
            shown
        } else {
            format!("{shown}\n({images} attached)")
        })
    }

    /// Whether it has no rows, as far as that is known without an extension's renderer.
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Answer(text) | Self::Thinking(text) if text.source.trim().is_empty())
            || matches!(self, Self::Entry(_))
    }
}

pub struct Item {
    pub kind: Kind,
    has_gap: bool,
    rows: Vec<Line<'static>>,
    /// The look, the width and the running time in seconds that `rows` are for.
    laid_out_for: Option<(Look, u16, u64)>,
    has_grown: bool,
}

impl Item {
    pub fn new(kind: Kind, has_gap: bool) -> Self {
        Self {
            kind,
            has_gap,
            rows: Vec::new(),
            laid_out_for: None,
            has_grown: false,
        }
    }

    pub fn change(&mut self) -> &mut Kind {
        self.laid_out_for = None;
        &mut self.kind
    }

    pub fn append(&mut self, text: &str) {
        if let Kind::Answer(markdown) | Kind::Thinking(markdown) = &mut self.kind {
            markdown.source.push_str(text);
            self.has_grown = true;
        }
    }

    /// Brings the rows up to date, and counts them.
    pub fn lay_out(&mut self, look: Look, painter: &Painter) -> usize {
        let seconds = if let Kind::Call(call) = &self.kind {
            call.elapsed().as_secs()
        } else {
            0
        };
        let wanted = Some((look, painter.view.width, seconds));
        let is_outdated = std::mem::replace(&mut self.laid_out_for, wanted) != wanted;
        if is_outdated {
            self.rows.clear();
        }
        if std::mem::take(&mut self.has_grown) || is_outdated {
            self.render(look, painter);
        }
        self.row_count()
    }

    pub fn row_count(&self) -> usize {
        self.rows.len() + usize::from(self.has_gap && !self.rows.is_empty())
    }

    /// `None` for the gap.
    pub fn row(&self, index: usize) -> Option<&Line<'static>> {
        self.rows.get(index.checked_sub(self.has_gap.into())?)
    }

    fn render(&mut self, look: Look, painter: &Painter) {
        let (view, theme) = (&painter.view, painter.view.theme);
        let folded = |title: &str, action| {
            let hint = view.span(Role::Dim, format!(" ({})", painter.keymap.name(action)));
            vec![text::clip(
                Line::from(vec![
                    view.span(Role::ThinkingText, title.to_owned()).italic(),
                    hint,
                ]),
                view.width,
            )]
        };
        self.rows = match &mut self.kind {
            Kind::Header(lines) => lines.clone(),
            Kind::Answer(markdown) => {
                return markdown.render(&mut self.rows, theme.style(Role::Text), view);
            }
            Kind::Thinking(markdown)
                if look.folds_thinking && !markdown.source.trim().is_empty() =>
            {
                folded("Thinking…", Action::FoldThinking)
            }
            Kind::Thinking(markdown) => {
                return markdown.render(
                    &mut self.rows,
                    theme.style(Role::ThinkingText).italic(),
                    view,
                );
            }
            Kind::Summary(title, markdown) => {
                let mut rows = Vec::new();
                if look.is_expanded {
                    markdown.render(&mut rows, theme.style(Role::Muted), view);
                }
                [folded(title, Action::ExpandTools), rows].concat()
            }
            Kind::Prompt(said) => {
                let rows = painter.shorten(text::wrap(
                    view.span(Role::UserMessageText, said.clone()).into(),
                    view.width.saturating_sub(2),
                ));
                let row = |row| {
                    text::pad(
                        text::prefixed(view.span(Role::Accent, "▌ "), row),
                        view.width,
                    )
                };
                rows.into_iter()
                    .map(|line| row(line).style(theme.style(Role::UserMessageBg)))
                    .collect()
            }
            Kind::Call(call) => call.render(painter),
            Kind::Shell(shell) => shell.render(painter),
            Kind::Note(note) => {
                let said = Content::join_text(&note.content);
                let drawn = painter.by_extension(
                    Subject::Message,
                    &note.custom_type,
                    view,
                    || json!({ "text": said, "details": note.details }),
                );
                let heading = view
                    .span(Role::CustomMessageLabel, note.custom_type.clone())
                    .bold()
                    .into();
                painter.wrap(
                    drawn.unwrap_or_else(|| {
                        [heading]
                            .into_iter()
                            .chain(view.lines(Role::Text, &said))
                            .collect()
                    }),
                    view.width,
                )
            }
            Kind::Entry(entry) => {
                let EntryData::Custom { custom_type, data } = &entry.data else {
                    return;
                };
                painter.wrap(
                    painter
                        .by_extension(Subject::Entry, custom_type, view, || data.clone())
                        .unwrap_or_default(),
                    view.width,
                )
            }
            Kind::Notice(level, said) => {
                let (role, label) = match level {
                    Level::Info => (Role::Muted, ""),
                    Level::Warning => (Role::Warning, "Warning: "),
                    Level::Error => (Role::Error, "Error: "),
                };
                text::wrap(
                    view.span(role, format!("{label}{}", said.trim_end()))
                        .into(),
                    view.width,
                )
            }
            Kind::Stray(printed) => painter
                .shorten(painter.wrap(Text::from_iter(view.lines(Role::Dim, printed)), view.width)),
        };
    }
}
