//! Which model and thinking level a session opens with.
//!
//! The first of these wins: the command line at start-up, what the session last used, the selection
//! of the session before, the settings, and any model that has credentials.

use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::Options;
use crate::data::model::{Model, ThinkingLevel};
use crate::data::session::ModelName;
use crate::engine::{Conversation, HOST, Selection, Services};
use crate::models::ModelChoice;

pub struct FirstModel<'a> {
    pub conversation: &'a Arc<Conversation>,
    pub options: &'a Options,
    /// The selection of the session before. There is none at start-up.
    pub previous: Option<&'a Selection>,
}

impl FirstModel<'_> {
    fn services(&self) -> &Services {
        &self.conversation.services
    }

    fn previous_model(&self) -> Option<&Arc<Model>> {
        self.previous?.model.as_ref()
    }

    /// If the model that `select` will look for is on a server that lists its own, asks that
    /// server.
    pub async fn discover(&self) {
        let services = self.services();
        let Some(ModelName { provider, id }) = self.wanted_name() else {
            return;
        };
        let discovers = services
            .models
            .provider(&provider)
            .is_some_and(|provider| provider.discovers());
        if !discovers || services.models.find(&provider, &id).is_some() {
            return;
        }
        if let Err(error) = services
            .models
            .discover(&provider, &self.conversation.context(&HOST))
            .await
        {
            services.warn(format!("{error:#}"));
        }
    }

    fn wanted_name(&self) -> Option<ModelName> {
        if self.previous.is_none()
            && let Some(given) = split_name(
                self.options.provider.as_deref(),
                self.options.model.as_deref(),
            )
        {
            return Some(given);
        }
        if let Some(recorded) = self.conversation.session.recorded().model {
            return Some(recorded);
        }
        if let Some(model) = self.previous_model() {
            return Some(ModelName::new(&model.provider, &model.id));
        }
        let core = &self.services().config.core;
        split_name(
            core.default_provider.as_deref(),
            core.default_model.as_deref(),
        )
    }

    /// Makes the selection, and returns what to warn the user of. It fails only if the command line
    /// names a model that cannot be found.
    pub fn select(&self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        self.use_given_key()?;
        let given = if self.previous.is_none() {
            self.given_choice()?
        } else {
            None
        };
        if let Some(given) = &given
            && given.is_unlisted
        {
            let id = given.model.full_id();
            warnings.push(format!(
                "{id} is not listed, so its limits are guessed and its cost is not counted"
            ));
        }

        let model = match &given {
            Some(given) => Some(given.model.clone()),
            None => self
                .recorded_model(&mut warnings)
                .or_else(|| self.carried_model()),
        };
        let mut selection = Selection {
            model,
            ..Selection::default()
        };
        if selection.model.is_none() {
            match self.default_model() {
                Ok(model) => selection.model = model,
                Err(error) => selection.problem = Some(format!("{error:#}")),
            }
        }
        selection.wanted_thinking = self.thinking_level(given.as_ref(), selection.model.as_deref());
        *self.conversation.selection.lock() = selection;
        Ok(warnings)
    }

    fn given_choice(&self) -> Result<Option<ModelChoice>> {
        let provider = self.options.provider.as_deref();
        let pattern = self.options.model.as_deref();
        if provider.is_none() && pattern.is_none() {
            return Ok(None);
        }
        Ok(Some(
            self.services()
                .models
                .choose(provider, pattern.unwrap_or_default())?,
        ))
    }

    /// `--api-key` holds in every session, also when another model has been selected since.
    fn use_given_key(&self) -> Result<()> {
        if let Some(key) = &self.options.api_key {
            let given = self
                .given_choice()?
                .context("`--api-key` needs `--model`, to say whose key it is")?;
            self.services().models.give_key(&given.model.provider, key);
        }
        Ok(())
    }

    fn recorded_model(&self, warnings: &mut Vec<String>) -> Option<Arc<Model>> {
        let models = &self.services().models;
        let ModelName { provider, id } = self.conversation.session.recorded().model?;
        if let Some(model) = models.find(&provider, &id)
            && models.has_credentials(&provider)
        {
            return Some(model);
        }
        // A model that is not listed is carried over from the session before.
        let is_carried = self.previous_model().is_some_and(|model| model.id == id);
        if !is_carried {
            warnings.push(format!(
                "the session's model, {provider}/{id}, is not available"
            ));
        }
        None
    }

    fn carried_model(&self) -> Option<Arc<Model>> {
        let previous = self.previous_model()?;
        let choice = self
            .services()
            .models
            .choose(Some(&previous.provider), &previous.id)
            .ok()?;
        Some(choice.model)
    }

    /// A default in the settings that cannot be used is an error: falling back would send the work
    /// to another vendor.
    fn default_model(&self) -> Result<Option<Arc<Model>>> {
        let services = self.services();
        let provider = services.config.core.default_provider.as_deref();
        let pattern = services.config.core.default_model.as_deref();
        if self.options.scoped_models.is_empty() && (provider.is_some() || pattern.is_some()) {
            let choice = services
                .models
                .choose(provider, pattern.unwrap_or_default());
            return Ok(Some(
                choice.context("the default model in settings.json")?.model,
            ));
        }
        if let Some(scoped) = services.scoped_models().first() {
            return Ok(Some(scoped.clone()));
        }
        if let Some(usable) = services.models.first_usable() {
            return Ok(Some(usable));
        }
        let Some(fallback) = &self.options.fallback_model else {
            return Ok(None);
        };
        match services.models.choose(None, fallback) {
            Ok(choice) => Ok(Some(choice.model)),
            Err(_) => Ok(None),
        }
    }

    fn thinking_level(&self, given: Option<&ModelChoice>, model: Option<&Model>) -> ThinkingLevel {
        if self.previous.is_none()
            && let Some(level) = self
                .options
                .thinking
                .or(given.and_then(|given| given.thinking))
        {
            return level;
        }
        let recorded = self.conversation.session.recorded();
        let recorded_id = recorded.model.as_ref().map(|name| &name.id);
        if let Some(level) = recorded.thinking
            && recorded_id == model.map(|model| &model.id)
        {
            return level;
        }
        if let Some(previous) = self.previous {
            return previous.wanted_thinking;
        }
        let core = &self.services().config.core;
        let level_for_model =
            model.and_then(|model| core.model_thinking_levels.get(&model.full_id()));
        level_for_model
            .copied()
            .or(core.default_thinking_level)
            .unwrap_or(ThinkingLevel::Medium)
    }
}

/// Reads a provider and a pattern as far as that can be done without knowing any models. The id is
/// empty if only a provider is named.
fn split_name(provider: Option<&str>, pattern: Option<&str>) -> Option<ModelName> {
    if let Some(provider) = provider {
        return Some(ModelName::new(provider, pattern.unwrap_or_default()));
    }
    let pattern = pattern?;
    let (provider, id) = pattern.split_once('/').unwrap_or((pattern, ""));
    Some(ModelName::new(provider, id))
}
