//! Picking a model by a pattern.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Catalog;
use crate::data::model::{Model, ThinkingLevel};

/// What a pattern such as `anthropic/sonnet:high` selects.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModelChoice {
    /// The model.
    pub model: Arc<Model>,
    /// The level after the colon.
    pub thinking: Option<ThinkingLevel>,
    /// Whether the provider does not list the model, so that its limits are guesses and its prices
    /// unknown.
    pub is_unlisted: bool,
}

impl ModelChoice {
    fn listed(model: Arc<Model>, thinking: Option<ThinkingLevel>) -> Self {
        Self {
            model,
            thinking,
            is_unlisted: false,
        }
    }
}

impl Catalog {
    /// The model to use when the user has named none. Providers that have a key come before those
    /// that need none.
    pub(crate) fn first_usable(&self) -> Option<Arc<Model>> {
        let mut providers: Vec<_> = self
            .providers()
            .iter()
            .filter_map(|id| self.definition(id))
            .collect();
        providers.retain(|provider| !provider.by_name_only && self.has_credentials(&provider.id));
        providers.sort_by_key(|provider| self.credential(provider).is_none());
        providers
            .iter()
            .find_map(|provider| self.of(&provider.id).into_iter().next())
    }

    /// Selects by `[provider/]model[:thinking]`, where `model` is an id or a part of an id or a
    /// name. A provider alone stands for its first model.
    pub fn choose(&self, provider: Option<&str>, pattern: &str) -> Result<ModelChoice> {
        let providers = self.providers();
        let provider = match provider {
            Some(name) => match find_provider(&providers, name) {
                Some(id) => Some(id),
                None => bail!(
                    "there is no provider `{name}`: the providers are {}",
                    providers.join(", ")
                ),
            },
            None => None,
        };
        let pattern = Pattern::parse(pattern, provider, &providers);

        // An id may itself hold a slash or end like a thinking level, so the exact readings come
        // first.
        if let Some(prefix) = pattern.prefix
            && let Some(model) = self.find(prefix, pattern.model)
        {
            return Ok(ModelChoice::listed(model, pattern.thinking));
        }
        if let Some(id) = provider {
            if let Some(choice) = pattern.search(&self.of(id))? {
                return Ok(choice);
            }
            return self.choose_unlisted(Some(id), &pattern);
        }

        // `deepseek` is that provider if it has a key, and otherwise a model of one that has.
        let named = find_provider(&providers, pattern.without_thinking);
        let default_of_named = || {
            let first = self.of(named?).into_iter().next()?;
            Some(ModelChoice::listed(first, pattern.thinking))
        };
        if named.is_some_and(|id| self.has_credentials(id))
            && let Some(choice) = default_of_named()
        {
            return Ok(choice);
        }
        // Providers with credentials come first, so the lists of the others are seldom read.
        if let Some(choice) = pattern.search(&self.available())? {
            return Ok(choice);
        }
        if let Some(choice) = default_of_named() {
            return Ok(choice);
        }
        if let Some(choice) = pattern.search(&self.all())? {
            return Ok(choice);
        }
        self.choose_unlisted(pattern.prefix, &pattern)
    }

    /// Takes the pattern for the id of a model that `provider` has and does not list.
    fn choose_unlisted(&self, provider: Option<&str>, pattern: &Pattern) -> Result<ModelChoice> {
        let Some(resolved) = provider.and_then(|id| self.resolve(id)) else {
            bail!(
                "no model matches `{}`: `--list-models` shows them, and models.json adds more",
                pattern.text
            );
        };
        let definition = &resolved.definition;
        ensure!(
            !pattern.model.is_empty(),
            "the provider `{}` lists no model",
            definition.id
        );
        Ok(ModelChoice {
            model: Arc::new(definition.complete(Model::new(pattern.model))),
            thinking: pattern.thinking,
            is_unlisted: true,
        })
    }
}

/// `[provider/]model[:thinking]`, taken apart.
struct Pattern<'a> {
    text: &'a str,
    without_thinking: &'a str,
    /// The id of the provider that the part before the first slash names, if it names one.
    prefix: Option<&'a str>,
    model: &'a str,
    thinking: Option<ThinkingLevel>,
}

impl<'a> Pattern<'a> {
    /// If a provider is `required`, the name of any other is read as part of the model's id.
    fn parse(text: &'a str, required: Option<&str>, providers: &'a [String]) -> Self {
        let mut pattern = Self {
            text,
            without_thinking: text,
            prefix: None,
            model: text,
            thinking: None,
        };
        if let Some((rest, level)) = text.rsplit_once(':')
            && let Ok(level) = level.parse()
        {
            pattern.without_thinking = rest;
            pattern.model = rest;
            pattern.thinking = Some(level);
        }
        if let Some((name, rest)) = pattern.model.split_once('/')
            && let Some(id) = find_provider(providers, name)
            && required.is_none_or(|required| required == id)
        {
            pattern.prefix = Some(id);
            pattern.model = rest;
        }
        pattern
    }

    /// Looks for an exact id, and failing that for a part of an id or a name.
    fn search(&self, models: &[Arc<Model>]) -> Result<Option<ModelChoice>> {
        let with_id = |id: &str| {
            let matches = models
                .iter()
                .filter(|model| model.id.eq_ignore_ascii_case(id));
            one_of(self.text, matches)
        };
        if let Some(model) = with_id(self.text)? {
            return Ok(Some(ModelChoice::listed(model, None)));
        }
        if let Some(model) = with_id(self.without_thinking)? {
            return Ok(Some(ModelChoice::listed(model, self.thinking)));
        }
        let part = self.model.to_lowercase();
        let has_part = |text: &str| text.to_lowercase().contains(&part);
        let matches = models
            .iter()
            .filter(|model| self.prefix.is_none_or(|id| id == model.provider))
            .filter(|model| has_part(&model.id) || has_part(&model.name));
        let model = one_of(self.text, matches)?;
        Ok(model.map(|model| ModelChoice::listed(model, self.thinking)))
    }
}

fn find_provider<'a>(providers: &'a [String], name: &str) -> Option<&'a str> {
    let id = providers.iter().find(|id| id.eq_ignore_ascii_case(name))?;
    Some(id)
}

/// The first match, if all are of one provider.
fn one_of<'a>(
    pattern: &str,
    matches: impl Iterator<Item = &'a Arc<Model>>,
) -> Result<Option<Arc<Model>>> {
    let mut firsts: Vec<_> = matches.collect();
    firsts.dedup_by_key(|model| &model.provider);
    if firsts.len() > 1 {
        let choices: Vec<_> = firsts.iter().map(|model| model.full_id()).collect();
        bail!(
            "`{pattern}` matches models of several providers: choose one of {}",
            choices.join(", ")
        );
    }
    Ok(firsts.pop().cloned())
}
