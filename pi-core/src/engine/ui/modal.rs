//! An interactive component while it is open, as a front end sees it.

use ratatui_core::layout::Position;
use ratatui_core::text::Text;
use tokio::sync::oneshot;

use super::{Component, Interactive, Key, Step, View};

/// An open dialog. Dropping it gives "no answer".
pub struct Modal {
    /// Its heading.
    pub title: String,
    /// Whether it floats over the conversation, and does not take the editor's place.
    pub is_overlay: bool,
    /// The component, whose value goes to whoever opened it.
    pub component: Box<dyn Interactive<Output = ()>>,
    is_awaited: oneshot::Sender<()>,
}

impl Modal {
    /// A modal, and a future for its value. Dropping that future withdraws it.
    pub fn new<C: Interactive>(
        title: &str,
        component: C,
        is_overlay: bool,
    ) -> (
        Self,
        impl Future<Output = Option<C::Output>> + Send + use<C>,
    ) {
        let (answer, answered) = oneshot::channel();
        // Nothing is sent on this channel. It closes when the future is dropped.
        let (is_awaited, awaiting) = oneshot::channel();
        let modal = Self {
            title: title.into(),
            is_overlay,
            component: Box::new(Answering {
                component,
                answer: Some(answer),
            }),
            is_awaited,
        };
        let value = async move {
            let _awaiting = awaiting;
            answered.await.ok()
        };
        (modal, value)
    }

    /// Whether nobody waits for it any more.
    pub fn is_withdrawn(&self) -> bool {
        self.is_awaited.is_closed()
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

    fn paste(&mut self, text: &str) {
        self.component.paste(text);
    }

    fn cursor(&self) -> Option<Position> {
        self.component.cursor()
    }
}
