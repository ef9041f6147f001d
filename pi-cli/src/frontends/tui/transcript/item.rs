//! One thing in the conversation, and its rows.

use std::sync::Arc;

use pi::message::{Content, CustomMessage};
use pi::session::{Entry, EntryData};
use pi::ui::widgets::Markdown;
use pi::ui::{Action, Level, Line, Role, Stylize, Text, View, layout};

use super::Painter;
use super::call::Call;
use super::picture::Picture;
use super::shell::Shell;

/// What the rows of every item depend on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Appearance {
    /// Goes up when the theme or the keys change.
    pub generation: u32,
    pub is_expanded: bool,
    pub folds_thinking: bool,
    /// The most columns that an image takes. With none, images are not drawn.
    pub image_width: u16,
}

pub enum Kind {
    Header(Vec<Line<'static>>),
    Prompt(String),
    Answer(Box<Markdown>),
    Thinking(Box<Markdown>),
    Call(Call),
    Shell(Shell),
    Picture(Picture),
    /// A message that an extension has added to the conversation.
    Note(CustomMessage),
    /// Data that an extension has stored in the session, which only its renderer can show.
    Entry(Arc<Entry>),
    /// A title, and a summary of messages that the model no longer sees.
    Summary(&'static str, Box<Markdown>),
    Notice(Level, String),
    /// What something in the process has printed to standard output or error.
    Stray(String),
}

pub fn markdown(source: impl Into<String>) -> Box<Markdown> {
    Box::new(Markdown::new(source))
}

impl Kind {
    pub fn prompt(content: &[Content]) -> Self {
        let mut text = Content::join_text(content);
        if let Some(command) = skill_command(&text) {
            text = command;
        }
        let images = content.iter().filter(|part| part.as_text().is_none());
        let image_count = images.count();
        if image_count > 0 {
            text += &format!("\n({image_count} attached)");
        }
        Self::Prompt(text)
    }

    /// Whether it is a call or a command that has no result yet.
    pub fn is_running(&self) -> bool {
        match self {
            Self::Call(call) => call.is_running(),
            Self::Shell(shell) => shell.is_running,
            _ => false,
        }
    }

    /// Whether it has no rows, as far as that is known without an extension's renderer.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Answer(text) | Self::Thinking(text) => text.source().trim().is_empty(),
            Self::Entry(_) => true,
            _ => false,
        }
    }
}

/// The prompt that invokes a skill contains the skill's whole file. This returns the command that
/// the user typed for it, or `None` for any other prompt.
fn skill_command(prompt: &str) -> Option<String> {
    let rest = prompt.strip_prefix("<skill name=\"")?;
    let (name, _) = rest.split_once('"')?;
    let (_, request) = rest.rsplit_once("</skill>")?;
    Some(format!("/skill:{name} {}", request.trim()))
}

/// All that an item's rows depend on, besides its content.
#[derive(PartialEq, Eq)]
struct LayoutKey {
    appearance: Appearance,
    width: u16,
    /// The time that a tool call shows.
    seconds: u64,
}

pub struct Item {
    pub kind: Kind,
    /// Whether a blank row comes before it.
    has_gap: bool,
    rows: Vec<Line<'static>>,
    /// What `rows` were laid out for, or `None` if the content has been replaced since.
    layout_key: Option<LayoutKey>,
    /// Whether text has been appended since, in which case the finished rows are still right.
    has_grown: bool,
}

impl Item {
    pub fn new(kind: Kind, has_gap: bool) -> Self {
        Self {
            kind,
            has_gap,
            rows: Vec::new(),
            layout_key: None,
            has_grown: false,
        }
    }

    /// Gives access to the content, and has the rows laid out again.
    pub fn kind_mut(&mut self) -> &mut Kind {
        self.layout_key = None;
        &mut self.kind
    }

    pub fn append(&mut self, text: &str) {
        if let Kind::Call(call) = &mut self.kind {
            call.streamed.push_str(text);
            self.has_grown = true;
        }
        if let Kind::Answer(markdown) | Kind::Thinking(markdown) = &mut self.kind {
            markdown.push_str(text);
            self.has_grown = true;
        }
    }

    /// Brings the rows up to date, and counts them.
    pub fn lay_out(&mut self, appearance: Appearance, painter: &Painter) -> usize {
        let seconds = match &self.kind {
            Kind::Call(call) => call.elapsed().as_secs(),
            _ => 0,
        };
        let key = Some(LayoutKey {
            appearance,
            width: painter.view.width,
            seconds,
        });
        if self.layout_key != key {
            self.layout_key = key;
            self.rows.clear();
            self.render(appearance, painter);
        } else if self.has_grown {
            self.render(appearance, painter);
        }
        self.has_grown = false;
        self.row_count()
    }

    pub fn row_count(&self) -> usize {
        if self.has_gap && !self.rows.is_empty() {
            self.rows.len() + 1
        } else {
            self.rows.len()
        }
    }

