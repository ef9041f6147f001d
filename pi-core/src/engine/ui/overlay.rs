//! Components that float over the conversation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use ratatui_core::layout::{Position, Rect};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Frontend, Visual};
use crate::engine::{Context, HOST};

/// A width or a height. A number converts into `Cells`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Size {
    /// Columns or rows.
    Cells(u16),
    /// A share of the screen.
    Percent(u16),
}

impl From<u16> for Size {
    fn from(cells: u16) -> Self {
        Self::Cells(cells)
    }
}

impl Size {
    fn of(self, screen: u16) -> u16 {
        match self {
            Self::Cells(cells) => cells,
            Self::Percent(percent) => {
                (u32::from(screen) * u32::from(percent.min(100)) / 100) as u16
            }
        }
    }
}

/// Where on the screen an overlay is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are named after their places")]
pub enum Anchor {
    TopLeft,
    Top,
    TopRight,
    Left,
    #[default]
    Center,
    Right,
    BottomLeft,
    Bottom,
    BottomRight,
}

/// The title, the size and the place of an overlay. A title alone converts into one that is 76
/// columns wide, in the middle.
///
/// ```
/// use pi::ui::{Anchor, Overlay, Size};
///
/// Overlay::new("Files").width(Size::Percent(30)).max_height(12).anchor(Anchor::TopRight);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlay {
    /// The heading. It may be empty.
    pub title: String,
    /// The width, with the frame.
    pub width: Size,
    /// The most rows, with the frame and the title. It is as tall as its component's lines need.
    pub max_height: Size,
    /// Where it is.
    pub anchor: Anchor,
    /// The cells that stay free at each edge of the screen.
    pub margin: u16,
    /// How many columns to the right and rows down it is moved from there, as far as it stays
    /// within the margin.
    pub offset: (i16, i16),
    /// Whether it has a frame.
    pub has_frame: bool,
    /// On a narrower screen it is hidden.
    pub min_screen_width: u16,
}

impl<T: Into<String>> From<T> for Overlay {
    fn from(title: T) -> Self {
        Self::new(title)
    }
}

impl Overlay {
    /// An overlay with this title, and the defaults.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            width: Size::Cells(76),
            max_height: Size::Percent(100),
            anchor: Anchor::Center,
            margin: 0,
            offset: (0, 0),
            has_frame: true,
            min_screen_width: 0,
        }
    }

    /// Sets the [`width`](field@Self::width).
    #[must_use]
    pub fn width(self, width: impl Into<Size>) -> Self {
        Self {
            width: width.into(),
            ..self
        }
    }

    /// Sets the [`max_height`](field@Self::max_height).
    #[must_use]
    pub fn max_height(self, height: impl Into<Size>) -> Self {
        Self {
            max_height: height.into(),
            ..self
        }
    }

    /// Sets the [`anchor`](field@Self::anchor).
    #[must_use]
    pub fn anchor(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    /// Sets the [`margin`](field@Self::margin).
    #[must_use]
    pub fn margin(self, margin: u16) -> Self {
        Self { margin, ..self }
    }

    /// Sets the [`offset`](field@Self::offset).
    #[must_use]
    pub fn offset(self, columns: i16, rows: i16) -> Self {
        Self {
            offset: (columns, rows),
            ..self
        }
    }

    /// Leaves the frame out.
    #[must_use]
    pub fn frameless(self) -> Self {
        Self {
            has_frame: false,
            ..self
        }
    }

    /// Sets the [`min_screen_width`](field@Self::min_screen_width).
    #[must_use]
    pub fn min_screen_width(self, columns: u16) -> Self {
        Self {
            min_screen_width: columns,
            ..self
        }
    }

    /// The part of `screen` within the margin. A margin that would leave no room is narrowed.
    fn room(&self, screen: Rect) -> Rect {
        let x = self.margin.min(screen.width / 4);
        let y = self.margin.min(screen.height / 4);
        Rect::new(
            screen.x + x,
            screen.y + y,
            screen.width - 2 * x,
            screen.height - 2 * y,
        )
    }

    /// Its width and its greatest height on `screen`, with the frame. It is for a front end.
    pub fn limits(&self, screen: Rect) -> (u16, u16) {
        let room = self.room(screen);
        let width = self.width.of(screen.width).min(room.width);
        let height = self.max_height.of(screen.height).min(room.height);
        (width, height)
    }

    /// Its top left corner on `screen`, if it is this large. It is for a front end.
    pub fn corner(&self, screen: Rect, width: u16, height: u16) -> Position {
        use Anchor::*;
        let room = self.room(screen);
        let spare_columns = room.width.saturating_sub(width);
        let spare_rows = room.height.saturating_sub(height);
        let x = match self.anchor {
            TopLeft | Left | BottomLeft => 0,
            Top | Center | Bottom => spare_columns / 2,
            TopRight | Right | BottomRight => spare_columns,
        };
        let y = match self.anchor {
            TopLeft | Top | TopRight => 0,
            Left | Center | Right => spare_rows / 2,
            BottomLeft | Bottom | BottomRight => spare_rows,
        };
        let (right, down) = self.offset;
        let x = x.saturating_add_signed(right).min(spare_columns);
        let y = y.saturating_add_signed(down).min(spare_rows);
        Position::new(room.x + x, room.y + y)
    }
}

