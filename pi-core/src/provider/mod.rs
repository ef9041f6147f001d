//! Providers of models, and the wire APIs that talk to them.

mod error;
mod reply;
mod request;
pub(crate) mod transcript;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, Value};

pub use self::error::{ErrorKind, ProviderError};
pub use self::reply::{BlockId, Delta, Reply};
pub use self::request::{Request, ToolDeclaration};
use crate::message::StopReason;
use crate::model::{Model, OAuth};
use crate::{BoxFuture, Context};

pub(crate) type Stream = Arc<
    dyn for<'a> Fn(&'a Request, &'a mut Reply) -> BoxFuture<'a, Result<StopReason>> + Send + Sync,
>;

type Discover = Arc<
    dyn Fn(String, Option<String>, Context) -> BoxFuture<'static, Result<Vec<Model>>> + Send + Sync,
>;

/// An `async fn(&Request, &mut Reply) -> Result<StopReason>`, which gets one reply from a model.
///
/// An abort drops its future. To have a failure retried, or to report an overflow, return a
/// [`ProviderError`].
pub trait StreamFn<'a>:
    Fn(&'a Request, &'a mut Reply) -> Self::Future + Send + Sync + 'static
{
    /// The future that the function returns.
    type Future: Future<Output = Result<StopReason>> + Send + 'a;
}

impl<'a, F, Streaming> StreamFn<'a> for F
where
    F: Fn(&'a Request, &'a mut Reply) -> Streaming + Send + Sync + 'static,
    Streaming: Future<Output = Result<StopReason>> + Send + 'a,
{
    type Future = Streaming;
}

fn boxed(stream: impl for<'a> StreamFn<'a>) -> Stream {
    Arc::new(move |request, reply| Box::pin(stream(request, reply)))
}

/// A protocol that providers and models name in their `api` field.
pub struct WireApi {
    pub(crate) name: String,
    pub(crate) stream: Stream,
}

impl WireApi {
    /// Makes `stream` serve every model whose API is `name`.
    pub fn new(name: impl Into<String>, stream: impl for<'a> StreamFn<'a>) -> Self {
        Self {
            name: name.into(),
            stream: boxed(stream),
        }
    }
}

/// A provider of models, or a change to one: a definition with a known id changes what it sets and
/// keeps the rest.
#[derive(Clone, Default)]
pub struct Provider {
    pub(crate) id: String,
    pub(crate) name: Option<String>,
    pub(crate) base_url: Option<String>,
    pub(crate) api: Option<String>,
    pub(crate) api_key: Option<String>,
    pub(crate) auth_header: bool,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) compat: Map<String, Value>,
    pub(crate) catalogues: Vec<Arc<dyn Fn() -> Vec<Model> + Send + Sync>>,
    pub(crate) models: Vec<Model>,
    pub(crate) model_overrides: Map<String, Value>,
    pub(crate) stream: Option<Stream>,
    pub(crate) oauth: Option<Arc<dyn OAuth>>,
    pub(crate) discover: Option<Discover>,
    pub(crate) by_name_only: bool,
}

