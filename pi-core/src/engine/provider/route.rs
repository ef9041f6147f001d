//! Virtual models, which pick a real one for each request.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use crate::data::message::Message;
use crate::data::model::{Model, ThinkingLevel};
use crate::engine::scope::Scope;
use crate::engine::{AgentError, Context, Conversation};
use crate::plain::{BoxFuture, catch_panic_async};

/// The `api` of a virtual model, which no wire API has.
pub const VIRTUAL_API: &str = "virtual";

/// A router may ask its own model aside, if it then routes that question without asking again.
const MAX_NESTED_ROUTERS: u8 = 2;

pub type Router = Arc<dyn Fn(Routing) -> BoxFuture<'static, Result<Route>> + Send + Sync>;

/// Where one request goes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Route {
    /// A model that is not virtual.
    pub model: Arc<Model>,
    /// The thinking level. It is brought within what the model offers.
    pub thinking: ThinkingLevel,
}

impl Route {
    /// A route to `model` at this level.
    pub fn new(model: Arc<Model>, thinking: ThinkingLevel) -> Self {
        Self { model, thinking }
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.model.api == VIRTUAL_API
    }
}

/// Why a request is made.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum RouteReason {
    /// The user has written something.
    Prompt,
    /// The run goes on, as after tools' results. Staying on the same model keeps its prompt cache.
    Continuation,
    /// The last request has failed with this message, and is sent again.
    Retry(String),
    /// It is outside the conversation: a summary, or [`Context::ask`].
    Aside,
}

/// What the router of a [virtual model](super::Provider::virtual_model) decides on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Routing {
    /// The router's own context, from which it can [extract](Context::extract) its settings and
    /// stored data.
    pub context: Context,
    /// Why the request is made.
    pub reason: RouteReason,
    /// The thinking level that the user has selected.
    pub thinking: ThinkingLevel,
    /// The messages of the request.
    pub messages: Vec<Arc<Message>>,
    /// Where the conversation's last request went.
    pub previous: Option<Route>,
}

impl Routing {
    /// The route to the model that `[provider/]model[:thinking]` selects. Without a level, it has
    /// the user's.
    pub fn to(&self, pattern: &str) -> Result<Route> {
        let choice = self.context.models().choose(None, pattern)?;
        Ok(Route::new(
            choice.model,
            choice.thinking.unwrap_or(self.thinking),
        ))
    }
}

/// Asks the router of the `wanted` model where a request goes. `None` if that model is not virtual.
pub async fn route(
    conversation: &Arc<Conversation>,
    wanted: &Route,
    reason: RouteReason,
    messages: &[Arc<Message>],
) -> Result<Option<Route>> {
    let models = &conversation.services.models;
    let Some(router) = models.router_for(&wanted.model) else {
        return Ok(None);
    };
    let mut scope = Scope::current();
    ensure!(
        scope.routers < MAX_NESTED_ROUTERS,
        "it asks a virtual model without end: name a real one in its `Question`"
    );
    scope.routers += 1;
    let routing = Routing {
        context: conversation.context(router.extension),
        reason,
        thinking: wanted.thinking,
        messages: messages.to_vec(),
        previous: previous_route(conversation),
    };

    let deciding = scope.run(catch_panic_async(async { (router.item)(routing).await }));
    let decided = conversation
        .activity
        .cancellation()
        .run_until_cancelled(deciding)
        .await;
    let failure = || format!("the router of {} failed", wanted.model.full_id());
    let Route { model, thinking } = decided.ok_or(AgentError::Aborted)?.with_context(failure)?;
    ensure!(
        model.api != VIRTUAL_API,
        "{}: {} is a virtual model too",
        failure(),
        model.full_id()
    );
    let thinking = model.clamp_thinking(thinking);
    Ok(Some(Route { model, thinking }))
}

/// In a session that has just been opened, only its last reply tells.
fn previous_route(conversation: &Conversation) -> Option<Route> {
    if let Some(route) = &conversation.selection.lock().route {
        return Some(route.clone());
    }
    let messages = conversation.session.messages();
    let reply = messages
        .iter()
        .rev()
        .find_map(|message| message.as_assistant())?;
    let model = conversation
        .services
        .models
        .find(&reply.provider, &reply.model)?;
    Some(Route::new(model, reply.thinking_level.unwrap_or_default()))
}
