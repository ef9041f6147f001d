//! A dialog that is yet to be shown.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::{Answer, Dialog};
use crate::events::{UiPromptEnd, UiPromptStart};
use crate::runtime::Runtime;
use crate::{BoxFuture, CancellationToken, Context};

/// A dialog, which is shown when it is awaited.
#[must_use = "a dialog is shown only when it is awaited"]
pub struct Ask<T> {
    runtime: Arc<Runtime>,
    dialog: Dialog,
    timeout: Option<Duration>,
    cancel: CancellationToken,
    read: fn(Option<Answer>) -> T,
}

impl<T> Ask<T> {
    pub(super) fn new(context: &Context, dialog: Dialog, read: fn(Option<Answer>) -> T) -> Self {
        Self { runtime: context.runtime.clone(), dialog, timeout: None, cancel: CancellationToken::new(), read }
    }

    /// Gives "no answer" if the user takes longer than this.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Gives "no answer" when `token` is cancelled.
    pub fn cancel_on(self, token: CancellationToken) -> Self {
        Self { cancel: token, ..self }
    }

    async fn answer(&self) -> Option<Answer> {
        let (runtime, frontend) = (&self.runtime, &self.runtime.shared.frontend);
        if !frontend.has_ui() || runtime.is_retired() || self.cancel.is_cancelled() {
            return None;
        }
        let _waiting = Waiting::begin(runtime, &self.dialog);
        let answer = tokio::select! {
            answer = frontend.ask(self.dialog.clone(), self.timeout) => answer?,
            () = tokio::time::sleep(self.timeout.unwrap_or(Duration::MAX)) => return None,
            () = self.cancel.cancelled() => return None,
            () = runtime.lifetime.cancelled() => return None,
        };
        match (&self.dialog, &answer) {
            (Dialog::Select { options, .. }, Answer::Text(choice)) if !options.contains(choice) => None,
            _ => Some(answer),
        }
    }
}

impl<T: 'static> IntoFuture for Ask<T> {
    type Output = T;
    type IntoFuture = BoxFuture<'static, T>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { (self.read)(self.answer().await) })
    }
}

/// Counts a dialog as open for as long as it lives.
pub(super) struct Waiting<'a>(&'a Arc<Runtime>, &'a Dialog);

impl<'a> Waiting<'a> {
    pub(super) fn begin(runtime: &'a Arc<Runtime>, dialog: &'a Dialog) -> Self {
        if runtime.open_dialogs.fetch_add(1, Ordering::Relaxed) == 0 {
            runtime.emit_detached(|| UiPromptStart { dialog: dialog.clone() });
        }
        Self(runtime, dialog)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if self.0.open_dialogs.fetch_sub(1, Ordering::Relaxed) == 1 {
            self.0.emit_detached(|| UiPromptEnd { dialog: self.1.clone() });
        }
    }
}
