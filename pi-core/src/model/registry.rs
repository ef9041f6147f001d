//! The providers of a session, and their models.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use parking_lot::RwLock;

use super::{Credential, Model, auth, file};
use crate::__private::Provided;
use crate::provider::{Provider, Stream};
use crate::registry::Registry;
use crate::{Context, Extension};

/// The models that a session can use.
///
/// Definitions of one provider stack: first the extensions' in list order, then that of
/// `models.json`, then those added at run time. Each changes what it sets and keeps the rest.
pub struct Models {
    pub(super) layers: RwLock<Vec<Layer>>,
    /// Providers are put together on first use, so that an unused one's list of models is never
    /// read.
    pub(super) resolved: RwLock<HashMap<String, Arc<Resolved>>>,
    pub(super) apis: HashMap<String, Stream>,
    pub(super) auth_file: Option<PathBuf>,
    pub(super) saved: RwLock<BTreeMap<String, Credential>>,
    pub(super) given_keys: RwLock<BTreeMap<String, String>>,
    /// Held while a login is renewed, and with it the lock on `auth.json`.
    pub(super) renewal: Arc<tokio::sync::Mutex<()>>,
}

pub(super) struct Layer {
    pub provider: Provider,
    /// The extension that added it at run time.
    added_by: Option<&'static Extension>,
}

pub(super) struct Resolved {
    pub provider: Provider,
    models: Vec<Arc<Model>>,
}

impl Models {
    pub(crate) fn load(
        registry: &Registry,
        given: &[Provider],
        agent_dir: Option<&Path>,
    ) -> Result<Self> {
        let (mut providers, mut apis) = (Vec::new(), HashMap::new());
        for entry in &registry.providers {
            match entry.provided()? {
                Provided::Providers(more) => providers.extend(more),
                Provided::Api(api) => drop(apis.insert(api.name, api.stream)),
            }
        }
        providers.extend_from_slice(given);
        if let Some(folder) = agent_dir {
            providers.extend(file::read_providers(&folder.join("models.json"))?);
        }
        let auth_file = agent_dir.map(|folder| folder.join("auth.json"));
        let saved = RwLock::new(
            auth_file
                .as_deref()
                .map(auth::read)
                .transpose()?
                .unwrap_or_default(),
        );
        let layers = RwLock::new(
            providers
                .into_iter()
                .map(|provider| Layer {
                    provider,
                    added_by: None,
                })
                .collect(),
        );
        Ok(Self {
            layers,
            resolved: RwLock::default(),
            apis,
            auth_file,
            saved,
            given_keys: RwLock::default(),
            renewal: Arc::default(),
        })
    }

    pub(crate) fn add(&self, provider: Provider, by: &'static Extension) {
        let id = provider.id.clone();
        self.layers.write().push(Layer {
            provider,
            added_by: Some(by),
        });
        self.resolved.write().remove(&id);
    }

    pub(crate) fn remove(&self, id: &str, by: &Extension) -> bool {
        let is_theirs = |layer: &mut Layer| layer.provider.id == id && layer.added_by == Some(by);
        let removed = self.layers.write().extract_if(.., is_theirs).count() > 0;
        self.resolved.write().remove(id);
        removed
    }

    pub(crate) fn has_added(&self) -> bool {
        self.layers
            .read()
            .iter()
            .any(|layer| layer.added_by.is_some())
    }

    /// Takes out the providers that were added at run time.
    pub(crate) fn take_added(&self) -> Vec<Provider> {
        let added = self
            .layers
            .write()
            .extract_if(.., |layer| layer.added_by.is_some())
            .map(|layer| layer.provider)
            .collect();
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

    /// Asks the provider's server which models it has, if the provider is one that [does
    /// so](Provider::discover).
    pub async fn discover(&self, id: &str, context: &Context) -> Result<()> {
        let Some(Provider {
            discover: Some(discover),
            base_url,
            ..
        }) = self.provider(id)
        else {
            return Ok(());
        };
        let asking = discover(
            base_url.unwrap_or_default(),
            self.api_key(id).await?,
            context.clone(),
        );
        let models = asking
            .await
            .with_context(|| format!("cannot list the models of `{id}`"))?;
        self.layers.write().push(Layer {
            provider: Provider::new(id).catalogue(move || models.clone()),
            added_by: None,
        });
        self.resolved.write().remove(id);
        Ok(())
    }

    /// A provider, with all of its definitions put together.
    pub fn provider(&self, id: &str) -> Option<Provider> {
        let layers = self.layers.read();
        layers
            .iter()
            .filter(|layer| layer.provider.id == id)
            .map(|layer| layer.provider.clone())
            .reduce(Provider::under)
    }

    pub(super) fn resolve(&self, id: &str) -> Option<Arc<Resolved>> {
        if let Some(known) = self.resolved.read().get(id) {
            return Some(known.clone());
        }
        let provider = self.provider(id)?;
        let mut models = provider.finished_models();
        if let (Some(oauth), Some(Credential::Login(tokens))) =
            (&provider.oauth, self.credential(&provider))
        {
            let adjusted = crate::catch_panic(|| oauth.adjust_models(&mut models, &tokens));
            // Half-changed models could send requests to the wrong place.
            models = models
                .into_iter()
                .filter(|_| adjusted.is_ok())
                .map(|model| provider.finish(model))
                .collect();
        }
        let models = models.into_iter().map(Arc::new).collect();
        let resolved = Arc::new(Resolved { provider, models });
        self.resolved.write().insert(id.into(), resolved.clone());
        Some(resolved)
    }

    /// The models of one provider. The first is its default.
    pub fn of(&self, provider: &str) -> Vec<Arc<Model>> {
        self.resolve(provider)
            .map(|resolved| resolved.models.clone())
            .unwrap_or_default()
    }

    /// Every model, with credentials or without.
    pub fn all(&self) -> Vec<Arc<Model>> {
        self.providers()
            .iter()
            .flat_map(|provider| self.of(provider))
            .collect()
    }

    /// The models whose providers have credentials or need none.
    pub fn available(&self) -> Vec<Arc<Model>> {
        let usable = self
            .providers()
            .into_iter()
            .filter(|provider| self.has_credentials(provider));
        usable.flat_map(|provider| self.of(&provider)).collect()
    }

    /// The model with exactly this provider and id.
    pub fn find(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        self.resolve(provider)?
            .models
            .iter()
            .find(|model| model.id == id)
            .cloned()
    }
}
