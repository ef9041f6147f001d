//! A list in which one more key chooses a row and also makes it the default.

use pi::prelude::*;
use pi::ui::widgets::SelectList;
use pi::ui::{Action, Component, Interactive, Key, Keymap, Position, Step, Text, View};

/// Returns the chosen row, and whether it was chosen with the key of `save`.
pub async fn choose_or_save(
    title: &str,
    rows: Vec<String>,
    current: Option<usize>,
    save: Action,
    ctx: &Context,
) -> Option<(usize, bool)> {
    let ui = ctx.ui();
    let current = current.unwrap_or_default();
    if !ui.has_screen() {
        return Some((ui.choose(title, rows).starting_at(current).await?, false));
    }
    let keymap = ui.keymap();
    let title = format!("{title} ({} saves it as the default)", keymap.name(save));
    let list = SelectList::new(keymap.clone(), rows).starting_at(current);
    ui.custom(title, SavingList { list, keymap, save }).await
}

struct SavingList {
    list: SelectList,
    keymap: Keymap,
    save: Action,
}

impl Component for SavingList {
    fn render(&mut self, view: &View) -> Text<'static> {
        self.list.render(view)
    }
}

impl Interactive for SavingList {
    type Output = (usize, bool);

    fn key(&mut self, key: Key) -> Step<(usize, bool)> {
        match self.list.selected() {
            Some(index) if self.keymap.is(key, self.save) => Step::Done((index, true)),
            _ => self.list.key(key).map(|index| (index, false)),
        }
    }

    fn paste(&mut self, text: &str) {
        self.list.paste(text);
    }

    fn cursor(&self) -> Option<Position> {
        self.list.cursor()
    }
}
