//! The line that takes the editor's place while the user searches the conversation.

use pi::ui::layout::{self, Pane};
use pi::ui::widgets::TextField;
use pi::ui::{Action, Interactive, Key, Keymap, Role, View};

use super::app::App;
use super::transcript::Direction;

pub struct Search {
    field: TextField,
}

impl Search {
    pub fn new(keymap: Keymap) -> Self {
        Self {
            field: TextField::new(keymap).placeholder("Search the conversation"),
        }
    }

    pub fn render(&mut self, has_match: bool, keymap: &Keymap, view: &View) -> Pane {
        let mut pane = Pane::from_component(&mut self.field, &view.resized(view.width / 2, 1));
        let hint = if has_match || self.field.text().is_empty() {
            view.span(
                Role::Dim,
                format!(
                    "↑ earlier  ↓ later  {} closes",
                    keymap.name(Action::SearchClose)
                ),
            )
        } else {
            view.span(Role::Warning, "No match")
        };
        let query = pane.lines.pop().unwrap_or_default();
        pane.lines
            .push(layout::spread(query, hint.into(), view.width));
        pane
    }
}

impl App {
    /// Returns whether a search is open, and so has taken the key.
    pub fn offer_to_search(&mut self, key: Key) -> bool {
        let Some(search) = &mut self.search else {
            return false;
        };
        let keymap = self.keymap.clone();
        let is_any = |actions: &[Action]| actions.iter().any(|action| keymap.is(key, *action));
        if is_any(&[Action::SearchClose, Action::Cancel]) {
            self.search = None;
            self.transcript.search_for("");
        } else if is_any(&[Action::SearchNext, Action::ListUp, Action::Search]) {
            self.transcript.search_on(Direction::Earlier);
        } else if is_any(&[Action::SearchPrevious, Action::ListDown]) {
            self.transcript.search_on(Direction::Later);
        } else if !is_any(&[Action::PageUp, Action::PageDown]) && search.field.edit(key) {
            self.transcript.search_for(search.field.text());
        } else {
            for action in keymap.actions(key) {
                self.apply_view_action(action);
            }
        }
        true
    }

    pub fn paste_into_search(&mut self, text: &str) -> bool {
        let Some(search) = &mut self.search else {
            return false;
        };
        search.field.paste(text);
        self.transcript.search_for(search.field.text());
        true
    }
}
