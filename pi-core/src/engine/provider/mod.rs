//! The extension's side of providers: what it defines, and the functions of its own that take a
//! `Context`.

mod models;
mod oauth;
mod request;
mod room;
mod route;

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

pub use self::models::Models;
pub use self::oauth::OAuth;
pub(crate) use self::request::Draft;
pub use self::request::Request;
pub(crate) use self::room::Room;
pub(crate) use self::route::route;
pub use self::route::{Route, RouteReason, Routing};
use self::route::{Router, VIRTUAL_API};
use crate::data::message::StopReason;
use crate::data::model::Model;
use crate::engine::Context;
use crate::models::{Alternative, Definition, Reply};
use crate::plain::BoxFuture;

pub(crate) type Stream = Arc<
    dyn for<'a> Fn(&'a Request, &'a mut Reply) -> BoxFuture<'a, Result<StopReason>> + Send + Sync,
>;

type Discover = Arc<
    dyn Fn(String, Option<String>, Context) -> BoxFuture<'static, Result<Vec<Model>>> + Send + Sync,
>;

/// An `async fn(&Request, &mut Reply) -> Result<StopReason>`, which gets one reply from a model.
///
/// An abort drops its future. To have a failure retried, or to report an overflow, return a
/// [`ProviderError`](crate::provider::ProviderError).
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
    definition: Definition,
    functions: Functions,
}

/// The parts of a provider that need the engine's types, and so cannot be in its `Definition`.
#[derive(Clone, Default)]
struct Functions {
    stream: Option<Stream>,
    oauth: Option<Arc<dyn OAuth>>,
    discover: Option<Discover>,
    /// The router of each virtual model, with the model's id.
    routers: Vec<(String, Router)>,
}

