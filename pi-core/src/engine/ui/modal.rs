//! A dialog or an overlay while it is open, as a front end sees it.

use std::time::Duration;

use ratatui_core::layout::Position;
use ratatui_core::text::Text;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Component, Interactive, Key, OverlayHandle, Step, View};

/// An open dialog or overlay. Dropping it gives "no answer".
pub struct Modal {
    /// A dialog's heading. That of an overlay is in its layout.
    pub title: String,
    /// Set if it floats over the conversation, and does not take the editor's place.
    pub overlay: Option<OverlayHandle>,
    /// Whether its component takes keys at all.
    pub takes_keys: bool,
    /// The component, whose value goes to whoever opened it.
    pub component: Box<dyn Interactive<Output = ()>>,
    /// Cancelled when either side is done with it.
    closed: CancellationToken,
    _close_on_drop: DropGuard,
}

impl Modal {
    /// A modal, and a future for its value. Dropping that future withdraws it.
    pub fn new<C: Interactive>(
        title: &str,
        component: C,
        overlay: Option<OverlayHandle>,
    ) -> (
        Self,
        impl Future<Output = Option<C::Output>> + Send + use<C>,
    ) {
        let (answer, answered) = oneshot::channel();
        let answering = Answering {
            component,
            answer: Some(answer),
        };
        let modal = Self::of_component(title, Box::new(answering), overlay);

        let closed = modal.closed.clone();
        let withdraw_on_drop = closed.clone().drop_guard();
        let value = async move {
            let _withdraw_on_drop = withdraw_on_drop;
            tokio::select! {
                biased;
                answer = answered => answer.ok(),
                () = closed.cancelled() => None,
            }
        };
        (modal, value)
    }

    /// An overlay that takes no keys, and that nobody waits for.
    pub(super) fn passive(component: impl Component, overlay: OverlayHandle) -> Self {
        let mut modal = Self::of_component("", Box::new(Passive(component)), Some(overlay));
        modal.takes_keys = false;
        modal
    }

    fn of_component(
        title: &str,
        component: Box<dyn Interactive<Output = ()>>,
        overlay: Option<OverlayHandle>,
    ) -> Self {
        let closed = overlay
            .as_ref()
            .map(OverlayHandle::closed)
            .unwrap_or_default();
        Self {
            title: title.into(),
            overlay,
            takes_keys: true,
            component,
            _close_on_drop: closed.clone().drop_guard(),
            closed,
        }
    }

    /// Whether it has been closed, or nobody waits for it any more.
    pub fn is_withdrawn(&self) -> bool {
        self.closed.is_cancelled()
    }
}

struct Passive<C>(C);

impl<C: Component> Component for Passive<C> {
    fn render(&mut self, view: &View) -> Text<'static> {
        self.0.render(view)
    }

    fn tick_interval(&self) -> Option<Duration> {
        self.0.tick_interval()
    }

    fn tick(&mut self) {
        self.0.tick();
    }
}

impl<C: Component> Interactive for Passive<C> {
    type Output = ();

    fn key(&mut self, _: Key) -> Step<()> {
        Step::Ignored
    }
}

struct Answering<C: Interactive> {
    component: C,
    answer: Option<oneshot::Sender<C::Output>>,
}

impl<C: Interactive> Component for Answering<C> {
    fn render(&mut self, view: &View) -> Text<'static> {
        self.component.render(view)
    }

    fn tick_interval(&self) -> Option<Duration> {
        self.component.tick_interval()
    }

    fn tick(&mut self) {
        self.component.tick();
    }
}

impl<C: Interactive> Interactive for Answering<C> {
    type Output = ();

    fn key(&mut self, key: Key) -> Step<()> {
        self.component.key(key).map(|value| {
            if let Some(answer) = self.answer.take() {
                // This fails only if the dialog has been withdrawn.
                let _ = answer.send(value);
            }
        })
    }

    fn wants_releases(&self) -> bool {
        self.component.wants_releases()
    }

    fn release(&mut self, key: Key) {
        self.component.release(key);
    }

    fn paste(&mut self, text: &str) {
        self.component.paste(text);
    }

    fn cursor(&self) -> Option<Position> {
        self.component.cursor()
    }
}
