//! A dialog that is yet to be shown.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Answer, Dialog, Interactive, Modal, OverlayHandle, Permission, Visual};
use crate::engine::events::{UiPromptEnd, UiPromptStart};
use crate::engine::{Context, HOST};
use crate::plain::BoxFuture;

type Open<T> =
    Box<dyn for<'a> FnOnce(&'a Context, &'a Dialog, Option<Duration>) -> BoxFuture<'a, T> + Send>;

/// A dialog, which is shown when it is awaited.
#[must_use = "a dialog is shown only when it is awaited"]
pub struct Ask<T> {
    context: Context,
    dialog: Dialog,
    timeout: Option<Duration>,
    cancel: CancellationToken,
    open: Open<T>,
}

impl<T: 'static> Ask<T> {
    pub(super) fn new(
        context: &Context,
        dialog: Dialog,
        read: fn(&Dialog, Option<Answer>) -> T,
    ) -> Self {
        let open: Open<T> = Box::new(move |context, dialog, timeout| {
            Box::pin(async move {
                let answer = context.answerer().ask(dialog.clone(), timeout).await;
                read(dialog, answer)
            })
        });
        Self::opening(context, dialog, open)
    }

    fn opening(context: &Context, dialog: Dialog, open: Open<T>) -> Self {
        Self {
            context: context.clone(),
            dialog,
            timeout: None,
            cancel: CancellationToken::new(),
            open,
        }
    }

    /// Gives "no answer" if the user takes longer than this.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// Gives "no answer" when `token` is cancelled.
    pub fn cancel_on(self, token: CancellationToken) -> Self {
        Self {
            cancel: token,
            ..self
        }
    }

    /// Has a list start with this option highlighted.
    pub fn starting_at(mut self, index: usize) -> Self {
        if let Dialog::Select { selected, .. } = &mut self.dialog {
            *selected = index;
        }
        self
    }

    pub(super) fn permission(
        context: &Context,
        permission: Permission,
        read: fn(Option<usize>) -> T,
    ) -> Self {
        let list = permission.as_list();
        let open: Open<T> = Box::new(move |context, list, timeout| {
            Box::pin(async move {
                let answer = context.answerer().ask_permission(permission, timeout).await;
                read(Answer::position(list, answer))
            })
        });
        Self::opening(context, list, open)
    }
}

impl<T: Send + 'static> Ask<Option<T>> {
    pub(super) fn custom(
        context: &Context,
        title: String,
        component: impl Interactive<Output = T>,
        overlay: Option<OverlayHandle>,
    ) -> Self {
        // Where the overlay is never shown, its handle still has to say that it is closed.
        let close_on_drop = overlay.as_ref().map(OverlayHandle::close_on_drop);
        let open: Open<Option<T>> = Box::new(move |context, dialog, _| {
            let (modal, value) = Modal::new(dialog.title(), component, overlay);
            if let Some(guard) = close_on_drop {
                guard.disarm();
            }
            let frontend = &context.services().program.frontend;
            frontend.change(context.extension, Visual::Modal(modal));
            Box::pin(value)
        });
        Self::opening(context, Dialog::Custom { title }, open)
    }
}

/// The default value is "no answer".
impl<T: Default + 'static> IntoFuture for Ask<T> {
    type Output = T;
    type IntoFuture = BoxFuture<'static, T>;

    fn into_future(self) -> Self::IntoFuture {
        let Self {
            context,
            dialog,
            timeout,
            cancel,
            open,
        } = self;
        Box::pin(async move {
            if !context.has_ui() || context.is_stale() || cancel.is_cancelled() {
                return T::default();
            }
            let _waiting = Waiting::begin(&context, &dialog);
            let interruption = async {
                tokio::select! {
                    () = tokio::time::sleep(timeout.unwrap_or(Duration::MAX)) => {}
                    () = cancel.cancelled() => {}
                    () = context.services().lifetime.cancelled() => {}
                }
            };
            tokio::select! {
                answer = open(&context, &dialog, timeout) => answer,
                () = interruption => T::default(),
            }
        })
    }
}

/// Counts a dialog as open for as long as it lives.
pub(super) struct Waiting<'a> {
    context: &'a Context,
    dialog: &'a Dialog,
}

impl<'a> Waiting<'a> {
    pub(super) fn begin(context: &'a Context, dialog: &'a Dialog) -> Self {
        let open_dialogs = &context.services().open_dialogs;
        let is_first = open_dialogs.fetch_add(1, Ordering::Relaxed) == 0;
        if is_first {
            context.dispatch().emit_detached(|| UiPromptStart {
                dialog: dialog.clone(),
            });
        }
        Self { context, dialog }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let services = self.context.services();
        // A dialog that was withdrawn has to leave the screen.
        services.program.frontend.change(&HOST, Visual::Redraw);
        let was_last = services.open_dialogs.fetch_sub(1, Ordering::Relaxed) == 1;
        if was_last {
            self.context.dispatch().emit_detached(|| UiPromptEnd {
                dialog: self.dialog.clone(),
            });
        }
    }
}
