//! What the next request will use: the model, the thinking level, the tools and the system prompt.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::{Runtime, Tables};
use crate::agent::AgentEvent;
use crate::events::{ModelSelect, ModelSource, ThinkingLevelSelect};
use crate::model::{Model, ModelChoice, ThinkingLevel};
use crate::registry::InstalledTool;
use crate::session::EntryData;

#[derive(Clone, Default)]
pub struct Selection {
    pub model: Option<Arc<Model>>,
    /// Kept as it was asked for, so that it comes back after a model that lacks it.
    pub wanted_thinking: ThinkingLevel,
    /// Why the settings' default model cannot be used. It is an error only once a model is needed.
    pub problem: Option<String>,
    /// Whether it has been changed since the runtime was made.
    pub is_chosen: bool,
}

impl Selection {
    pub fn thinking(&self) -> ThinkingLevel {
        self.model.as_ref().map_or(ThinkingLevel::Off, |model| {
            model.clamp_thinking(self.wanted_thinking)
        })
    }
}

/// What `before_agent_start` did to the system prompt. An addition still lets the list of tools
/// follow changes.
#[derive(Default)]
pub enum PromptChange {
    #[default]
    None,
    Append(String),
    Replace(String),
}

impl Runtime {
    /// Selects for a runtime that has just been made. The first of these wins: the command line at
    /// start-up, what the session last used, the selection of the runtime before, the settings, and
    /// any model that has credentials. Returns what to warn the user of.
    pub fn select_initial(&self, previous: Option<&Selection>) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let (options, core, recorded) = (
            &self.shared.options,
            &self.config.core,
            self.session.recorded(),
        );
        let given = match (&options.provider, &options.model) {
            (None, None) => None,
            _ if previous.is_some() && options.api_key.is_none() => None,
            (provider, pattern) => Some(
                self.models
                    .choose(provider.as_deref(), pattern.as_deref().unwrap_or_default())?,
            ),
        };
        if let Some(key) = &options.api_key {
            let given = given
                .as_ref()
                .ok_or_else(|| anyhow!("`--api-key` needs `--model`, to say whose key it is"))?;
            self.models.give_key(&given.model.provider, key);
        }
        let given = given.filter(|_| previous.is_none());
        if let Some(ModelChoice {
            model,
            is_unlisted: true,
            ..
        }) = &given
        {
            warnings.push(format!(
                "{} is not listed, so its limits are guessed and its cost is not counted",
                model.full_id()
            ));
        }

