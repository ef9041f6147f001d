//! The providers of a session, and their models.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::{Mutex, RwLock};

use super::{Credential, Definition, auth, file};
use crate::data::config::values::Variables;
use crate::data::model::Model;
use crate::plain::{catch_panic, text};

/// The models that a session can use, and their providers' credentials.
///
/// Definitions of one provider stack: first the extensions' in list order, then that of
/// `models.json`, then those added at run time. Each changes what it sets and keeps the rest.
pub struct Catalog {
    pub(super) layers: RwLock<Vec<Layer>>,
    /// A provider is put together on first use, so that an unused one's models are never read.
    pub(super) resolved: RwLock<HashMap<String, Arc<Resolved>>>,
    pub(super) auth_file: Option<PathBuf>,
    /// The entries of `auth.json`.
    pub(super) saved: RwLock<BTreeMap<String, Credential>>,
    /// The `env` of those entries.
    pub(super) saved_variables: RwLock<BTreeMap<String, Variables>>,
    /// The keys from `--api-key`, which are not saved.
    pub(super) given_keys: RwLock<BTreeMap<String, String>>,
    /// Whether a credential has been added since the session's secrets were last told of all.
    pub(super) has_new_secrets: Mutex<bool>,
    /// Held while a login is renewed, and with it the lock on `auth.json`.
    pub(super) renewal: Arc<tokio::sync::Mutex<()>>,
}

pub(super) struct Layer {
    pub definition: Definition,
    /// The name of the extension that added it at run time.
    added_by: Option<&'static str>,
}

pub(super) struct Resolved {
    pub definition: Definition,
    models: Vec<Arc<Model>>,
}

impl Catalog {
    /// A catalog with these definitions, and with the files in `agent_dir`.
    pub(crate) fn load(mut definitions: Vec<Definition>, agent_dir: Option<&Path>) -> Result<Self> {
        let mut auth_file = None;
        let mut saved = auth::Saved::default();
        if let Some(folder) = agent_dir {
            definitions.extend(file::read_providers(&folder.join("models.json"))?);
            let file = folder.join("auth.json");
            saved = auth::read(&file)?;

            auth_file = Some(file);
        }
        let layers = definitions.into_iter().map(|definition| Layer {
            definition,
            added_by: None,
        });
        Ok(Self {
            layers: RwLock::new(layers.collect()),
            resolved: RwLock::default(),
            auth_file,
            saved: RwLock::new(saved.credentials),
            saved_variables: RwLock::new(saved.variables),
            given_keys: RwLock::default(),
            has_new_secrets: Mutex::new(true),
            renewal: Arc::default(),
        })
    }

    pub(crate) fn add_layer(&self, definition: Definition, added_by: Option<&'static str>) {
        let id = definition.id.clone();
        self.layers.write().push(Layer {
            definition,
            added_by,
        });
        self.resolved.write().remove(&id);
        self.note_new_secrets();
    }

    /// Takes out the layers that were added at run time for which `should_remove` holds. It gets
    /// the provider's id and the extension's name.
    pub(crate) fn take_layers(
        &self,
        should_remove: impl Fn(&str, &str) -> bool,
    ) -> Vec<Definition> {
        let is_taken = |layer: &mut Layer| {
            layer
                .added_by
                .is_some_and(|owner| should_remove(&layer.definition.id, owner))
        };
        let taken: Vec<_> = self.layers.write().extract_if(.., is_taken).collect();
        self.resolved.write().clear();
        taken.into_iter().map(|layer| layer.definition).collect()
    }

    /// Whether an extension has added a provider at run time.
    pub(crate) fn has_added(&self) -> bool {
        self.layers
            .read()
            .iter()
            .any(|layer| layer.added_by.is_some())
    }

    /// Uses `key` for `provider` in place of any other, without saving it.
    pub(crate) fn give_key(&self, provider: &str, key: &str) {
        self.given_keys.write().insert(provider.into(), key.into());
        self.note_new_secrets();
    }

    pub(super) fn note_new_secrets(&self) {
        *self.has_new_secrets.lock() = true;
    }

    /// The ids of all providers.
    pub fn providers(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for layer in self.layers.read().iter() {
            if !ids.contains(&layer.definition.id) {
                ids.push(layer.definition.id.clone());
            }
        }
        ids
    }

    /// All of a provider's definitions, merged.
    pub(crate) fn definition(&self, id: &str) -> Option<Definition> {
        let layers = self.layers.read();
        let own = layers.iter().filter(|layer| layer.definition.id == id);
        own.map(|layer| layer.definition.clone())
            .reduce(Definition::merged_with)
    }

    pub(super) fn resolve(&self, id: &str) -> Option<Arc<Resolved>> {
        if let Some(known) = self.resolved.read().get(id) {
            return Some(known.clone());
        }
        let mut definition = self.definition(id)?;
        self.add_compat_of_host(&mut definition);
        let mut models = definition.completed_models();
        if let Some(renewal) = &definition.renewal
            && let Some(Credential::Login(tokens)) = self.credential(&definition)
        {
            if catch_panic(|| renewal.adjust_models(&mut models, &tokens)).is_err() {
                // Half-changed models could send requests to the wrong place.
                models.clear();
            }
            models = models
                .into_iter()
                .map(|model| definition.complete(model))
                .collect();
        }
        let models = models.into_iter().map(Arc::new).collect();
        let resolved = Arc::new(Resolved { definition, models });
        self.resolved.write().insert(id.into(), resolved.clone());
        Some(resolved)
    }

    /// A user's own provider at a known vendor's host needs that vendor's quirks.
    fn add_compat_of_host(&self, definition: &mut Definition) {
        if definition.compat_host.is_some() {
            return;
        }
        let Some(host) = definition.host() else {
            return;
        };
        let layers = self.layers.read();
        let vendor = layers.iter().find(|layer| {
            let pattern = layer.definition.compat_host.as_ref();
            pattern.is_some_and(|pattern| text::matches(pattern, host))
        });
        if let Some(vendor) = vendor {
            let mut compat = vendor.definition.compat.clone();
            compat.append(&mut definition.compat);
            definition.compat = compat;
        }
    }

    /// The models of one provider. The first is its default.
    pub fn of(&self, provider: &str) -> Vec<Arc<Model>> {
        match self.resolve(provider) {
            Some(resolved) => resolved.models.clone(),
            None => Vec::new(),
        }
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
        let mut providers = self.providers();
        providers.retain(|provider| self.has_credentials(provider));
        providers
            .iter()
            .flat_map(|provider| self.of(provider))
            .collect()
    }

    /// The model with exactly this provider and id.
    pub fn find(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        let resolved = self.resolve(provider)?;
        resolved.models.iter().find(|model| model.id == id).cloned()
    }
}
