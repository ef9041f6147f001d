//! A list of settings, each of which cycles through its values.

use super::SelectList;
use crate::engine::ui::{
    Action, Component, Interactive, Key, KeyCode, Keymap, Position, Step, Text, Ui, View,
};

/// One row of a [`SettingsList`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    label: String,
    description: String,
    values: Vec<String>,
    selected: usize,
}

impl Setting {
    /// A setting that has the first of these values.
    pub fn new(
        label: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            label: label.into(),
            description: String::new(),
            values: values.into_iter().map(Into::into).collect(),
            selected: 0,
        }
    }

    /// A setting with the values `on` and `off`.
    pub fn switch(label: impl Into<String>, is_on: bool) -> Self {
        Self::new(label, ["off", "on"]).current(if is_on { "on" } else { "off" })
    }

    /// Gives it this value, which is added to its values if they lack it.
    #[must_use]
    pub fn current(mut self, value: &str) -> Self {
        let position = self.values.iter().position(|known| known == value);
        self.selected = position.unwrap_or(self.values.len());
        if position.is_none() {
            self.values.push(value.into());
        }
        self
    }

    /// Shows a text after the value.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Self {
        Self {
            description: description.into(),
            ..self
        }
    }

    /// What the user sees it as.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The value that it has.
    pub fn value(&self) -> &str {
        self.values.get(self.selected).map_or("", String::as_str)
    }

    /// Whether a [switch](Self::switch) is on.
    pub fn is_on(&self) -> bool {
        self.value() == "on"
    }

    fn advance(&mut self) {
        self.selected = (self.selected + 1) % self.values.len().max(1);
    }

    fn row(&self) -> String {
        let widths = self.values.iter().map(|value| value.chars().count());
        let width = widths.max().unwrap_or_default();
        format!(
            "{}\t{:width$}  {}",
            self.label,
            self.value(),
            self.description
        )
    }
}

/// A list that typing narrows, in which Enter or Space changes a value. Esc ends it with the
/// settings as they are then. [`Ui::settings`] also works without a screen.
pub struct SettingsList {
    settings: Vec<Setting>,
    list: SelectList,
    keymap: Keymap,
    on_change: Box<dyn FnMut(&Setting) + Send>,
}

impl SettingsList {
    /// A list of these settings.
    pub fn new(keymap: Keymap, settings: impl IntoIterator<Item = Setting>) -> Self {
        let settings: Vec<_> = settings.into_iter().collect();
        let hint = format!(
            "{} changes a value. {} closes the list.",
            keymap.name(Action::Confirm),
            keymap.name(Action::Cancel)
        );
        let list =
            SelectList::new(keymap.clone(), settings.iter().map(Setting::row)).message(&hint);
        Self {
            settings,
            list,
            keymap,
            on_change: Box::new(|_| {}),
        }
    }

    /// Has `apply` called with each setting as soon as it changes.
    #[must_use]
    pub fn on_change(self, apply: impl FnMut(&Setting) + Send + 'static) -> Self {
        Self {
            on_change: Box::new(apply),
            ..self
        }
    }

    /// The settings as they are now.
    pub fn settings(&self) -> &[Setting] {
        &self.settings
    }
}

impl Component for SettingsList {
    fn render(&mut self, view: &View) -> Text<'static> {
        self.list.render(view)
    }
}

impl Interactive for SettingsList {
    type Output = Vec<Setting>;

    fn key(&mut self, key: Key) -> Step<Vec<Setting>> {
        if self.keymap.is(key, Action::Cancel) {
            return Step::Done(self.settings.clone());
        }
        let step = match self.list.selected() {
            Some(index) if key == Key::plain(KeyCode::Char(' ')) => Step::Done(index),
            _ => self.list.key(key),
        };
        match step {
            Step::Done(index) => {
                self.settings[index].advance();
                (self.on_change)(&self.settings[index]);
                self.list.set_option(index, self.settings[index].row());
                Step::Handled
            }
            Step::Handled => Step::Handled,
            Step::Ignored => Step::Ignored,
        }
    }

    fn paste(&mut self, text: &str) {
        self.list.paste(text);
    }

    fn cursor(&self) -> Option<Position> {
        self.list.cursor()
    }
}

impl Ui<'_> {
    /// Lets the user change these settings, and returns them in the same order. Without a screen,
    /// as over RPC, it shows a list again after each change.
    ///
    /// ```
    /// # async fn example(ctx: pi::Context) {
    /// use pi::ui::widgets::Setting;
    ///
    /// let rows = [Setting::switch("Sound", true), Setting::new("Speed", ["slow", "fast"])];
    /// let chosen = ctx.ui().settings("Game", rows).await;
    /// let is_fast = chosen[1].value() == "fast";
    /// # }
    /// ```
    pub async fn settings(
        self,
        title: &str,
        settings: impl IntoIterator<Item = Setting>,
    ) -> Vec<Setting> {
        self.live_settings(title, settings, |_| {}).await
    }

    /// Like [`settings`](Self::settings), and calls `apply` with each setting as soon as it
    /// changes.
    pub async fn live_settings(
        self,
        title: &str,
        settings: impl IntoIterator<Item = Setting>,
        mut apply: impl FnMut(&Setting) + Send + 'static,
    ) -> Vec<Setting> {
        let mut settings: Vec<_> = settings.into_iter().collect();
        if self.has_screen() {
            let list = SettingsList::new(self.keymap(), settings.clone()).on_change(apply);
            return self.custom(title, list).await.unwrap_or(settings);
        }

        let mut selected = 0;
        loop {
            let rows: Vec<_> = settings.iter().map(Setting::row).collect();
            let Some(index) = self.choose(title, rows).starting_at(selected).await else {
                return settings;
            };
            settings[index].advance();
            apply(&settings[index]);
            selected = index;
        }
    }
}
