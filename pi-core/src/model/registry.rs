//! The providers of a session, and their models.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail};
use parking_lot::RwLock;

use super::{Model, ThinkingLevel, credentials, file};
use crate::__private::Provided;
use crate::Extension;
use crate::provider::{Provider, Stream};
use crate::registry::Registry;

/// The models that a session can use.
///
/// Definitions of one provider stack: first the extensions' in list order, then that of `models.json`, then those
/// added at run time. Each changes what it sets and keeps the rest.
pub struct Models {
    layers: RwLock<Vec<Layer>>,
    /// Providers are put together on first use, so that an unused one's list of models is never read.
    resolved: RwLock<HashMap<String, Arc<Resolved>>>,
    apis: HashMap<String, Stream>,
    saved_keys: BTreeMap<String, String>,
    given_keys: RwLock<BTreeMap<String, String>>,
}

struct Layer {
    provider: Provider,
    /// The extension that added it at run time.
    added_by: Option<&'static Extension>,
}

struct Resolved {
    provider: Provider,
    models: Vec<Arc<Model>>,
}

/// What a pattern such as `anthropic/sonnet:high` selects.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModelChoice {
    /// The model.
    pub model: Arc<Model>,
    /// The level after the colon.
    pub thinking: Option<ThinkingLevel>,
    /// Whether the provider does not list the model, so that its limits are guesses and its prices unknown.
    pub is_unlisted: bool,
}

/// What a request needs from its provider.
pub(crate) struct Access {
    pub stream: Stream,
    pub api_key: Option<String>,
    pub headers: BTreeMap<String, String>,
}

impl Models {
    pub(crate) fn load(registry: &Registry, given: &[Provider], agent_dir: Option<&Path>) -> Result<Self> {
        let (mut providers, mut apis, mut saved_keys) = (Vec::new(), HashMap::new(), BTreeMap::new());
        for entry in &registry.providers {
            match entry.provided()? {
                Provided::Providers(more) => providers.extend(more),
                Provided::Api(api) => drop(apis.insert(api.name, api.stream)),
            }
        }
        providers.extend_from_slice(given);
        if let Some(folder) = agent_dir {
            providers.extend(file::read_providers(&folder.join("models.json"))?);
            saved_keys = file::read_keys(&folder.join("auth.json"))?;
        }
        let layers = RwLock::new(providers.into_iter().map(|provider| Layer { provider, added_by: None }).collect());
        Ok(Self { layers, resolved: RwLock::default(), apis, saved_keys, given_keys: RwLock::default() })
    }

    pub(crate) fn add(&self, provider: Provider, by: &'static Extension) {
        let id = provider.id.clone();
        self.layers.write().push(Layer { provider, added_by: Some(by) });
        self.resolved.write().remove(&id);
    }

    pub(crate) fn remove(&self, id: &str, by: &Extension) -> bool {
        let is_theirs = |layer: &mut Layer| layer.provider.id == id && layer.added_by == Some(by);
        let removed = self.layers.write().extract_if(.., is_theirs).count() > 0;
        self.resolved.write().remove(id);
        removed
    }

    pub(crate) fn has_added(&self) -> bool {
        self.layers.read().iter().any(|layer| layer.added_by.is_some())
    }

    /// Takes out the providers that were added at run time.
    pub(crate) fn take_added(&self) -> Vec<Provider> {
        let added =
            self.layers.write().extract_if(.., |layer| layer.added_by.is_some()).map(|layer| layer.provider).collect();
        self.resolved.write().clear();
        added
    }

    /// Uses `key` for `provider` in place of any other, without saving it.
    pub(crate) fn give_key(&self, provider: &str, key: &str) {
        self.given_keys.write().insert(provider.into(), key.into());
    }

    /// The ids of all providers.
    pub fn providers(&self) -> Vec<String> {
        let mut ids: Vec<String> = Vec::new();
        for layer in self.layers.read().iter() {
            if !ids.contains(&layer.provider.id) {
                ids.push(layer.provider.id.clone());
            }
        }
        ids
    }

