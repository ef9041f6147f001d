//! Carrying a conversation over to another binary, which is how changed Rust code comes into force.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::data::model::{Model, ThinkingLevel};
use crate::data::session::Session;
use crate::engine::{Conversation, Queues, Selection, Tuning};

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
    /// Takes what is left of a conversation that has ended.
    pub(super) fn of(conversation: &Arc<Conversation>, trust: HashMap<PathBuf, bool>) -> Self {
        let session = &conversation.session;
        let selection = conversation.selector().current();
        Self {
            cwd: conversation.services.config.cwd().into(),
            trust,
            tuning: *conversation.services.program.tuning.lock(),
            file: session.file(),
            unsaved: session.unsaved_lines(),
            leaf: session.leaf_id(),
            model: selection
                .model
                .map(|model| (model.provider.clone(), model.id.clone())),
            thinking: selection.wanted_thinking,
            queues: conversation.activity.with_queues(std::mem::take),
        }
    }

    pub(super) fn session(&self) -> Result<Session> {
        let session = match (&self.unsaved, &self.file) {
            (None, Some(file)) => Session::open(file)?,
            (lines, file) => {
                let lines = lines.clone().unwrap_or_default();
                Session::of_lines(lines, file.clone())?
            }
        };
        session.move_to(self.leaf.as_deref())?;
        Ok(session)
    }

    /// The model has only its names, by which the new binary looks it up.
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
