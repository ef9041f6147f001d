//! `/scoped-models`: which models the keys cycle through, and in what order.

use pi::prelude::*;
use pi::ui::{Action, Component, Interactive, Key, Position, Step, Text, View};

use super::picker::Picker;

/// Choose the models to cycle through
#[pi::command(builtin, name = "scoped-models")]
async fn scoped_models(_: (), ctx: CommandContext) -> Result<()> {
    ensure!(
        ctx.ui().has_screen(),
        "it needs the terminal UI: use `--models` or the setting `enabledModels`"
    );
    let list = ModelList {
        picker: Picker::new(ctx.ui().keymap()),
        all: ctx
            .models()
            .available()
            .iter()
            .filter(|model| model.provider != "offline")
            .map(|model| model.full_id())
            .collect(),
        chosen: ctx
            .scoped_models()
            .iter()
            .map(|model| model.full_id())
            .collect(),
        ctx: Context::clone(&ctx),
    };
    if let Some(chosen) = ctx.ui().custom("Models to cycle through", list).await {
        super::settings::save(
            &[(
                &["enabledModels"],
                (!chosen.is_empty()).then(|| json!(chosen)),
            )],
            &ctx,
        )?;
    }
    Ok(())
}

/// Each change holds at once, until the program ends. The list ends with the models to save.
struct ModelList {
    ctx: Context,
    picker: Picker,
    all: Vec<String>,
    chosen: Vec<String>,
}

impl ModelList {
    /// The chosen ones come first, in their order.
    fn shown(&self) -> Vec<String> {
        let words = self.picker.words();
        let others = self.all.iter().filter(|id| !self.chosen.contains(id));
        let has_words = |id: &&String| words.iter().all(|word| id.to_lowercase().contains(word));
        self.chosen
            .iter()
            .chain(others)
            .filter(has_words)
            .cloned()
            .collect()
    }

    fn set(&mut self, ids: &[String], is_chosen: bool) {
        for id in ids {
            if !is_chosen {
                self.chosen.retain(|chosen| chosen != id);
            } else if !self.chosen.contains(id) {
                self.chosen.push(id.clone());
            }
        }
    }

    fn apply(&mut self, action: Action, selected: &String) {
        let place = self.chosen.iter().position(|id| id == selected);
        match (action, place) {
            (Action::Confirm, _) => self.set(std::slice::from_ref(selected), place.is_none()),
            (Action::EnableAllModels | Action::ClearAllModels, _) => {
                self.set(&self.shown(), action == Action::EnableAllModels)
            }
            (Action::ToggleProvider, _) => {
                let mut ids = self.all.clone();
                ids.retain(|id| id.split('/').next() == selected.split('/').next());
                self.set(&ids, !ids.iter().all(|id| self.chosen.contains(id)));
            }
            (Action::MoveModelUp, Some(place)) if place > 0 => self.chosen.swap(place, place - 1),
            (Action::MoveModelDown, Some(place)) if place + 1 < self.chosen.len() => {
                self.chosen.swap(place, place + 1)
            }
            _ => {}
        }
        self.ctx.set_scoped_models(self.chosen.clone());
        self.picker.list.selected = self
            .shown()
            .iter()
            .position(|id| id == selected)
            .unwrap_or_default();
    }
}

impl Component for ModelList {
    fn render(&mut self, view: &View) -> Text<'static> {
        let mark = |id: &String| {
            if self.chosen.contains(id) {
                "[x]"
            } else {
                "[ ]"
            }
        };
        let rows: Vec<_> = self
            .shown()
            .iter()
            .map(|id| (format!("{} {id}", mark(id)), String::new()))
            .collect();
        let status = if self.chosen.is_empty() {
            "none chosen, so all".into()
        } else {
            format!("{} chosen", self.chosen.len())
        };
        let keys = [
            (Action::Confirm, "choose"),
            (Action::EnableAllModels, "all"),
            (Action::ClearAllModels, "none"),
            (Action::ToggleProvider, "provider"),
            (Action::MoveModelUp, "move"),
            (Action::SaveModels, "save"),
        ];
        self.picker.render(&rows, &status, &keys, view)
    }
}

impl Interactive for ModelList {
    type Output = Vec<String>;

    fn key(&mut self, key: Key) -> Step<Vec<String>> {
        let actions = [
            Action::SaveModels,
            Action::Confirm,
            Action::EnableAllModels,
            Action::ClearAllModels,
            Action::ToggleProvider,
            Action::MoveModelUp,
            Action::MoveModelDown,
        ];
        let shown = self.shown();
        match (
            self.picker.action(key, &actions),
            shown.get(self.picker.list.selected),
        ) {
            (Some(Action::SaveModels), _) => return Step::Done(self.chosen.clone()),
            (Some(action), Some(selected)) => self.apply(action, selected),
            _ if self.picker.list.key(key, &self.picker.keymap, shown.len()) => {}
            _ if self.picker.query.edit(key) => self.picker.list.selected = 0,
            _ => return Step::Ignored,
        }
        Step::Handled
    }

    fn paste(&mut self, text: &str) {
        self.picker.query.paste(text);
    }

    fn cursor(&self) -> Option<Position> {
        self.picker.cursor
    }
}
