//! Parts of the screen that extensions draw.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::Duration;

use ratatui_core::buffer::{Buffer, CellWidth};
use ratatui_core::layout::{Position, Rect};
use ratatui_core::text::{Line, Span, Text};
use ratatui_core::widgets::Widget;

use super::{FooterData, Key, Role, Theme};

/// What a component or a renderer is drawing for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct View<'a> {
    /// The columns that it has.
    pub width: u16,
    /// The rows that it has at most.
    pub height: u16,
    /// The colours.
    pub theme: &'a Theme,
    /// Whether the user has asked to see tools' output in full.
    pub is_expanded: bool,
    /// How long the agent has been working. While it works, the screen is drawn ten times a second.
    pub elapsed: Duration,
    /// What the usual footer shows. It is empty for renderers, whose lines are kept from frame to
    /// frame.
    pub footer: &'a FooterData,
}

impl<'a> View<'a> {
    /// A view of this size, for a front end or a test.
    pub fn new(width: u16, height: u16, theme: &'a Theme) -> Self {
        static NO_FOOTER: LazyLock<FooterData> = LazyLock::new(FooterData::default);
        Self {
            width,
            height,
            theme,
            is_expanded: false,
            elapsed: Duration::ZERO,
            footer: &NO_FOOTER,
        }
    }

    /// This view with another size, for a part of a component.
    #[must_use]
    pub fn resized(&self, width: u16, height: u16) -> Self {
        Self {
            width,
            height,
            ..*self
        }
    }

    /// The lines of `code`, highlighted if `language` is a known name or file extension.
    pub fn code(&self, language: &str, code: &str) -> Vec<Line<'static>> {
        match self.theme.highlighter {
            Some(highlight) => highlight(language, code, self.theme),
            None => self.lines(Role::CodeBlock, code).collect(),
        }
    }

    /// `text` in the style of a role.
    pub fn span(&self, role: Role, text: impl Into<Cow<'static, str>>) -> Span<'static> {
        self.theme.span(role, text)
    }

    /// Each line of `text` in the style of a role.
    pub fn lines<'t>(
        &self,
        role: Role,
        text: &'t str,
    ) -> impl DoubleEndedIterator<Item = Line<'static>> + use<'t> {
        let style = self.theme.style(role);
        text.lines()
            .map(move |line| Span::styled(line.to_owned(), style).into())
    }

    /// What a program has printed, as a terminal would show it: with its colours, each progress bar
    /// in its last state, and no other escape sequence. Plain text has the style of `role`.
    pub fn output(&self, role: Role, text: &str) -> Vec<Line<'static>> {
        if !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
            return self.lines(role, text).collect();
        }
        super::output::render(text, self.theme.style(role))
    }

    /// Any ratatui widget, drawn at the full width and this height.
    pub fn widget(&self, widget: impl Widget, height: u16) -> Text<'static> {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.width, height.min(self.height)));
        widget.render(buffer.area, &mut buffer);
        let mut text = Text::default();
        for y in 0..buffer.area.height {
            let mut line = Line::default();
            let mut x = 0;
            while let Some(cell) = buffer.cell((x, y)) {
                line.push_span(Span::styled(cell.symbol().to_owned(), cell.style()));
                // A wide character also covers the cells after its own.
                x = x.saturating_add(cell.symbol().cell_width().max(1));
            }
            text.push_line(line);
        }
        text
    }
}

/// Something on the screen. A closure from a [`View`] to `Text` is one.
///
/// It is asked for its lines in each frame, on the screen's own thread, so it must be quick. Lines
/// are clipped to the view, and control characters in them are made harmless. One that panics is
/// removed and reported.
pub trait Component: Send + 'static {
    /// The lines to show.
    fn render(&mut self, view: &View) -> Text<'static>;

    /// How often [`tick`](Self::tick) is called and a frame drawn, if it changes with time.
    fn tick_interval(&self) -> Option<Duration> {
        None
    }

    /// Takes one step in time, as a game or an animation does.
    fn tick(&mut self) {}
}

impl<F: FnMut(&View) -> Text<'static> + Send + 'static> Component for F {
    fn render(&mut self, view: &View) -> Text<'static> {
        self(view)
    }
}

/// A component that takes keys and ends with a value.
pub trait Interactive: Component {
    /// What it ends with.
    type Output: Send + 'static;

    /// Takes a key.
    fn key(&mut self, key: Key) -> Step<Self::Output>;

    /// Whether it wants [`release`](Self::release) to be called, in a dialog or an overlay.
    fn wants_releases(&self) -> bool {
        false
    }

    /// Hears that a key was let go. Only terminals with the kitty protocol report that, and not for
    /// Enter, Tab and Backspace, so a component must also work without.
    fn release(&mut self, key: Key) {
        let _ = key;
    }

    /// Takes pasted text.
    fn paste(&mut self, text: &str) {
        let _ = text;
    }

    /// Where the terminal's cursor goes, within the lines that were last rendered.
    fn cursor(&self) -> Option<Position> {
        None
    }
}

/// What came of a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step<T> {
    /// It was used.
    Handled,
    /// It was not, and keeps its usual meaning. So Esc dismisses a dialog that ignores it.
    Ignored,
    /// The component has finished.
    Done(T),
}

impl<T> Step<T> {
    /// Changes the value of `Done`.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Step<U> {
        match self {
            Self::Handled => Step::Handled,
            Self::Ignored => Step::Ignored,
            Self::Done(value) => Step::Done(change(value)),
        }
    }
}
