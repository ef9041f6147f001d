//! Draws the dialog and the overlays, with their titles and frames.

use std::time::Instant;

use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Rect;
use pi::ui::layout::{self, Pane};
use pi::ui::{Action, Keymap, Line, Modal, Overlay, Position, Role, Stylize, View};

use super::{Dialogs, LastInput, Open, Situation, Target};
use crate::frontends::tui::hosted::Faults;
use crate::frontends::tui::transcript::Painter;

/// The cells that an overlay's frame takes at each side: a line and a space.
const FRAME_WIDTH: u16 = 2;
const MAX_TITLE_ROWS: usize = 3;
/// The rows that a dialog leaves for the status line, the rules around it and the footer.
const RESERVED_ROWS: u16 = 5;
/// A dialog gets this height even on a lower screen, so it can subtract its fixed rows unchecked.
const MIN_HEIGHT: u16 = 3;

/// The dialog that is shown.
pub struct Drawn {
    pub pane: Pane,
    pub has_focus: bool,
}

impl Dialogs {
    /// Drops what has ended, and brings the overlays into their order.
    pub fn begin_frame(&mut self, screen_width: u16) {
        self.screen_width = screen_width;
        self.queue.retain(Open::is_alive);
        self.overlays.retain(Open::is_alive);
        self.overlays
            .sort_by_cached_key(|open| open.overlay().map(|state| state.level));
    }

    fn has_focus(&mut self, target: Target, situation: Situation) -> bool {
        let last_input = self.last_input;
        // The user's next keys are for an open overlay, whatever they asked for before.
        let is_behind_overlay = target == Target::Dialog && self.top_overlay().is_some();
        let cause = if is_behind_overlay {
            LastInput::Nothing
        } else {
            last_input
        };
        let focus = self.get(target).focus(cause, situation);
        focus.is_on_dialog(last_input, situation) && self.target() == Some(target)
    }

    pub fn render_dialog(
        &mut self,
        screen: &View,
        keymap: &Keymap,
        situation: Situation,
        faults: &Faults,
    ) -> Option<Drawn> {
        let deadline = self.queue.front()?.deadline;
        let has_focus = self.has_focus(Target::Dialog, situation);
        let mut notes = String::new();
        if let Some(deadline) = deadline {
            let time_left = deadline.saturating_duration_since(Instant::now());
            notes += &format!(" {}", crate::numbers::duration(time_left));
        }
        if !has_focus {
            notes += &focus_hint(keymap);
        }

        let mut pane = self.get(Target::Dialog).modal.call(faults, |modal| {
            let mut pane = title(&modal.title, notes, screen);
            let height = screen
                .height
                .saturating_sub(RESERVED_ROWS + pane.lines.len() as u16);
            let view = screen.resized(screen.width, height.max(MIN_HEIGHT));
            pane.append(Pane::from_component(&mut *modal.component, &view));
            pane
        })?;
        if !has_focus {
            pane.cursor = None;
        }
        Some(Drawn { pane, has_focus })
    }

    /// Draws the overlays within `area`. `cursor` moves to the one that has the keys.
    pub fn draw_overlays(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        cursor: &mut Option<Position>,
        painter: &Painter,
        situation: Situation,
    ) {
        let Painter {
            view,
            keymap,
            faults,
            ..
        } = painter;
        for index in 0..self.overlays.len() {
            let Some(state) = self.overlays[index].overlay() else {
                continue;
            };
            if !state.is_visible(self.screen_width) {
                continue;
            }
            let target = Target::Overlay(index);
            let is_target = self.target() == Some(target);
            let has_focus = is_target && self.has_focus(target, situation);
            let notes = if is_target && !has_focus {
                focus_hint(keymap)
            } else {
                String::new()
            };

            let render =
                |modal: &mut Modal| render_overlay(modal, &state.layout, notes, area, view);
            if let Some(mut pane) = self.overlays[index].modal.call(faults, render) {
                // A title and a frame have their rows even where there is no room for them.
                pane.lines.truncate(area.height.into());
                let own_cursor = draw_over(&pane, &state.layout, area, buffer);
                if has_focus {
                    *cursor = own_cursor;
                }
            }
        }
    }
}

fn focus_hint(keymap: &Keymap) -> String {
    format!(" ({} to answer)", keymap.name(Action::Complete))
}

/// Renders a title with `notes` after it.
fn title(text: &str, notes: String, view: &View) -> Pane {
    if text.is_empty() && notes.is_empty() {
        return Pane::default();
    }
    let line = Line::from(vec![
        view.span(Role::Accent, text.to_owned()).bold(),
        view.span(Role::Dim, notes),
    ]);
    let mut rows = layout::wrap(line, view.width);
    rows.truncate(MAX_TITLE_ROWS);
    rows.into()
}

fn render_overlay(
    modal: &mut Modal,
    overlay: &Overlay,
    notes: String,
    area: Rect,
    screen: &View,
) -> Pane {
    let (mut width, mut height) = overlay.limits(area);
    if overlay.has_frame {
        width = width.saturating_sub(2 * FRAME_WIDTH);
        height = height.saturating_sub(2);
    }
    let mut view = screen.resized(width.max(1), height);
    let mut pane = title(&overlay.title, notes, &view);
    view.height = height.saturating_sub(pane.lines.len() as u16).max(1);
    pane.append(Pane::from_component(&mut *modal.component, &view));

    for line in &mut pane.lines {
        *line = layout::pad(std::mem::take(line), view.width);
    }
    if overlay.has_frame {
        framed(pane, &view)
    } else {
        pane
    }
}

fn framed(mut pane: Pane, view: &View) -> Pane {
    let border = |text: String| view.span(Role::Border, text);
    for line in &mut pane.lines {
        // A line's own style, such as a highlight, must not reach the frame.
        let style = std::mem::take(&mut line.style);
        for span in &mut line.spans {
            span.style = style.patch(span.style);
        }
        line.spans.insert(0, border("│ ".into()));
        line.push_span(border(" │".into()));
    }
    // The rule also runs along the space at each side of the content.
    let rule = "─".repeat(usize::from(view.width) + 2);
    pane.lines.insert(0, border(format!("╭{rule}╮")).into());
    pane.lines.push(border(format!("╰{rule}╯")).into());

    if let Some(cursor) = &mut pane.cursor {
        cursor.x = cursor.x.saturating_add(FRAME_WIDTH);
        cursor.y = cursor.y.saturating_add(1);
    }
    pane
}

/// Draws `pane` at the overlay's place, and returns the position of its cursor.
fn draw_over(pane: &Pane, overlay: &Overlay, area: Rect, buffer: &mut Buffer) -> Option<Position> {
    let width = pane
        .lines
        .iter()
        .map(layout::width)
        .max()
        .unwrap_or_default() as u16;
    let height = pane.lines.len() as u16;
    let corner = overlay.corner(area, width, height);
    let covered = Rect::new(corner.x, corner.y, width, height).intersection(buffer.area);
    for position in covered.positions() {
        buffer[position].reset();
        // A wide character that begins just outside would hide the overlay's first cell.
        if position.x == corner.x
            && let Some(x) = position.x.checked_sub(1)
        {
            let neighbour = &mut buffer[(x, position.y)];
            if layout::cells(neighbour.symbol()) > 1 {
                neighbour.set_symbol(" ");
            }
        }
    }
    pane.draw(buffer, corner)
}
