//! Extensions' code on the screen's thread. A part that panics is removed and reported, and the
//! screen goes on.

use std::cell::RefCell;

use pi::ui::{Completer, Component, Editor, Key, Line, Placement, View};

use super::text;

/// The panics that are yet to be shown.
#[derive(Default)]
pub struct Faults(RefCell<Vec<String>>);

impl Faults {
    pub fn catch<R>(&self, owner: &str, run: impl FnOnce() -> R) -> Option<R> {
        let report = |error: &_| {
            self.0.borrow_mut().push(format!(
                "the extension `{owner}` failed on the screen: {error:#}"
            ))
        };
        pi::catch_panic(run).inspect_err(report).ok()
    }

    pub fn any(&self) -> bool {
        !self.0.borrow().is_empty()
    }

    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }
}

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
        self.part.take_if(|_| returned.is_none());
        returned
    }

    pub fn call_in<R>(
        slot: &mut Option<Self>,
        faults: &Faults,
        run: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        slot.as_mut()?.call(faults, run)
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
    pub fn set(
        &mut self,
        key: String,
        placement: Placement,
        component: Hosted<Box<dyn Component>>,
    ) {
        match self.widgets.iter_mut().find(|widget| widget.key == key) {
            Some(old) => {
                *old = Widget {
                    key,
                    placement,
                    component,
                }
            }
            None => self.widgets.push(Widget {
                key,
                placement,
                component,
            }),
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.widgets.retain(|widget| widget.key != key);
    }

    /// The lines of all widgets in one place, or `None` if it has none.
    pub fn render(
        &mut self,
        placement: Placement,
        view: &View,
        faults: &Faults,
    ) -> Option<Vec<Line<'static>>> {
        let here = self
            .widgets
            .iter_mut()
            .filter(|widget| widget.placement == placement);
        let texts = here.filter_map(|widget| {
            widget
                .component
                .call(faults, |component| component.render(view))
        });
        texts
            .map(|rendered| text::fit(rendered, view))
            .reduce(|above, below| [above, below].concat())
    }
}