        let restored = || {
            let (provider, id) = recorded.model.as_ref()?;
            let model = self
                .models
                .find(provider, id)
                .filter(|_| self.models.has_credentials(provider));
            let is_kept = previous
                .and_then(|previous| previous.model.as_ref())
                .is_some_and(|model| model.id == *id);
            if model.is_none() && !is_kept {
                warnings.push(format!(
                    "the session's model, {provider}/{id}, is not available"
                ));
            }
            model
        };
        let carried = || {
            let model = previous?.model.as_ref()?;
            self.models
                .choose(Some(&model.provider), &model.id)
                .ok()
                .map(|choice| choice.model)
        };
        let named = given
            .as_ref()
            .map(|given| given.model.clone())
            .or_else(restored)
            .or_else(carried);
        let found = named.map_or_else(|| self.default_model(), |model| Ok(Some(model)));
        let (problem, model) = (
            found.as_ref().err().map(|error| format!("{error:#}")),
            found.ok().flatten(),
        );
        let for_model = model
            .as_ref()
            .and_then(|model| core.model_thinking_levels.get(&model.full_id()).copied());
        let levels = [
            options.thinking.filter(|_| previous.is_none()),
            given.and_then(|given| given.thinking),
            recorded.thinking.filter(|_| {
                recorded.model.as_ref().map(|(_, id)| id) == model.as_ref().map(|model| &model.id)
            }),
            previous.map(|previous| previous.wanted_thinking),
            for_model,
            core.default_thinking_level,
        ];
        let wanted_thinking = levels
            .into_iter()
            .flatten()
            .next()
            .unwrap_or(ThinkingLevel::Medium);
        *self.selection.lock() = Selection {
            model,
            wanted_thinking,
            problem,
            is_chosen: false,
        };
        Ok(warnings)
    }

    /// If the model that `select_initial` will look for is on a server that lists its own, asks
    /// that server.
    pub async fn discover_initial(self: &Arc<Self>, previous: Option<&Selection>) {
        let (options, core) = (&self.shared.options, &self.config.core);
        let named = |provider: &Option<String>, pattern: &Option<String>| match (
            provider,
            pattern.as_deref(),
        ) {
            (Some(provider), pattern) => {
                Some((provider.clone(), pattern.unwrap_or_default().into()))
            }
            (None, pattern) => pattern
                .map(|pattern| pattern.split_once('/').unwrap_or((pattern, "")))
                .map(|(provider, id)| (provider.into(), id.into())),
        };
        let given = named(&options.provider, &options.model).filter(|_| previous.is_none());
        let carried = || {
            previous?
                .model
                .as_ref()
                .map(|model| (model.provider.clone(), model.id.clone()))
        };
        let wanted = given
            .or_else(|| self.session.recorded().model)
            .or_else(carried)
            .or_else(|| named(&core.default_provider, &core.default_model));
        if let Some((provider, id)) = wanted
            && self
                .models
                .provider(&provider)
                .is_some_and(|provider| provider.discovers())
            && self.models.find(&provider, &id).is_none()
            && let Err(error) = self
                .models
                .discover(&provider, &self.context(&super::HOST))
                .await
        {
            self.warn(format!("{error:#}"));
        }
    }

    /// A default in the settings that cannot be used is an error: falling back would send the work
    /// to another vendor.
    fn default_model(&self) -> Result<Option<Arc<Model>>> {
        let (options, core) = (&self.shared.options, &self.config.core);
        if options.scoped_models.is_empty()
            && (core.default_provider.is_some() || core.default_model.is_some())
        {
            let chosen = self.models.choose(
                core.default_provider.as_deref(),
                core.default_model.as_deref().unwrap_or_default(),
            );
            return chosen
                .map(|choice| Some(choice.model))
                .map_err(|error| error.context("the default model in settings.json"));
        }
        let fallback = || {
            Some(
                self.models
                    .choose(None, options.fallback_model.as_ref()?)
                    .ok()?
                    .model,
            )
        };
        Ok(self
            .scoped_models()
            .into_iter()
            .next()
            .or_else(|| self.models.first_usable())
            .or_else(fallback))
    }

    /// The available models that `--models` or `enabledModels` match. Empty if neither is set.
    pub fn scoped_models(&self) -> Vec<Arc<Model>> {
        let given = &self.shared.options.scoped_models;
        let mut scoped: Vec<Arc<Model>> = Vec::new();
        for pattern in if given.is_empty() {
            &self.config.core.enabled_models
        } else {
            given
        } {
            let mut matching = self.models.available();
            if pattern.contains(['*', '?']) {
                let glob = wildmatch::WildMatch::new_case_insensitive(pattern);
                matching.retain(|model| glob.matches(&model.id) || glob.matches(&model.full_id()));
            } else {
                let chosen = self.models.choose(None, pattern).ok();
                matching
                    .retain(|model| chosen.as_ref().is_some_and(|choice| choice.model == *model));
            }
            matching.retain(|model| !scoped.contains(model));
            scoped.extend(matching);
        }
        scoped
    }

    pub fn model(&self) -> Result<Arc<Model>> {
        let advice =
            "log in with /login, set a key such as ANTHROPIC_API_KEY, or try `--model offline`";
        let Selection { model, problem, .. } = self.selection.lock().clone();
        let model = model.ok_or_else(|| {
            anyhow!(problem.unwrap_or_else(|| format!("no model is available: {advice}")))
        })?;
        // The provider may have been given another address since.
        Ok(self
            .models
            .find(&model.provider, &model.id)
            .unwrap_or(model))
    }

    pub async fn set_model(self: &Arc<Self>, model: Arc<Model>, source: ModelSource) -> Result<()> {
        ensure!(
            self.models.has_credentials(&model.provider),
            "the provider `{}` has no API key",
            model.provider
        );
        let wanted = self
            .config
            .core
            .model_thinking_levels
            .get(&model.full_id())
            .copied();
        let previous_model = self
            .change_selection(Some(model.clone()), wanted)
            .await?
            .model;
        if previous_model.as_ref() != Some(&model) {
            self.publish(&AgentEvent::ModelChanged);
            self.emit(|| ModelSelect {
                model,
                previous_model,
                source,
            })
            .await;
        }
        Ok(())
    }

    /// Changes what is given, and returns the selection as it was.
    pub async fn change_selection(
        self: &Arc<Self>,
        model: Option<Arc<Model>>,
        thinking: Option<ThinkingLevel>,
    ) -> Result<Selection> {
        let (before, level) = {
            let mut selection = self.selection.lock();
            let before = selection.clone();
            selection.is_chosen = true;
            selection.model = model.or(selection.model.take());
            selection.wanted_thinking = thinking.unwrap_or(selection.wanted_thinking);
            (before, selection.thinking())
        };
        self.record_selection()?;
        if level != before.thinking() {
            self.publish(&AgentEvent::ThinkingLevelChanged { level });
            self.emit(|| ThinkingLevelSelect {
                level,
                previous_level: before.thinking(),
            })
            .await;
        }
        Ok(before)
    }

    /// Notes in the session where the selection differs from what the branch last used.
    pub fn record_selection(&self) -> Result<()> {
        let (selection, recorded) = (self.selection.lock().clone(), self.session.recorded());
        let used = selection
            .model
            .as_ref()
            .map(|model| (model.provider.clone(), model.id.clone()));
        if let Some((provider, model_id)) =
            used.filter(|used| Some(used) != recorded.model.as_ref())
        {
            self.session
                .append(EntryData::ModelChange { provider, model_id })?;
        }
        if recorded.thinking != Some(selection.thinking()) {
            self.session.append(EntryData::ThinkingLevelChange {
                thinking_level: selection.thinking(),
            })?;
        }
        Ok(())
    }

    pub fn active_tools(&self) -> Vec<Arc<InstalledTool>> {
        self.tables.read().active.clone()
    }

    /// Makes a change, and works out again which tools are on.
    pub fn change_tools<R>(&self, change: impl FnOnce(&mut Tables) -> R) -> R {
        let (mut tables, selection) = (self.tables.write(), &self.shared.options.tools);
        let returned = change(&mut tables);
        let is_on = |tool: &&Arc<InstalledTool>| match tables.switched.get(tool.name()) {
            Some(is_on) => *is_on && selection.permits(tool.name()),
            None => selection.starts_on(tool.original(), &self.config),
        };
        tables.active = tables.tools.iter().filter(is_on).cloned().collect();
        returned
    }

    pub fn system_prompt(&self) -> String {
        let base = || {
            let tools = self.active_tools();
            let tools: Vec<_> = tools.iter().map(|tool| &**tool.tool()).collect();
            self.resources
                .read()
                .system_prompt(&tools, self.config.cwd())
        };
        match &*self.prompt_change.lock() {
            PromptChange::None => base(),
            PromptChange::Append(addition) => base() + addition,
            PromptChange::Replace(prompt) => prompt.clone(),
        }
    }
}
