//! The model and the thinking level that the next request will use.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Conversation;
use crate::data::model::{Model, ThinkingLevel};
use crate::data::session::{EntryData, ModelName};
use crate::engine::AgentEvent;
use crate::engine::events::{ModelSelect, ModelSource, ThinkingLevelSelect};
use crate::engine::provider::Route;

const NO_MODEL: &str = "no model is available: log in with /login, set a key such as \
    ANTHROPIC_API_KEY, or try `--model offline`";

#[derive(Clone, Default)]
pub struct Selection {
    pub model: Option<Arc<Model>>,
    /// Kept as it was asked for, so that it comes back after a model that lacks it.
    pub wanted_thinking: ThinkingLevel,
    /// Why the settings' default model cannot be used. It is an error only once a model is needed.
    pub problem: Option<String>,
    /// Whether it has been changed since the conversation was opened.
    pub is_chosen: bool,
    /// Where the last request went, if the model is a virtual one.
    pub route: Option<Route>,
}

impl Selection {
    /// The thinking level, as far as the model offers it.
    pub fn thinking(&self) -> ThinkingLevel {
        match &self.model {
            Some(model) => model.clamp_thinking(self.wanted_thinking),
            None => ThinkingLevel::Off,
        }
    }
}

/// Reads and changes a conversation's selection, and keeps its session and handlers informed.
#[derive(Clone, Copy)]
pub struct Selector<'a> {
    conversation: &'a Arc<Conversation>,
}

impl<'a> Selector<'a> {
    pub(super) fn new(conversation: &'a Arc<Conversation>) -> Self {
        Self { conversation }
    }

    pub fn current(self) -> Selection {
        self.conversation.selection.lock().clone()
    }

    pub fn model(self) -> Result<Arc<Model>> {
        let selection = self.current();
        let Some(model) = selection.model else {
            bail!(selection.problem.unwrap_or_else(|| NO_MODEL.into()));
        };
        // The provider may have been given another address since the model was selected.
        let models = &self.conversation.services.models;
        Ok(models.find(&model.provider, &model.id).unwrap_or(model))
    }

    /// The model whose limits count: the selected one, or the one that it has last routed to.
    pub fn answering_model(self) -> Result<Arc<Model>> {
        match self.current().route {
            Some(route) => Ok(route.model),
            None => self.model(),
        }
    }

    pub async fn set_model(self, model: Arc<Model>, source: ModelSource) -> Result<()> {
        let services = &self.conversation.services;
        ensure!(
            services.models.has_credentials(&model.provider),
            "the provider `{}` has no API key",
            model.provider
        );
        let own_level = services
            .config
            .core
            .model_thinking_levels
            .get(&model.full_id())
            .copied();
        let before = self
            .change(|selection| {
                selection.model = Some(model.clone());
                selection.route = None;
                if let Some(level) = own_level {
                    selection.wanted_thinking = level;
                }
            })
            .await?;
        let previous_model = before.model;
        if previous_model.as_ref() != Some(&model) {
            self.conversation.publish(&AgentEvent::ModelChanged);
            self.conversation
                .dispatch()
                .emit(|| ModelSelect {
                    model,
                    previous_model,
                    source,
                })
                .await;
        }
        Ok(())
    }

    pub async fn set_thinking_level(self, level: ThinkingLevel) -> Result<()> {
        self.change(|selection| selection.wanted_thinking = level)
            .await?;
        Ok(())
    }

    /// Makes a change, and returns the selection as it was.
    async fn change(self, change: impl FnOnce(&mut Selection)) -> Result<Selection> {
        let before = self.current();
        {
            let mut selection = self.conversation.selection.lock();
            selection.is_chosen = true;
            change(&mut selection);
        }
        self.record()?;
        let level = self.current().thinking();
        let previous_level = before.thinking();
        if level != previous_level {
            self.conversation
                .publish(&AgentEvent::ThinkingLevelChanged { level });
            self.conversation
                .dispatch()
                .emit(|| ThinkingLevelSelect {
                    level,
                    previous_level,
                })
                .await;
        }
        Ok(before)
    }

    /// Notes in the session where the selection differs from what the branch last used.
    pub fn record(self) -> Result<()> {
        let session = &self.conversation.session;
        let selection = self.current();
        let recorded = session.recorded();
        if let Some(model) = &selection.model
            && recorded.model != Some(ModelName::new(&model.provider, &model.id))
        {
            session.append(EntryData::ModelChange {
                provider: model.provider.clone(),
                model_id: model.id.clone(),
            })?;
        }
        let thinking_level = selection.thinking();
        if recorded.thinking != Some(thinking_level) {
            session.append(EntryData::ThinkingLevelChange { thinking_level })?;
        }
        Ok(())
    }
}
