//! The layout: the conversation, and below it the queue, widgets, the status, the editor or a
//! dialog, and the footer.

use pi::ratatui_core::buffer::Buffer;
use pi::ratatui_core::layout::Rect;
use pi::ui::{Color, Level, Line, Placement, Position, Role, Stylize, View};

use super::app::App;
use super::dialogs::Drawn;
use super::hosted::Hosted;
use super::keymap::Action;
use super::text::{self, MARGIN, Pane};
use super::transcript::Painter;

impl App {
    /// Draws a frame, and says where the cursor goes.
    pub fn draw(&mut self, buffer: &mut Buffer) -> Option<Position> {
        let (area, theme) = (buffer.area, self.theme.clone());
        let mut view = View::new(
            area.width.saturating_sub(2 * MARGIN).max(1),
            area.height,
            &theme,
        );
        (view.is_expanded, view.elapsed) = (self.transcript.is_expanded(), self.status.elapsed());
        self.faults
            .take()
            .into_iter()
            .for_each(|fault| self.transcript.notice(Level::Error, fault));
        self.context
            .iter()
            .for_each(|context| self.footer.refresh(context));
        let header = self
            .parts
            .render(Placement::Header, &view, &self.faults)
            .unwrap_or_else(|| self.greeting(&view));
        self.transcript.set_header(header);

        let mut dialog = self
            .dialogs
            .render(&view, &self.keymap, self.situation(), &self.faults);
        let overlay = dialog.take_if(|dialog| dialog.is_overlay);
        let (mut bottom, status_row) = self.bottom(dialog, &view);
        let height = area.height.saturating_sub(bottom.lines.len() as u16);
        let painter = Painter {
            view,
            context: self.context.as_ref(),
            faults: &self.faults,
            keymap: &self.keymap,
        };
        self.transcript
            .draw(buffer, Rect { height, ..area }, &painter);
        // It says whether the conversation is scrolled, which is known only now.
        if let Some(row) = status_row.and_then(|row| bottom.lines.get_mut(row)) {
            *row = self.status_line(&view);
        }

        let mut cursor = bottom.draw(buffer, Position::new(MARGIN, height));
        if let Some(Drawn {
            pane: overlay,
            has_focus,
            ..
        }) = overlay
        {
            let width = overlay
                .lines
                .iter()
                .map(text::width)
                .max()
                .unwrap_or_default() as u16;
            let corner = Position::new(
                area.width.saturating_sub(width) / 2,
                area.height.saturating_sub(overlay.lines.len() as u16) / 2,
            );
            Rect::new(corner.x, corner.y, width, overlay.lines.len() as u16)
                .intersection(area)
                .positions()
                .for_each(|cell| buffer[cell].reset());
            let overlay_cursor = overlay.draw(buffer, corner);
            if has_focus {
                cursor = overlay_cursor;
            }
        }
        if super::theme::is_colourless() {
            buffer
                .content
                .iter_mut()
                .for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
        }
        cursor.filter(|cursor| area.contains(*cursor))
    }

