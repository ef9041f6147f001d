//! The layout: the conversation, and below it the queue, widgets, the status, the editor or a
//! dialog, and the footer.

use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Rect;
use pi::ui::layout::Pane;
use pi::ui::{
    Action, Color, EditorLines, Level, Line, Placement, Position, Role, Stylize, View, layout,
};

use super::app::App;
use super::dialogs::Drawn;
use super::footer;
use super::transcript::Painter;

/// The empty columns at each side of the screen.
pub const MARGIN: u16 = 1;

/// What there is to a frame besides its cells.
pub struct Frame {
    pub cursor: Option<Position>,
    /// How many of the buffer's rows are in use.
    pub height: u16,
    /// In the regular mode, the rows that now go to the terminal's scrollback.
    pub overflow: Vec<Line<'static>>,
}

impl App {
    /// Draws a frame.
    pub fn draw(&mut self, buffer: &mut Buffer) -> Frame {
        let area = buffer.area;
        let theme = self.theme.clone();
        let width = area.width.saturating_sub(2 * MARGIN).max(1);
        let mut view = View::new(width, area.height, &theme);
        view.is_expanded = self.transcript.is_expanded();
        view.elapsed = self.status.elapsed();
        let view_for_renderers = view;

        if let Some(context) = &self.context {
            self.footer.refresh(context, &self.bridge);
        }
        let footer_data = self.footer.frame_data(&view, &self.faults);
        view.footer = &footer_data;
        self.prepare_frame(&view);

        self.dialogs.begin_frame(area.width);
        let situation = self.situation();
        let dialog = self
            .dialogs
            .render_dialog(&view, &self.keymap, situation, &self.faults);
        let has_dialog = dialog.is_some();
        let searcher = Painter {
            view: view_for_renderers,
            context: self.context.as_ref(),
            faults: &self.faults,
            keymap: &self.keymap,
            thinking_label: self.parts.thinking_label.as_deref(),
        };
        self.transcript.take_search_steps(&searcher);
        let (mut bottom, status_row) = self.bottom(dialog, &view);
        let mut height = area.height.saturating_sub(bottom.lines.len() as u16);
        let painter = Painter {
            view: view_for_renderers,
            context: self.context.as_ref(),
            faults: &self.faults,
            keymap: &self.keymap,
            thinking_label: self.parts.thinking_label.as_deref(),
        };
        let mut overflow = Vec::new();
        if self.mode() == super::TuiMode::Regular {
            let (rows, left) =
                self.transcript
                    .take_overflow(height.into(), self.status.is_busy(), &painter);
            overflow = rows;
            // An overlay is placed on the whole screen.
            if !self.dialogs.has_overlays() {
                height = left as u16;
            }
        }
        self.transcript
            .draw(buffer, Rect { height, ..area }, &painter);
        if self.dialogs.has_overlays() {
            self.transcript.viewport.pictures.clear();
        }
        // The status line says whether the conversation is scrolled, which is known only after that
        // has been drawn.
        if let Some(row) = status_row {
            bottom.lines[row] = self.status_line(&view);
        }
        let mut cursor = bottom.draw(buffer, Position::new(MARGIN, height));

        // An overlay must not cover a question that the user has to answer.
        let overlay_area = if has_dialog {
            Rect { height, ..area }
        } else {
            area
        };
        let painter = Painter {
            view,
            context: None,
            faults: &self.faults,
            keymap: &self.keymap,
            thinking_label: None,
        };
        self.dialogs
            .draw_overlays(buffer, overlay_area, &mut cursor, &painter, situation);
        if super::theme::is_colourless() {
            remove_colours(buffer);
        }
        self.update_attention();
        Frame {
            cursor: cursor.filter(|cursor| area.contains(*cursor)),
            height: area.height.min(height + bottom.lines.len() as u16),
            overflow,
        }
    }

    /// Brings the parts of the state up to date that are read once for each frame.
    fn prepare_frame(&mut self, view: &View) {
        for fault in self.faults.take() {
            self.transcript.notice(Level::Error, fault);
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
        let mut shows_editor = true;
        if let Some(dialog) = dialog {
            // A draft stays visible while the dialog does not have the keys.
            shows_editor = !dialog.has_focus && self.situation().has_draft;
            pane.lines.push(rule.clone());
            pane.append(dialog.pane);
        }
        let mut suggestions = Vec::new();
        if shows_editor && let Some(search) = &mut self.search {
            pane.lines.push(rule.clone());
            pane.append(search.render(self.transcript.has_match(), &self.keymap, view));
            pane.lines.push(rule);
        } else if shows_editor {
            pane.append(self.editor(rule, view));
            suggestions = self
                .composer
                .suggestions(self.preferences.autocomplete_max_visible, &quarter);
        } else {
            pane.lines.push(rule);
        }

        // The list of completions takes the footer's place.
        let shows_footer = suggestions.is_empty();
        pane.lines.extend(suggestions);
        pane.lines.extend(below.unwrap_or_default());
        if shows_footer {
            pane.lines.extend(footer_lines(custom_footer, view));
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

    /// Renders the editor between its rules. It gets at most a third of the screen.
    fn editor(&mut self, rule: Line<'static>, view: &View) -> Pane {
        let view = view.resized(view.width, (view.height / 3).max(1));
        let Pane { lines, cursor } =
            match self.call_custom_editor(|editor| Pane::from_component(editor, &view)) {
                Some(pane) => pane,
                None => Pane::from_component(&mut self.composer.draft.field, &view),
            };
        let mut lines = EditorLines::new(lines, rule);
        for wrapper in &mut self.parts.editor_wrappers {
            wrapper.call(&self.faults, |wrapper| wrapper.decorate(&mut lines, &view));
        }

        let mut pane = Pane::from(vec![layout::clip(lines.top, view.width)]);
        pane.append(Pane {
            lines: layout::fit(lines.rows.into(), &view),
            cursor,
        });
        pane.lines.push(layout::clip(lines.bottom, view.width));
        pane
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
        layout::spread(self.activity(view), note.into(), view.width)
    }

    /// Renders what the agent is doing, with an extension's indicator if there is one.
    fn activity(&mut self, view: &View) -> Line<'static> {
        // Esc closes a dialog or an overlay, and would not abort as the line says.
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
        for prompt in &self.options.prompts {
            lines.push(Line::from(vec![
                view.span(Role::Dim, "Sent when ready: "),
                view.span(Role::Muted, prompt.text.clone()),
            ]));
        }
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
            lines.push(layout::spread(last, hint.into(), view.width));
        }
        layout::fit(lines.into(), view)
    }

    fn greeting(&self, view: &View) -> Vec<Line<'static>> {
        if !self.preferences.shows_greeting() && !self.options.is_verbose {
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
        lines.extend(layout::wrap(title, view.width));
        lines.extend(layout::wrap(hints, view.width));
        for line in &self.transcript.loaded {
            lines.extend(layout::wrap(
                view.span(Role::Dim, line.clone()).into(),
                view.width,
            ));
        }
        lines
    }
}

/// Returns the usual footer, or the extensions' own.
fn footer_lines(custom: Option<Vec<Line<'static>>>, view: &View) -> Vec<Line<'static>> {
    let Some(mut lines) = custom else {
        return footer::render(view);
    };
    // One extension's footer must not hide the status of the others.
    let statuses = footer::join_statuses(view.footer.unread_statuses(), view);
    if statuses.width() > 0 {
        lines.push(statuses);
    }
    lines
}

fn remove_colours(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.fg = Color::Reset;
        cell.bg = Color::Reset;
    }
}
