//! The catalog of models, together with the functions that serve them.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::Path;

use anyhow::{Context as _, Result, bail};
use parking_lot::RwLock;

use super::{Functions, Provider, Router, Stream, VIRTUAL_API};
use crate::data::model::Model;
use crate::engine::private::Provided;
use crate::engine::registry::{Registered, Registry};
use crate::engine::{Context, Extension, HOST};
use crate::models::{Catalog, Credential, Definition};

/// The providers of a session. It dereferences to the [`Catalog`] of their models.
pub struct Models {
    catalog: Catalog,
    /// In the order of the catalog's definitions.
    functions: RwLock<Vec<Layer>>,
    /// The wire APIs, by name.
    apis: HashMap<String, Stream>,
}

struct Layer {
    /// The provider's id, with the extension that has defined it.
    provider: Registered<String>,
    is_added_at_run_time: bool,
    functions: Functions,
}

impl Deref for Models {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.catalog
    }
}

impl Models {
    pub(crate) fn load(
        registry: &Registry,
        given: &[Provider],
        agent_dir: Option<&Path>,
    ) -> Result<Self> {
        let mut providers = Vec::new();
        let mut apis = HashMap::new();
        for entry in &registry.providers {
            match entry.provided()? {
                Provided::Providers(more) => {
                    providers.extend(more.into_iter().map(|provider| entry.with(provider)))
                }
                Provided::Api(api) => {
                    apis.insert(api.name, api.stream);
                }
            }
        }
        for provider in given {
            providers.push(Registered {
                extension: &HOST,
                location: HOST.location(),
                item: provider.clone(),
            });
        }

        let mut definitions = Vec::new();
        let mut layers = Vec::new();
        for provider in providers {
            layers.push(Layer {
                provider: provider.with(provider.item.id().into()),
                is_added_at_run_time: false,
                functions: provider.item.functions,
            });
            definitions.push(provider.item.definition);
        }
        Ok(Self {
            catalog: Catalog::load(definitions, agent_dir)?,
            functions: RwLock::new(layers),
            apis,
        })
    }

    pub(crate) fn add(&self, provider: Registered<Provider>) {
        self.functions.write().push(Layer {
            provider: provider.with(provider.item.id().into()),
            is_added_at_run_time: true,
            functions: provider.item.functions,
        });
        self.catalog
            .add_layer(provider.item.definition, Some(provider.extension.name()));
    }

    /// The ids of the providers that have been added at run time.
    pub(crate) fn added(&self) -> Vec<Registered<String>> {
        let layers = self.functions.read();
        let added = layers.iter().filter(|layer| layer.is_added_at_run_time);
        added.map(|layer| layer.provider.clone()).collect()
    }

    /// The extension whose stream function serves the provider `id`, if it has one.
    pub(super) fn stream_owner(&self, id: &str) -> Option<&'static Extension> {
        let layers = self.functions.read();
        let layer = layers
            .iter()
            .rfind(|layer| layer.provider.item == id && layer.functions.stream.is_some())?;
        Some(layer.provider.extension)
    }

    /// The router of `model`, if that is a virtual one.
    pub(super) fn router_for(&self, model: &Model) -> Option<Registered<Router>> {
        if model.api != VIRTUAL_API {
            return None;
        }
        for layer in self.functions.read().iter().rev() {
            if layer.provider.item == model.provider
                && let Some((_, router)) = layer
                    .functions
                    .routers
                    .iter()
                    .rfind(|(id, _)| *id == model.id)
            {
                return Some(layer.provider.with(router.clone()));
            }
        }
        None
    }

    /// Undoes what `by` has added to the provider `id`, and says whether there was anything.
    pub(crate) fn remove(&self, id: &str, by: &Extension) -> bool {
        self.remove_added(|provider, owner| provider == id && owner == by.name())
    }

    /// Drops all that was added at run time. Its functions may hold contexts.
    pub(crate) fn remove_all_added(&self) {
        self.remove_added(|_, _| true);
    }

    fn remove_added(&self, should_remove: impl Fn(&str, &str) -> bool) -> bool {
        let is_taken = |layer: &mut Layer| {
            let provider = &layer.provider;
            layer.is_added_at_run_time && should_remove(&provider.item, provider.extension.name())
        };
        // They are collected, so that their destructors run when the locks are free again.
        let _functions: Vec<_> = self.functions.write().extract_if(.., is_taken).collect();
        !self.catalog.take_layers(&should_remove).is_empty()
    }

    /// Of each kind of function, the one that was defined last.
    fn functions(&self, id: &str) -> Functions {
        let mut merged = Functions::default();
        for layer in self.functions.read().iter() {
            if layer.provider.item != id {
                continue;
            }
            let later = layer.functions.clone();
            merged.stream = later.stream.or(merged.stream);
            merged.oauth = later.oauth.or(merged.oauth);
            merged.discover = later.discover.or(merged.discover);
        }
        merged
    }

    /// A provider, with all of its definitions put together.
    pub fn provider(&self, id: &str) -> Option<Provider> {
        Some(Provider {
            definition: self.definition(id)?,
            functions: self.functions(id),
        })
    }

    /// The function that gets replies from `model`.
    pub(crate) fn stream_for(&self, model: &Model) -> Result<Stream> {
        if model.api == VIRTUAL_API {
            bail!(
                "{} is a virtual model, which cannot answer by itself",
                model.full_id()
            );
        }
        if let Some(own) = self.functions(&model.provider).stream {
            return Ok(own);
        }
        self.wire_api_for(model)
    }

    pub(super) fn wire_api_for(&self, model: &Model) -> Result<Stream> {
        if let Some(api) = self.apis.get(&model.api) {
            return Ok(api.clone());
        }
        let id = &model.provider;
        if self.definition(id).is_none() {
            bail!("the provider `{id}` is no longer registered");
        }
        if model.api.is_empty() {
            bail!("the provider `{id}` needs an `api`, such as \"openai-completions\"");
        }
        bail!(
            "the model {} needs the wire API `{}`, which this binary lacks",
            model.full_id(),
            model.api
        )
    }

    /// Asks the provider's server which models it has, if the provider is one that
    /// [does so](Provider::discover).
    pub async fn discover(&self, id: &str, context: &Context) -> Result<()> {
        let Some(provider) = self.provider(id) else {
            return Ok(());
        };
        let Some(discover) = provider.functions.discover else {
            return Ok(());
        };
        let base_url = provider.definition.base_url.unwrap_or_default();
        let asking = discover(base_url, self.api_key(id).await?, context.clone());
        let models = asking
            .await
            .with_context(|| format!("cannot list the models of `{id}`"))?;

        // As a lazy list they come before the user's own, which win.
        let mut found = Definition::new(id);
        found
            .lazy_models
            .push(std::sync::Arc::new(move || models.clone()));
        self.add_layer(found, None);
        Ok(())
    }

    /// Takes the user through the provider's OAuth login, and saves it.
    pub async fn log_in(&self, provider: &str, context: Context) -> Result<()> {
        let oauth = self
            .functions(provider)
            .oauth
            .with_context(|| format!("`{provider}` has no login"))?;
        let tokens = oauth.login(context).await?;
        self.store_credential(provider, Some(Credential::Login(tokens)))
            .await
    }
}
