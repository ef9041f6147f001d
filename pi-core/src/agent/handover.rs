//! Carrying a conversation over to another binary, which is how changed Rust code comes into force.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::{Agent, Tuning, lifecycle};
use crate::config::Config;
use crate::events::SessionReason;

use crate::model::{Model, ThinkingLevel};
use crate::runtime::{HOST, Queues, Runtime, Selection, Shared};
use crate::session::Session;
use crate::{BoxFuture, Context};

/// See [`Builder::on_rebuild`](super::Builder::on_rebuild).
pub(crate) type Rebuild =
    Box<dyn for<'a> Fn(&'a Config, Context) -> BoxFuture<'a, Result<bool>> + Send + Sync>;

/// All that another process needs to go on. Put it in
/// [`Options::handover`](super::Options::handover).
#[derive(Clone, Serialize, Deserialize)]
pub struct Handover {
    pub(super) cwd: PathBuf,
    pub(super) trust: HashMap<PathBuf, bool>,
    pub(super) tuning: Option<Tuning>,
    file: Option<PathBuf>,
    /// The session's lines, if they are in no file.
    unsaved: Option<String>,
    leaf: Option<String>,
    /// The provider's id and the model's.
    model: Option<(String, String)>,
    thinking: ThinkingLevel,
    pub(super) queues: Queues,
}

impl Handover {
    pub(super) fn session(&self) -> Result<Session> {
        let session = match (&self.unsaved, &self.file) {
            (None, Some(file)) => Session::open(file)?,
            (lines, file) => Session::of_lines(lines.clone().unwrap_or_default(), file.clone())?,
        };
        session.move_to(self.leaf.as_deref()).map(|()| session)
    }

    pub(super) fn selection(&self) -> Selection {
        let model = self.model.clone().map(|(provider, id)| {
            Arc::new(Model {
                provider,
                ..Model::new(id)
            })
        });
        Selection {
            model,
            wanted_thinking: self.thinking,
            ..Selection::default()
        }
    }
}

impl Agent {
    /// Whether the program is asked to end so that a rebuilt binary can take over.
    pub fn is_restart_requested(&self) -> bool {
        self.0.shared.restart_requested.is_cancelled()
    }

    /// Like [`shutdown`](Self::shutdown), with the reason `Reload`.
    pub async fn hand_over(&self) -> Handover {
        let _changing = self.0.changing.lock().await;
        let (runtime, shared) = (self.runtime(), &self.0.shared);
        lifecycle::end(&runtime, SessionReason::Reload, None).await;
        let (session, selection, queues) = (
            &runtime.session,
            runtime.selection.lock().clone(),
            runtime.activity.take_queues(),
        );
        session.close();
        Handover {
            cwd: runtime.config.cwd().into(),
            trust: shared.trusted.lock().clone(),
            tuning: *shared.tuning.lock(),
            file: session.file(),
            unsaved: session.unsaved_lines(),
            leaf: session.leaf_id(),
            model: selection
                .model
                .map(|model| (model.provider.clone(), model.id.clone())),
            thinking: selection.wanted_thinking,
            queues,
        }
    }
}

impl Shared {
    /// The front end hands over once the agent is idle.
    pub(crate) fn request_restart(&self) {
        self.restart_requested.cancel();
        self.shutdown_requested.cancel();
    }
}

impl Runtime {
    /// Builds the extensions that `next` needs, and says whether that takes another binary.
    pub(crate) async fn rebuild_for(self: &Arc<Self>, next: &Self) -> Result<bool> {
        let (Some(rebuild), cancel) = (&self.shared.rebuild, self.shared.commands.lock().clone())
        else {
            return Ok(false);
        };
        cancel
            .run_until_cancelled(rebuild(&next.config, self.context(&HOST)))
            .await
            .context("the build was aborted")?
    }
}