    /// All that is below the conversation, and which of its lines is the status.
    fn bottom(&mut self, dialog: Option<Drawn>, view: &View) -> (Pane, Option<usize>) {
        let mut small = *view;
        small.height = (view.height / 4).max(1);
        let mut widgets = |placement| self.parts.render(placement, &small, &self.faults);
        let [above, below, footer] = [
            Placement::AboveEditor,
            Placement::BelowEditor,
            Placement::Footer,
        ]
        .map(&mut widgets);
        let mut pane = Pane::from(
            [
                self.queue(&small),
                above.unwrap_or_default(),
                vec![Line::default()],
            ]
            .concat(),
        );
        let status_row = pane.lines.len() - 1;

        let is_shell = dialog.is_none() && self.composer.draft.field.text().starts_with('!');
        let role = if dialog.is_some() {
            Role::Border
        } else if is_shell {
            Role::BashMode
        } else {
            Role::BorderMuted
        };
        let rule = || Pane::from(vec![view.span(role, "─".repeat(view.width.into())).into()]);
        let shows_editor = dialog
            .as_ref()
            .is_none_or(|dialog| !dialog.has_focus && self.situation().has_draft);
        let suggestions = if shows_editor {
            self.composer.suggestions(&small)
        } else {
            Vec::new()
        };
        pane.append(rule());
        if let Some(dialog) = dialog {
            pane.append(dialog.pane);
            pane.append(rule());
        }
        if shows_editor {
            pane.append(self.editor(view));
            pane.append(rule());
        }
        let footer = match footer {
            _ if !suggestions.is_empty() => Vec::new(),
            Some(lines) => lines
                .into_iter()
                .chain(Some(self.footer.segments(view)).filter(|line| line.width() > 0))
                .collect(),
            None => self.footer.render(view),
        };
        pane.lines
            .extend([suggestions, below.unwrap_or_default(), footer].concat());

        // On a low screen, what is above the editor goes first, and then what is below.
        let excess = pane
            .lines
            .len()
            .saturating_sub(view.height.into())
            .min(status_row + 2);
        pane.drop_first(excess);
        (pane, status_row.checked_sub(excess))
    }

    fn editor(&mut self, view: &View) -> Pane {
        let mut view = *view;
        view.height = (view.height / 3).max(1);
        let replaced = Hosted::call_in(&mut self.parts.editor, &self.faults, |editor| {
            Pane::of(&mut **editor, &view)
        });
        replaced.unwrap_or_else(|| self.composer.draft.field.render(&view))
    }

    fn status_line(&mut self, view: &View) -> Line<'static> {
        let own = self
            .status
            .is_working()
            .then(|| self.parts.render(Placement::Working, view, &self.faults))
            .flatten();
        let activity = match own {
            _ if self.dialogs.is_open() => Line::default(),
            Some(lines) => lines
                .into_iter()
                .flat_map(|line| line.spans.into_iter().chain([" ".into()]))
                .collect(),
            None => self
                .status
                .render(view, &self.keymap.name(Action::Interrupt)),
        };
        let scrolled = self
            .transcript
            .viewport
            .is_scrolled()
            .then(|| format!("↓ {}", self.keymap.name(Action::Bottom)));
        text::spread(
            activity,
            view.span(
                Role::Muted,
                self.status.flash.clone().or(scrolled).unwrap_or_default(),
            )
            .into(),
            view.width,
        )
    }

    fn queue(&self, view: &View) -> Vec<Line<'static>> {
        let queues = [
            ("Steering: ", &self.queued.steering),
            ("Follow-up: ", &self.queued.follow_up),
        ];
        let messages = queues
            .into_iter()
            .flat_map(|(label, queue)| queue.iter().map(move |message| (label, message.text())));
        let mut lines: Vec<_> = messages
            .map(|(label, said)| {
                Line::from(vec![
                    view.span(Role::Dim, label),
                    view.span(Role::Muted, said),
                ])
            })
            .collect();
        if let Some(last) = lines.pop() {
            let hint = view.span(
                Role::Dim,
                format!("{} edits", self.keymap.name(Action::Dequeue)),
            );
            lines.push(text::spread(last, hint.into(), view.width));
        }
        text::fit(lines.into(), view)
    }

    fn greeting(&self, view: &View) -> Vec<Line<'static>> {
        if self.preferences.is_quiet {
            return Vec::new();
        }
        let (name, version) = self.opening.program;
        let keys = [
            ("/".into(), "commands"),
            ("@".into(), "files"),
            ("!".into(), "shell"),
            (self.keymap.name(Action::ExpandTools), "details"),
            ("/hotkeys".into(), "all keys"),
        ];
        let hints = keys.into_iter().flat_map(|(key, what)| {
            [
                view.span(Role::Muted, key),
                view.span(Role::Dim, format!(" {what}   ")),
            ]
        });
        let title = Line::from(vec![
            view.span(Role::Accent, name).bold(),
            view.span(Role::Dim, format!(" {version}")),
        ]);
        [Line::default(), title, hints.collect()]
            .into_iter()
            .flat_map(|line| text::wrap(line, view.width))
            .collect()
    }
}
