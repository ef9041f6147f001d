//! Extensions' code on the screen's thread. A part that panics is removed and reported, and the
//! screen goes on.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use pi::ui::{Completer, Component, Editor, EditorWrapper, Key, Line, Placement, View, layout};

/// No component ticks more often than this, whatever it asks for.
const MIN_TICK_INTERVAL: Duration = Duration::from_millis(10);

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
    /// When it is next due, if it is a component that changes with time.
    next_tick: Option<Instant>,
}

impl<T> Hosted<T> {
    pub fn new(owner: &'static str, part: T) -> Self {
        Self {
            owner,
            part: Some(part),
            next_tick: None,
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

    /// Ticks the part's component if that is due, and returns when it is due next.
    pub fn tick(
        &mut self,
        faults: &Faults,
        component: fn(&mut T) -> &mut dyn Component,
    ) -> Option<Instant> {
        let due = self.next_tick.take();
        let now = Instant::now();
        let is_due = due.is_some_and(|due| due <= now);
        if is_due {
            self.call(faults, |part| component(part).tick())?;
        }

        let interval = self.call(faults, |part| component(part).tick_interval())??;
        let interval = interval.max(MIN_TICK_INTERVAL);
        self.next_tick = match due {
            // Counting from when it was due keeps the rate even. Ticks that were missed are
            // dropped.
            Some(due) if is_due => due
                .checked_add(interval)
                .map(|next| next.max(now + interval / 2)),
            Some(due) => Some(due),
            None => now.checked_add(interval),
        };
        self.next_tick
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
    pub editor_wrappers: Vec<Hosted<Box<dyn EditorWrapper>>>,
    pub completers: Vec<(char, Hosted<Completer>)>,
    pub listeners: Vec<Hosted<Listener>>,
    pub thinking_label: Option<String>,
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

    /// Ticks the components that are due, and returns when the next one is.
    pub fn tick(&mut self, faults: &Faults) -> Option<Instant> {
        let mut due = Vec::new();
        for widget in &mut self.widgets {
            due.extend(widget.component.tick(faults, |component| &mut **component));
        }
        if let Some(editor) = &mut self.editor {
            due.extend(editor.tick(faults, |editor| &mut **editor));
        }
        due.into_iter().min()
    }

    pub fn is_editor_animated(&mut self, faults: &Faults) -> bool {
        let mut wrappers = self.editor_wrappers.iter_mut();
        wrappers.any(|wrapper| wrapper.call(faults, |wrapper| wrapper.is_animated()) == Some(true))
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
                lines.extend(layout::fit(rendered, view));
            }
        }
        lines
    }
}
