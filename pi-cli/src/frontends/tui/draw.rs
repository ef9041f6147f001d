//! The layout: the conversation, and below it the queue, widgets, the status, the editor or a
//! dialog, and the footer.

use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Rect;
use pi::ui::{Color, Level, Line, Placement, Position, Role, Stylize, View};

use super::app::App;
use super::dialogs::Drawn;
use super::keymap::Action;
use super::text::{self, MARGIN, Pane};
use super::transcript::Painter;

impl App {
    /// Draws a frame, and returns where the cursor goes.
    pub fn draw(&mut self, buffer: &mut Buffer) -> Option<Position> {
        let area = buffer.area;
        let theme = self.theme.clone();
        let width = area.width.saturating_sub(2 * MARGIN).max(1);
        let mut view = View::new(width, area.height, &theme);
        view.is_expanded = self.transcript.is_expanded();
        view.elapsed = self.status.elapsed();
        self.prepare_frame(&view);

        let situation = self.situation();
        let mut inline_dialog = self
            .dialogs
            .render(&view, &self.keymap, situation, &self.faults);
        let overlay = inline_dialog.take_if(|dialog| dialog.is_overlay);

        let (mut bottom, status_row) = self.bottom(inline_dialog, &view);
        let height = area.height.saturating_sub(bottom.lines.len() as u16);
        let painter = Painter {
            view,
            context: self.context.as_ref(),
            faults: &self.faults,
            keymap: &self.keymap,
        };
        self.transcript
            .draw(buffer, Rect { height, ..area }, &painter);
        // The status line says whether the conversation is scrolled, which is known only after that
        // has been drawn.
        if let Some(row) = status_row {
            bottom.lines[row] = self.status_line(&view);
        }
        let mut cursor = bottom.draw(buffer, Position::new(MARGIN, height));

        if let Some(overlay) = overlay {
            let overlay_cursor = draw_centred(&overlay.pane, buffer);
            if overlay.has_focus {
                cursor = overlay_cursor;
            }
        }
        if super::theme::is_colourless() {
            remove_colours(buffer);
        }
        cursor.filter(|cursor| area.contains(*cursor))
    }

    /// Brings the parts of the state up to date that are read once for each frame.
    fn prepare_frame(&mut self, view: &View) {
        for fault in self.faults.take() {
            self.transcript.notice(Level::Error, fault);
        }
        if let Some(context) = &self.context {
            self.footer.refresh(context);
        }
        let header = match self.widgets(Placement::Header, view) {
            Some(lines) => lines,
            None => self.greeting(view),
        };
        self.transcript.set_header(header);
    }