/// Controls an overlay that is open. It is cheap to clone, and dropping it changes nothing.
#[derive(Clone)]
pub struct OverlayHandle {
    state: Arc<Mutex<OverlayState>>,
    closed: CancellationToken,
    frontend: Arc<dyn Frontend>,
}

/// How an overlay is to be shown now.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OverlayState {
    /// Its title, size and place.
    pub layout: Overlay,
    /// Whether it is hidden.
    pub is_hidden: bool,
    /// Whether it wants keys. Of those that do and are visible, the topmost gets them.
    pub wants_keys: bool,
    /// One with a higher number is drawn over one with a lower.
    pub level: u64,
}

impl OverlayState {
    /// Whether it is drawn on a screen of this width.
    pub fn is_visible(&self, screen_width: u16) -> bool {
        !self.is_hidden && screen_width >= self.layout.min_screen_width
    }
}

fn top_level() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl OverlayHandle {
    pub(super) fn new(context: &Context, layout: Overlay) -> Self {
        let services = context.services();
        let state = OverlayState {
            layout,
            is_hidden: false,
            wants_keys: true,
            level: top_level(),
        };
        Self {
            state: Arc::new(Mutex::new(state)),
            closed: services.lifetime.child_token(),
            frontend: services.program.frontend.clone(),
        }
    }

    /// Changes its title, size or place.
    pub fn update(&self, change: impl FnOnce(&mut Overlay)) {
        // `change` is an extension's code, so it runs without the lock that each frame takes.
        let mut layout = self.state().layout;
        change(&mut layout);
        self.change(|state| state.layout = layout);
    }

    /// Hides it or shows it again. While it is hidden, it gets no keys and no ticks.
    pub fn set_hidden(&self, is_hidden: bool) {
        self.change(|state| state.is_hidden = is_hidden);
    }

    /// Shows it above all others, and gives it the keys if its component takes any.
    pub fn focus(&self) {
        self.change(|state| {
            state.is_hidden = false;
            state.wants_keys = true;
            state.level = top_level();
        });
    }

    /// Leaves it on the screen, and lets the keys go to the overlay below or to the editor.
    pub fn unfocus(&self) {
        self.change(|state| state.wants_keys = false);
    }

    /// Closes it. Whoever awaits its value gets `None`.
    pub fn close(&self) {
        self.closed.cancel();
        self.frontend.change(&HOST, Visual::Redraw);
    }

    /// Whether it has finished, been dismissed or closed, or its session has ended.
    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    /// How it is to be shown now.
    pub fn state(&self) -> OverlayState {
        self.state.lock().clone()
    }

    pub(super) fn close_on_drop(&self) -> DropGuard {
        self.closed.clone().drop_guard()
    }

    pub(super) fn closed(&self) -> CancellationToken {
        self.closed.clone()
    }

    fn change(&self, change: impl FnOnce(&mut OverlayState)) {
        change(&mut self.state.lock());
        self.frontend.change(&HOST, Visual::Redraw);
    }
}