    fn stacked(&self, id: &str) -> Option<Provider> {
        let layers = self.layers.read();
        layers
            .iter()
            .filter(|layer| layer.provider.id == id)
            .map(|layer| layer.provider.clone())
            .reduce(Provider::under)
    }

    fn resolve(&self, id: &str) -> Option<Arc<Resolved>> {
        if let Some(known) = self.resolved.read().get(id) {
            return Some(known.clone());
        }
        let provider = self.stacked(id)?;
        let models = provider.finished_models().into_iter().map(Arc::new).collect();
        let resolved = Arc::new(Resolved { provider, models });
        self.resolved.write().insert(id.into(), resolved.clone());
        Some(resolved)
    }

    /// The models of one provider. The first is its default.
    pub fn of(&self, provider: &str) -> Vec<Arc<Model>> {
        self.resolve(provider).map(|resolved| resolved.models.clone()).unwrap_or_default()
    }

    /// Every model, with credentials or without.
    pub fn all(&self) -> Vec<Arc<Model>> {
        self.providers().iter().flat_map(|provider| self.of(provider)).collect()
    }

    /// The models whose providers have credentials or need none.
    pub fn available(&self) -> Vec<Arc<Model>> {
        let usable = self.providers().into_iter().filter(|provider| self.has_credentials(provider));
        usable.flat_map(|provider| self.of(&provider)).collect()
    }

    /// The model with exactly this provider and id.
    pub fn find(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        self.resolve(provider)?.models.iter().find(|model| model.id == id).cloned()
    }

    /// Whether `provider` has credentials or needs none.
    pub fn has_credentials(&self, provider: &str) -> bool {
        self.given_keys.read().contains_key(provider)
            || self.stacked(provider).is_some_and(|stacked| self.key_of(&stacked).is_none_or(credentials::is_available))
    }

    fn key_of<'a>(&'a self, provider: &'a Provider) -> Option<&'a str> {
        self.saved_keys.get(&provider.id).or(provider.api_key.as_ref()).map(String::as_str)
    }

    /// The model to use when the user has named none. Providers that have a key come before those that need none.
    pub(crate) fn first_usable(&self) -> Option<Arc<Model>> {
        let mut providers: Vec<_> = self.providers().iter().filter_map(|id| self.stacked(id)).collect();
        providers.retain(|provider| !provider.by_name_only && self.has_credentials(&provider.id));
        providers.sort_by_key(|provider| self.key_of(provider).is_none());
        providers.iter().find_map(|provider| self.of(&provider.id).into_iter().next())
    }

    /// Selects by `[provider/]model[:thinking]`, where `model` is an id or a part of an id or a name.
    pub fn choose(&self, provider: Option<&str>, pattern: &str) -> Result<ModelChoice> {
        let providers = self.providers();
        let named = |name: &str| providers.iter().find(|id| id.eq_ignore_ascii_case(name)).map(String::as_str);
        let provider = provider.map(|name| {
            named(name)
                .ok_or_else(|| anyhow!("there is no provider `{name}`: the providers are {}", providers.join(", ")))
        });
        let provider = provider.transpose()?;
        let (bare, thinking) = match pattern.rsplit_once(':').map(|(bare, level)| (bare, level.parse())) {
            Some((bare, Ok(level))) => (bare, Some(level)),
            _ => (pattern, None),
        };
        let prefixed = bare.split_once('/').and_then(|(name, rest)| Some((named(name)?, rest)));
        let prefixed = prefixed.filter(|(id, _)| provider.is_none_or(|wanted| wanted == *id));
        let pool = provider.map_or_else(|| self.all(), |id| self.of(id));

        // An id may itself hold a slash or end like a thinking level, so the exact readings come first.
        let choice = |model, thinking, is_unlisted| Ok(ModelChoice { model, thinking, is_unlisted });
        if let Some(model) = prefixed.and_then(|(id, rest)| self.find(id, rest)) {
            return choice(model, thinking, false);
        }
        for (id, thinking) in [(pattern, None), (bare, thinking)] {
            if let Some(model) = self.one_of(pattern, pool.iter().filter(|model| model.id.eq_ignore_ascii_case(id)))? {
                return choice(model, thinking, false);
            }
        }
        let (provider, part) = prefixed.map_or((provider, bare), |(id, rest)| (Some(id), rest));
        let lower = part.to_lowercase();
        let near = pool
            .iter()
            .filter(|model| provider.is_none_or(|id| id == model.provider))
            .filter(|model| model.id.to_lowercase().contains(&lower) || model.name.to_lowercase().contains(&lower));
        match (self.one_of(pattern, near)?, provider.and_then(|id| self.resolve(id))) {
            (Some(model), _) => choice(model, thinking, false),
            (None, Some(resolved)) => choice(Arc::new(resolved.provider.finish(Model::new(part))), thinking, true),
            (None, None) => {
                bail!("no model matches `{pattern}`: `--list-models` shows them, and models.json adds more")
            }
        }
    }