    /// Renders the extensions' widgets in one place. Returns `None` if it has none.
    fn widgets(&mut self, placement: Placement, view: &View) -> Option<Vec<Line<'static>>> {
        self.parts.render(placement, view, &self.faults)
    }

    /// Renders all that is below the conversation. Also returns the index of the line that is left
    /// blank for the status, unless the screen is too low for it.
    fn bottom(&mut self, dialog: Option<Drawn>, view: &View) -> (Pane, Option<usize>) {
        // The queue, the completions and each widget get at most a quarter of the screen.
        let mut quarter = *view;
        quarter.height = (view.height / 4).max(1);
        let above = self.widgets(Placement::AboveEditor, &quarter);
        let below = self.widgets(Placement::BelowEditor, &quarter);
        let custom_footer = self.widgets(Placement::Footer, &quarter);

        let mut pane = Pane::from(self.queue(&quarter));
        pane.lines.extend(above.unwrap_or_default());
        let status_row = pane.lines.len();
        pane.lines.push(Line::default());

        let rule = self.rule(dialog.is_some(), view);
        pane.lines.push(rule.clone());
        let mut shows_editor = true;
        if let Some(dialog) = dialog {
            // A draft stays visible while the dialog does not have the keys.
            shows_editor = !dialog.has_focus && self.situation().has_draft;
            pane.append(dialog.pane);
            pane.lines.push(rule.clone());
        }
        let mut suggestions = Vec::new();
        if shows_editor {
            pane.append(self.editor(view));
            pane.lines.push(rule);
            suggestions = self.composer.suggestions(&quarter);
        }

        // The list of completions takes the footer's place.
        let shows_footer = suggestions.is_empty();
        pane.lines.extend(suggestions);
        pane.lines.extend(below.unwrap_or_default());
        if shows_footer {
            pane.lines.extend(self.footer_lines(custom_footer, view));
        }

        // On a low screen, the lines down to the first rule are dropped here. If that is not
        // enough, the last lines fall off the screen.
        let excess = pane.lines.len().saturating_sub(view.height.into());
        let first_rule_row = status_row + 1;
        let dropped = excess.min(first_rule_row + 1);
        pane.drop_first(dropped);
        (pane, status_row.checked_sub(dropped))
    }

    /// Returns the line that goes above and below the editor or a dialog.
    fn rule(&self, has_dialog: bool, view: &View) -> Line<'static> {
        let role = if has_dialog {
            Role::Border
        } else if self.composer.draft.field.text().starts_with('!') {
            Role::BashMode
        } else {
            Role::BorderMuted
        };
        view.span(role, "─".repeat(view.width.into())).into()
    }

    fn footer_lines(&self, custom: Option<Vec<Line<'static>>>, view: &View) -> Vec<Line<'static>> {
        let Some(mut lines) = custom else {
            return self.footer.render(view);
        };
        // One extension's footer must not hide the status of the others.
        let segments = self.footer.segments(view);
        if segments.width() > 0 {
            lines.push(segments);
        }
        lines
    }

    /// Renders the editor, which gets at most a third of the screen.
    fn editor(&mut self, view: &View) -> Pane {
        let mut view = *view;
        view.height = (view.height / 3).max(1);
        match self.call_custom_editor(|editor| Pane::from_component(editor, &view)) {
            Some(pane) => pane,
            None => self.composer.draft.field.render(&view),
        }
    }

    fn status_line(&mut self, view: &View) -> Line<'static> {
        let note = if let Some(flash) = &self.status.flash {
            flash.clone()
        } else if self.transcript.viewport.is_scrolled() {
            format!("↓ {}", self.keymap.name(Action::Bottom))
        } else {
            String::new()
        };
        let note = view.span(Role::Muted, note);
        text::spread(self.activity(view), note.into(), view.width)
    }

    /// Renders what the agent is doing, with an extension's indicator if there is one.
    fn activity(&mut self, view: &View) -> Line<'static> {
        if self.dialogs.is_open() {
            return Line::default();
        }
        if self.status.is_working()
            && let Some(lines) = self.widgets(Placement::Working, view)
        {
            let mut joined = Line::default();
            for line in lines {
                joined.extend(line.spans);
                joined.push_span(" ");
            }
            return joined;
        }
        let abort_key = self.keymap.name(Action::Interrupt);
        self.status.render(view, &abort_key)
    }

    fn queue(&self, view: &View) -> Vec<Line<'static>> {
        let queues = [
            ("Steering: ", &self.queued.steering),
            ("Follow-up: ", &self.queued.follow_up),
        ];
        let mut lines = Vec::new();
        for (label, queue) in queues {
            for message in queue {
                lines.push(Line::from(vec![
                    view.span(Role::Dim, label),
                    view.span(Role::Muted, message.text()),
                ]));
            }
        }
        if let Some(last) = lines.pop() {
            let key = self.keymap.name(Action::Dequeue);
            let hint = view.span(Role::Dim, format!("{key} edits"));
            lines.push(text::spread(last, hint.into(), view.width));
        }
        text::fit(lines.into(), view)
    }

    fn greeting(&self, view: &View) -> Vec<Line<'static>> {
        if self.preferences.is_quiet {
            return Vec::new();
        }
        let title = Line::from(vec![
            view.span(Role::Accent, self.options.program_name).bold(),
            view.span(Role::Dim, format!(" {}", self.options.version)),
        ]);
        let keys = [
            ("/".into(), "commands"),
            ("@".into(), "files"),
            ("!".into(), "shell"),
            (self.keymap.name(Action::ExpandTools), "details"),
            ("/hotkeys".into(), "all keys"),
        ];
        let mut hints = Line::default();
        for (key, meaning) in keys {
            hints.push_span(view.span(Role::Muted, key));
            hints.push_span(view.span(Role::Dim, format!(" {meaning}   ")));
        }

        let mut lines = vec![Line::default()];
        lines.extend(text::wrap(title, view.width));
        lines.extend(text::wrap(hints, view.width));
        lines
    }
}

/// Draws `pane` over the middle of the screen, and returns the position of its cursor.
fn draw_centred(pane: &Pane, buffer: &mut Buffer) -> Option<Position> {
    let screen = buffer.area;
    let widest = pane.lines.iter().map(text::width).max();
    let width = widest.unwrap_or_default() as u16;
    let height = pane.lines.len() as u16;
    let x = screen.width.saturating_sub(width) / 2;
    let y = screen.height.saturating_sub(height) / 2;
    let covered = Rect::new(x, y, width, height).intersection(screen);
    for position in covered.positions() {
        buffer[position].reset();
    }
    pane.draw(buffer, Position::new(x, y))
}

fn remove_colours(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.fg = Color::Reset;
        cell.bg = Color::Reset;
    }
}