impl Provider {
    /// A provider with the id that `--provider` takes.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            ..Self::default()
        }
    }

    /// The id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Sets the name that the user sees.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// Sets where requests go.
    #[must_use]
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self {
            base_url: Some(url.into()),
            ..self
        }
    }

    /// Names the wire API, such as `openai-completions`.
    #[must_use]
    pub fn api(self, api: impl Into<String>) -> Self {
        Self {
            api: Some(api.into()),
            ..self
        }
    }

    /// Sets the key: literal text, `$NAME` for an environment variable, or `!command` for a
    /// command's output. A provider that sets none is taken to need none.
    #[must_use]
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self {
            api_key: Some(key.into()),
            ..self
        }
    }

    /// Also sends the key as `Authorization: Bearer`, whatever the wire API does with it.
    #[must_use]
    pub fn auth_header(self) -> Self {
        Self {
            auth_header: true,
            ..self
        }
    }

    /// Adds a header to requests. The value is written like a key.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// Sets one of the `compat` options of `models.json` for all of the provider's models.
    #[must_use]
    pub fn compat(mut self, option: impl Into<String>, value: impl Into<Value>) -> Self {
        self.compat.insert(option.into(), value.into());
        self
    }

    /// Adds a model, or replaces the one with its id. The first model is the provider's default.
    #[must_use]
    pub fn model(mut self, model: Model) -> Self {
        self.models.push(model);
        self
    }

    /// Adds models from a function that is called only if the provider is used or listed.
    #[must_use]
    pub fn catalogue(mut self, models: impl Fn() -> Vec<Model> + Send + Sync + 'static) -> Self {
        self.catalogues.push(Arc::new(models));
        self
    }

    /// Serves the provider's models with a function of its own, in place of a wire API.
    #[must_use]
    pub fn stream(self, stream: impl for<'a> StreamFn<'a>) -> Self {
        Self {
            stream: Some(boxed(stream)),
            ..self
        }
    }

    /// Like [`stream`](Self::stream), for a closure: `|request, reply| Box::pin(async move { ..
    /// })`.
    #[must_use]
    pub fn stream_with<F>(self, stream: F) -> Self
    where
        F: for<'a> Fn(&'a Request, &'a mut Reply) -> BoxFuture<'a, Result<StopReason>>
            + Send
            + Sync
            + 'static,
    {
        Self {
            stream: Some(Arc::new(stream)),
            ..self
        }
    }

    /// Lets the user log in to the provider with `/login`.
    #[must_use]
    pub fn oauth(self, oauth: impl OAuth) -> Self {
        Self {
            oauth: Some(Arc::new(oauth)),
            ..self
        }
    }

    /// Gets the models from a function of the base URL and the key. It is called only when the user
    /// picks the provider.
    #[must_use]
    pub fn discover<F: Future<Output = Result<Vec<Model>>> + Send + 'static>(
        self,
        list: fn(String, Option<String>, Context) -> F,
    ) -> Self {
        Self {
            discover: Some(Arc::new(move |url, key, context| {
                Box::pin(list(url, key, context))
            })),
            ..self
        }
    }

    /// The name that the user sees.
    pub fn display_name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.id)
    }

    /// Whether it has an OAuth login.
    pub fn has_login(&self) -> bool {
        self.oauth.is_some()
    }

    /// Whether its models have to be [discovered](crate::model::Models::discover).
    pub fn discovers(&self) -> bool {
        self.discover.is_some()
    }

    /// Keeps the provider from being picked when the user names no model.
    #[must_use]
    pub fn by_name_only(self) -> Self {
        Self {
            by_name_only: true,
            ..self
        }
    }

    /// This definition with `over` on top of it.
    pub(crate) fn under(mut self, over: Self) -> Self {
        if over.base_url.is_some() {
            // A new address is for all of the provider's models, so that none goes around a proxy.
            self.models
                .iter_mut()
                .for_each(|model| model.base_url.clear());
        }
        // A user who lists models of their own means to use the provider.
        self.by_name_only = over.by_name_only || (self.by_name_only && over.models.is_empty());
        self.headers.extend(over.headers);
        self.compat.extend(over.compat);
        self.catalogues.extend(over.catalogues);
        self.models.extend(over.models);
        self.model_overrides.extend(over.model_overrides);
        Self {
            name: over.name.or(self.name),
            base_url: over.base_url.or(self.base_url),
            api: over.api.or(self.api),
            api_key: over.api_key.or(self.api_key),
            auth_header: over.auth_header || self.auth_header,
            stream: over.stream.or(self.stream),
            oauth: over.oauth.or(self.oauth),
            discover: over.discover.or(self.discover),
            ..self
        }
    }

    pub(crate) fn finished_models(&self) -> Vec<Model> {
        let mut models: Vec<Model> = Vec::new();
        for model in self
            .catalogues
            .iter()
            .flat_map(|catalogue| catalogue())
            .chain(self.models.iter().cloned())
        {
            match models.iter_mut().find(|earlier| earlier.id == model.id) {
                Some(earlier) => *earlier = self.finish(model),
                None => models.push(self.finish(model)),
            }
        }
        models
    }

    /// Fills in what `model` leaves to its provider, and applies the user's overrides.
    pub(crate) fn finish(&self, mut model: Model) -> Model {
        if let Some(changes) = self.model_overrides.get(&model.id) {
            let mut merged = serde_json::json!(model);
            merged["headers"] = serde_json::json!(model.headers);
            crate::json::merge(&mut merged, changes);
            model = serde_json::from_value(merged).unwrap_or(model);
        }
        let own_api = self.stream.as_ref().map(|_| &self.id);
        let fallbacks = [
            (&mut model.name, Some(&model.id)),
            (&mut model.api, self.api.as_ref().or(own_api)),
            (&mut model.base_url, self.base_url.as_ref()),
        ];
        for (field, fallback) in fallbacks.into_iter().filter(|(field, _)| field.is_empty()) {
            *field = fallback.cloned().unwrap_or_default();
        }
        let compat = self
            .compat
            .clone()
            .into_iter()
            .chain(std::mem::take(&mut model.compat))
            .collect();
        Model {
            provider: self.id.clone(),
            compat,
            ..model
        }
    }

    /// The name and the unresolved value of each header that this definition sets, for any model.
    pub(crate) fn header_values(&self) -> impl Iterator<Item = (&str, &str)> {
        let typed = self
            .headers
            .iter()
            .chain(self.models.iter().flat_map(|model| &model.headers));
        let overridden = self
            .model_overrides
            .values()
            .filter_map(|changes| changes["headers"].as_object())
            .flatten();
        let overridden =
            overridden.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
        typed
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .chain(overridden)
    }
}
