//! Extensions' code on the screen's thread. A part that panics is removed and reported, and the
//! screen goes on.

use std::cell::RefCell;

use pi::ui::{Completer, Component, Editor, Key, Line, Placement, View};

use super::text;

/// The panics that are yet to be shown.
#[derive(Default)]
pub struct Faults(RefCell<Vec<String>>);

impl Faults {
    /// Runs code of the extension `owner`. If it panics, this records that and returns `None`.
    pub fn catch<R>(&self, owner: &str, run: impl FnOnce() -> R) -> Option<R> {
        match pi::catch_panic(run) {
            Ok(value) => Some(value),
            Err(error) => {
                let report = format!("the extension `{owner}` failed on the screen: {error:#}");
                self.0.borrow_mut().push(report);
                None
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }
}

/// A component or a function of an extension's, which is dropped when it panics.
pub struct Hosted<T> {
    pub owner: &'static str,
    /// `None` after a panic.
    part: Option<T>,
}

impl<T> Hosted<T> {
    pub fn new(owner: &'static str, part: T) -> Self {
        Self {
            owner,
            part: Some(part),
        }
    }

    pub fn get(&self) -> Option<&T> {
        self.part.as_ref()
    }

    /// `None` if the part panics, or has done so before.
    pub fn call<R>(&mut self, faults: &Faults, run: impl FnOnce(&mut T) -> R) -> Option<R> {
        let part = self.part.as_mut()?;
        let returned = faults.catch(self.owner, || run(part));
        if returned.is_none() {
            self.part = None;
        }
        returned
    }
}

type Listener = Box<dyn FnMut(Key) -> bool + Send>;

struct Widget {
    key: String,
    placement: Placement,
    component: Hosted<Box<dyn Component>>,
}

/// What the extensions of the current session have put on the screen.
#[derive(Default)]
pub struct Parts {
    widgets: Vec<Widget>,
    pub editor: Option<Hosted<Box<dyn Editor>>>,
    pub completers: Vec<(char, Hosted<Completer>)>,
    pub listeners: Vec<Hosted<Listener>>,
}

impl Parts {
    /// A widget that is set again keeps its place among the others.
    pub fn set_widget(
        &mut self,
        key: String,
        placement: Placement,
        component: Hosted<Box<dyn Component>>,
    ) {
        let widget = Widget {
            key,
            placement,
            component,
        };
        match self.widgets.iter().position(|old| old.key == widget.key) {
            Some(index) => self.widgets[index] = widget,
            None => self.widgets.push(widget),
        }
    }

    /// Whether an extension has set an editor, and that has not panicked.
    pub fn has_working_editor(&self) -> bool {
        self.editor
            .as_ref()
            .is_some_and(|editor| editor.get().is_some())
    }

    pub fn remove_widget(&mut self, key: &str) {
        self.widgets.retain(|widget| widget.key != key);
    }

    /// Returns the lines of all widgets in one place, or `None` if it has none.
    pub fn render(
        &mut self,
        placement: Placement,
        view: &View,
        faults: &Faults,
    ) -> Option<Vec<Line<'static>>> {
        let mut lines: Option<Vec<_>> = None;
        for widget in &mut self.widgets {
            if widget.placement != placement {
                continue;
            }
            let rendered = widget
                .component
                .call(faults, |component| component.render(view));
            if let Some(rendered) = rendered {
                let lines = lines.get_or_insert_default();
                lines.extend(text::fit(rendered, view));
            }
        }
        lines
    }
}