    /// The pixels of a picture that begins in this row.
    pub fn pixels_at(&self, row: usize) -> Option<&Arc<super::Pixels>> {
        match &self.kind {
            Kind::Picture(picture) if row == usize::from(self.has_gap) => picture.pixels.as_ref(),
            _ => None,
        }
    }

    /// Returns `None` for the blank row before the item.
    pub fn row(&self, index: usize) -> Option<&Line<'static>> {
        if self.has_gap {
            self.rows.get(index.checked_sub(1)?)
        } else {
            self.rows.get(index)
        }
    }

    fn render(&mut self, appearance: Appearance, painter: &Painter) {
        let view = &painter.view;
        let theme = view.theme;
        let rows = &mut self.rows;
        match &mut self.kind {
            Kind::Header(lines) => rows.clone_from(lines),
            Kind::Answer(markdown) => markdown.update_rows(rows, theme.style(Role::Text), view),
            Kind::Thinking(markdown) => {
                if appearance.folds_thinking && !markdown.source().trim().is_empty() {
                    let label = painter.thinking_label.unwrap_or("Thinking…");
                    *rows = vec![fold_title(label, Action::FoldThinking, painter)];
                } else {
                    markdown.update_rows(rows, theme.style(Role::ThinkingText).italic(), view);
                }
            }
            Kind::Summary(title, markdown) => {
                let mut summary = Vec::new();
                if appearance.is_expanded {
                    markdown.update_rows(&mut summary, theme.style(Role::Muted), view);
                }
                *rows = vec![fold_title(title, Action::ExpandTools, painter)];
                rows.extend(summary);
            }
            Kind::Prompt(prompt) => *rows = render_prompt(prompt, painter),
            Kind::Call(call) => *rows = call.render(painter),
            Kind::Picture(picture) => {
                *rows = picture.render(appearance.image_width.min(view.width))
            }
            Kind::Shell(shell) => *rows = shell.render(painter),
            Kind::Note(note) => *rows = render_note(note, painter),
            Kind::Entry(entry) => *rows = render_entry(entry, painter),
            Kind::Notice(level, message) => *rows = render_notice(*level, message, view),
            Kind::Stray(printed) => {
                let text = Text::from_iter(view.lines(Role::Dim, printed));
                *rows = painter.shorten(layout::wrap_text(text, view.width));
            }
        }
    }
}

/// Renders the title of something that can be folded, with the key that unfolds it.
fn fold_title(title: &str, unfold: Action, painter: &Painter) -> Line<'static> {
    let view = &painter.view;
    let title = view.span(Role::ThinkingText, title.to_owned()).italic();
    let hint = view.span(Role::Dim, format!(" ({})", painter.keymap.name(unfold)));
    layout::clip(Line::from(vec![title, hint]), view.width)
}

fn render_prompt(prompt: &str, painter: &Painter) -> Vec<Line<'static>> {
    let view = &painter.view;
    let bar = view.span(Role::Accent, "▌ ");
    let content = view.span(Role::UserMessageText, prompt.to_owned());
    let room = view.width.saturating_sub(bar.width() as u16);
    let wrapped = layout::wrap(content.into(), room);

    let mut rows = Vec::new();
    for line in painter.shorten(wrapped) {
        let row = layout::pad(layout::prefixed(bar.clone(), line), view.width);
        rows.push(row.style(view.theme.style(Role::UserMessageBg)));
    }
    rows
}

fn render_note(note: &CustomMessage, painter: &Painter) -> Vec<Line<'static>> {
    let view = &painter.view;
    let content = Content::join_text(&note.content);

    if let Some(text) = painter.render_by_extension(|ui| ui.render_message(note, view)) {
        return layout::wrap_text(text, view.width);
    }
    let label = view.span(Role::CustomMessageLabel, note.custom_type.clone());
    let mut text = Text::from(label.bold());
    text.extend(view.lines(Role::Text, &content));
    layout::wrap_text(text, view.width)
}

fn render_entry(entry: &Entry, painter: &Painter) -> Vec<Line<'static>> {
    let EntryData::Custom { custom_type, data } = &entry.data else {
        return Vec::new();
    };
    let view = &painter.view;
    match painter.render_by_extension(|ui| ui.render_entry(custom_type, data, view)) {
        Some(text) => layout::wrap_text(text, view.width),
        None => Vec::new(),
    }
}

fn render_notice(level: Level, message: &str, view: &View) -> Vec<Line<'static>> {
    let (role, label) = match level {
        Level::Info => (Role::Muted, ""),
        Level::Warning => (Role::Warning, "Warning: "),
        Level::Error => (Role::Error, "Error: "),
    };
    let span = view.span(role, format!("{label}{}", message.trim_end()));
    layout::wrap(span.into(), view.width)
}
