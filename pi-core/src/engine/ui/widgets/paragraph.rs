//! Plain text.

use crate::engine::ui::{Component, Role, Text, View, layout};

/// Plain text that is wrapped to the view. If it is blank, it takes no rows.
#[derive(Debug, Clone, Default)]
pub struct Paragraph {
    text: String,
}

impl Paragraph {
    /// A paragraph with this text, which may have line feeds.
    pub fn new(text: &str) -> Self {
        Self {
            text: text.trim().into(),
        }
    }

    /// Whether it has no text.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

impl Component for Paragraph {
    fn render(&mut self, view: &View) -> Text<'static> {
        if self.is_empty() {
            return Text::default();
        }
        let text = view.span(Role::Text, self.text.clone());
        layout::wrap(text.into(), view.width).into()
    }
}
