//! Picking a model by a pattern.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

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
        let named = |name: &str| {
            providers
                .iter()
                .find(|id| id.eq_ignore_ascii_case(name))
                .map(String::as_str)
        };
        let provider = provider.map(|name| {
            named(name).ok_or_else(|| {
                anyhow!(
                    "there is no provider `{name}`: the providers are {}",
                    providers.join(", ")
                )
            })
        });
        let provider = provider.transpose()?;
        let (bare, thinking) = match pattern
            .rsplit_once(':')
            .map(|(bare, level)| (bare, level.parse()))
        {
            Some((bare, Ok(level))) => (bare, Some(level)),
            _ => (pattern, None),
        };
        let prefixed = bare
            .split_once('/')
            .and_then(|(name, rest)| Some((named(name)?, rest)));
        let prefixed = prefixed.filter(|(id, _)| provider.is_none_or(|wanted| wanted == *id));

        // An id may itself hold a slash or end like a thinking level, so the exact readings come
        // first.
        let choice = |model, thinking, is_unlisted| {
            Ok(ModelChoice {
                model,
                thinking,
                is_unlisted,
            })
        };
        if let Some(model) = prefixed.and_then(|(id, rest)| self.find(id, rest)) {
            return choice(model, thinking, false);
        }
        let (within, part) = prefixed.map_or((provider, bare), |(id, rest)| (Some(id), rest));
        let lower = part.to_lowercase();
        // Providers with credentials come first, so the lists of the others are seldom read.
        for pool in [Self::available, Self::all] {
            let pool = provider.map_or_else(|| pool(self), |id| self.of(id));
            for (id, thinking) in [(pattern, None), (bare, thinking)] {
                if let Some(model) = one_of(
                    pattern,
                    pool.iter()
                        .filter(|model| model.id.eq_ignore_ascii_case(id)),
                )? {
                    return choice(model, thinking, false);
                }
            }
            let near = pool
                .iter()
                .filter(|model| within.is_none_or(|id| id == model.provider));
            let near = near.filter(|model| {
                model.id.to_lowercase().contains(&lower)
                    || model.name.to_lowercase().contains(&lower)
            });
            if let Some(model) = one_of(pattern, near)? {
                return choice(model, thinking, false);
            }
        }
        if let Some(model) = named(bare)
            .filter(|_| provider.is_none())
            .and_then(|id| self.of(id).into_iter().next())
        {
            return choice(model, thinking, false);
        }
        let Some(resolved) = within.and_then(|id| self.resolve(id)) else {
            bail!(
                "no model matches `{pattern}`: `--list-models` shows them, and models.json adds more"
            );
        };
        ensure!(
            !part.is_empty(),
            "the provider `{}` lists no model",
            resolved.definition.id
        );
        choice(
            Arc::new(resolved.definition.complete(Model::new(part))),
            thinking,
            true,
        )
    }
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