impl Provider {
    /// A provider with the id that `--provider` takes.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            definition: Definition::new(id),
            functions: Functions::default(),
        }
    }

    /// The id.
    pub fn id(&self) -> &str {
        &self.definition.id
    }

    /// Sets the name that the user sees.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.definition.name = Some(name.into());
        self
    }

    /// Sets where requests go. `{NAME}` in it stands for that environment variable.
    #[must_use]
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.definition.base_url = Some(url.into());
        self
    }

    /// Names the wire API, such as `openai-completions`.
    #[must_use]
    pub fn api(mut self, api: impl Into<String>) -> Self {
        self.definition.api = Some(api.into());
        self
    }

    /// Sets the key: literal text, `$NAME` for an environment variable, or `!command` for a
    /// command's output. A provider that sets none is taken to need none.
    #[must_use]
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.definition.api_key = Some(key.into());
        self
    }

    /// Adds a key to use if the first is not set. It is written in the same way.
    #[must_use]
    pub fn or_api_key(self, key: impl Into<String>) -> Self {
        self.with_alternative(Alternative::Key(key.into()))
    }

    /// Like [`or_api_key`](Self::or_api_key), for a token that goes only in
    /// `Authorization: Bearer`.
    #[must_use]
    pub fn or_bearer_token(self, token: impl Into<String>) -> Self {
        self.with_alternative(Alternative::BearerToken(token.into()))
    }

    /// Lets the provider do without its key if all of these environment variables are set. Its wire
    /// API then has to find the credentials.
    #[must_use]
    pub fn or_variables(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names = names.into_iter().map(Into::into).collect();
        self.with_alternative(Alternative::Variables(names))
    }

    fn with_alternative(mut self, alternative: Alternative) -> Self {
        self.definition.alternatives.push(alternative);
        self
    }

    /// Sends the key only as a bearer token in this header, and keeps it from the wire API.
    #[must_use]
    pub fn key_header(mut self, name: impl Into<String>) -> Self {
        self.definition.key_header = Some(name.into());
        self
    }

    /// Also sends the key as `Authorization: Bearer`, whatever the wire API does with it.
    #[must_use]
    pub fn auth_header(mut self) -> Self {
        self.definition.auth_header = true;
        self
    }

    /// Adds a header to requests. The value is written like a key.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.definition.headers.insert(name.into(), value.into());
        self
    }

    /// Sets one of the `compat` options of `models.json` for all of the provider's models.
    #[must_use]
    pub fn compat(mut self, option: impl Into<String>, value: impl Into<Value>) -> Self {
        self.definition.compat.insert(option.into(), value.into());
        self
    }

    /// Makes this provider's `compat` options the defaults of any other whose base URL has this
    /// host. In it, `*` stands for any text.
    #[must_use]
    pub fn compat_host(mut self, host: impl Into<String>) -> Self {
        self.definition.compat_host = Some(host.into());
        self
    }

    /// Adds a model, or replaces the one with its id. The first model is the provider's default.
    #[must_use]
    pub fn model(mut self, model: Model) -> Self {
        self.definition.models.push(model);
        self
    }

    /// Adds models from a function that is called only if the provider is used or listed.
    #[must_use]
    pub fn catalogue(mut self, models: impl Fn() -> Vec<Model> + Send + Sync + 'static) -> Self {
        self.definition.lazy_models.push(Arc::new(models));
        self
    }

    /// Adds a model that `router` replaces with a real one for each request. The user selects it
    /// like any other. Replies name the real model and have its prices, and compaction goes by its
    /// window.
    ///
    /// ```
    /// use pi::prelude::*;
    /// use pi::provider::{Route, Routing};
    ///
    /// async fn by_length(routing: Routing) -> Result<Route> {
    ///     routing.to(if routing.messages.len() < 10 { "haiku" } else { "sonnet:high" })
    /// }
    ///
    /// Provider::new("router").virtual_model(Model::new("auto"), by_length);
    /// ```
    #[must_use]
    pub fn virtual_model<F: Future<Output = Result<Route>> + Send + 'static>(
        mut self,
        model: Model,
        router: impl Fn(Routing) -> F + Send + Sync + 'static,
    ) -> Self {
        let router: Router = Arc::new(move |routing| Box::pin(router(routing)));
        self.functions.routers.push((model.id.clone(), router));
        self.model(model.api(VIRTUAL_API))
    }

    /// Serves the provider's models with a function of its own, in place of a wire API. It fills
    /// the [`Reply`], or [passes the request on](Request::forward).
    ///
    /// ```
    /// use pi::message::StopReason;
    /// use pi::prelude::*;
    /// use pi::provider::{Reply, Request};
    ///
    /// async fn echo(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    ///     let last = request.messages.last().context("there is no message")?;
    ///     reply.text(&last.text()).await;
    ///     Ok(StopReason::Stop)
    /// }
    ///
    /// Provider::new("echo").model(Model::new("echo")).stream(echo);
    /// ```
    #[must_use]
    pub fn stream(self, stream: impl for<'a> StreamFn<'a>) -> Self {
        self.with_stream(boxed(stream))
    }

    /// Like [`stream`](Self::stream), for a closure:
    /// `|request, reply| Box::pin(async move { .. })`.
    #[must_use]
    pub fn stream_with<F>(self, stream: F) -> Self
    where
        F: for<'a> Fn(&'a Request, &'a mut Reply) -> BoxFuture<'a, Result<StopReason>>
            + Send
            + Sync
            + 'static,
    {
        self.with_stream(Arc::new(stream))
    }

    fn with_stream(mut self, stream: Stream) -> Self {
        self.definition.has_own_stream = true;
        self.functions.stream = Some(stream);
        self
    }

    /// Lets the user log in to the provider with `/login`.
    #[must_use]
    pub fn oauth(mut self, oauth: impl OAuth) -> Self {
        let oauth = Arc::new(oauth);
        self.definition.renewal = Some(oauth.clone());
        self.functions.oauth = Some(oauth);
        self
    }

    /// Like [`oauth`](Self::oauth), for a provider whose usual way in is a key.
    #[must_use]
    pub fn or_oauth(mut self, oauth: impl OAuth) -> Self {
        self.definition.prefers_key = true;
        self.oauth(oauth)
    }

    /// Gets the models from a function of the base URL and the key. It is called only when the user
    /// picks the provider.
    #[must_use]
    pub fn discover<F: Future<Output = Result<Vec<Model>>> + Send + 'static>(
        mut self,
        list: fn(String, Option<String>, Context) -> F,
    ) -> Self {
        let discover: Discover =
            Arc::new(move |url, key, context| Box::pin(list(url, key, context)));
        self.functions.discover = Some(discover);
        self
    }

    /// The name that the user sees.
    pub fn display_name(&self) -> &str {
        self.definition.name.as_deref().unwrap_or(self.id())
    }

    /// Whether it has an OAuth login.
    pub fn has_login(&self) -> bool {
        self.functions.oauth.is_some()
    }

    /// Whether it is given a key unless the user asks for its login.
    pub fn prefers_key(&self) -> bool {
        self.definition.prefers_key || !self.has_login()
    }

    /// Whether its models have to be [discovered](crate::model::Models::discover).
    pub fn discovers(&self) -> bool {
        self.functions.discover.is_some()
    }

    /// Keeps the provider from being picked when the user names no model.
    #[must_use]
    pub fn by_name_only(mut self) -> Self {
        self.definition.by_name_only = true;
        self
    }
}