    /// Picks among matches: a provider with credentials, and then the first that it lists.
    fn one_of<'a>(&self, pattern: &str, matches: impl Iterator<Item = &'a Arc<Model>>) -> Result<Option<Arc<Model>>> {
        let mut firsts: Vec<_> = matches.collect();
        firsts.dedup_by_key(|model| &model.provider);
        if firsts.iter().any(|model| self.has_credentials(&model.provider)) {
            firsts.retain(|model| self.has_credentials(&model.provider));
        }
        if firsts.len() > 1 {
            let choices: Vec<_> = firsts.iter().map(|model| model.full_id()).collect();
            bail!("`{pattern}` matches models of several providers: choose one of {}", choices.join(", "));
        }
        Ok(firsts.pop().cloned())
    }

    pub(crate) async fn access(&self, model: &Model) -> Result<Access> {
        let id = &model.provider;
        let resolved = self.resolve(id).ok_or_else(|| anyhow!("the provider `{id}` is no longer registered"))?;
        let provider = &resolved.provider;
        let stream = match provider.stream.as_ref().or_else(|| self.apis.get(&model.api)) {
            Some(stream) => stream.clone(),
            None if model.api.is_empty() => bail!("the provider `{id}` needs an `api`, such as \"openai-completions\""),
            None => bail!("the model {} needs the wire API `{}`, which this binary lacks", model.full_id(), model.api),
        };

        let given = self.given_keys.read().get(id).cloned();
        let api_key = match (given, self.key_of(provider)) {
            (None, Some(key)) => {
                Some(credentials::resolve(key).await.with_context(|| format!("no API key for `{id}`"))?)
            }
            (given, _) => given,
        };
        let mut headers = BTreeMap::new();
        if let Some(key) = api_key.as_ref().filter(|_| provider.auth_header) {
            headers.insert("authorization".into(), format!("Bearer {key}"));
        }
        for (name, value) in provider.headers.iter().chain(&model.headers) {
            let value =
                credentials::resolve(value).await.with_context(|| format!("no value for the header `{name}`"))?;
            headers.insert(name.to_ascii_lowercase(), value);
        }
        Ok(Access { stream, api_key, headers })
    }

    /// The environment variables that hold credentials of providers, which commands must not inherit.
    pub(crate) fn secret_variables(&self) -> Vec<String> {
        let is_secret = |header: &str| {
            ["auth", "key", "token", "secret", "cookie"].iter().any(|word| header.to_ascii_lowercase().contains(word))
        };
        let layers = self.layers.read();
        let providers = layers.iter().map(|layer| &layer.provider);
        let headers = providers.clone().flat_map(Provider::header_values);
        let values = providers.filter_map(|provider| provider.api_key.as_deref());
        let values = values.chain(headers.filter(|(name, _)| is_secret(name)).map(|(_, value)| value));
        let named = values.chain(self.saved_keys.values().map(String::as_str)).flat_map(credentials::variables);
        // `--api-key "$MINE"` gives the value and not the name.
        let given = self.given_keys.read();
        let holding =
            std::env::vars_os().filter(|(_, value)| given.values().any(|key| key.len() >= 8 && value == key.as_str()));
        named.map(str::to_owned).chain(holding.filter_map(|(name, _)| name.into_string().ok())).collect()
    }
}
