//! A dialog that asks for text.

use pi::ui::layout::Pane;
use pi::ui::widgets::{Paragraph, TextField};
use pi::ui::{Component, Interactive, Key, Position, Step, Text, View};

pub struct Question {
    message: Paragraph,
    field: TextField,
    cursor: Option<Position>,
}

impl Question {
    pub fn new(message: &str, field: TextField) -> Self {
        Self {
            message: Paragraph::new(message),
            field,
            cursor: None,
        }
    }
}

impl Component for Question {
    fn render(&mut self, view: &View) -> Text<'static> {
        let mut pane = Pane::from(self.message.render(view).lines);
        // The field keeps at least one row.
        pane.lines.truncate(usize::from(view.height) - 1);
        let room = view.resized(view.width, view.height - pane.lines.len() as u16);
        pane.append(Pane::from_component(&mut self.field, &room));
        self.cursor = pane.cursor;
        pane.lines.into()
    }
}

impl Interactive for Question {
    type Output = String;

    fn key(&mut self, key: Key) -> Step<String> {
        self.field.key(key)
    }

    fn paste(&mut self, text: &str) {
        self.field.paste(text);
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}
