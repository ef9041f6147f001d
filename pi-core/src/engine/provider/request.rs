//! What a stream function is asked for.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Room, Stream};
use crate::data::message::{Message, StopReason, ToolDeclaration};
use crate::data::model::{Model, ThinkingLevel};
use crate::engine::events::{
    AfterProviderResponse, BeforeProviderHeaders, BeforeProviderRequest, ProviderStreamEvent,
};
use crate::engine::sanitize::Sanitizer;
use crate::engine::{Context, Conversation, HOST, Tool};
use crate::models::{Reply, transcript};

impl From<&Tool> for ToolDeclaration {
    fn from(tool: &Tool) -> Self {
        Self {
            name: tool.name.clone(),
            description: tool.description().into(),
            parameters: tool.schema().clone(),
        }
    }
}

/// One request to a model.
///
/// A stream function that speaks HTTP passes its headers, body, response and events through the
/// methods here, which run the provider hooks of extensions.
#[non_exhaustive]
pub struct Request {
    /// The session that asks. A provider's own stream function can [extract](Context::extract) its
    /// extension's settings and state from it.
    pub context: Context,
    /// The model to ask.
    pub model: Arc<Model>,
    /// The system prompt, which may be empty.
    pub system_prompt: String,
    /// User, assistant and tool-result messages only, made fit for this model: each call is
    /// followed by exactly one result, ids are legal and unique, and other models' reasoning and
    /// images that it cannot read are gone.
    pub messages: Vec<Arc<Message>>,
    /// The tools that the model may call.
    pub tools: Vec<ToolDeclaration>,
    /// A level that the model offers.
    pub thinking: ThinkingLevel,
    /// How many tokens the reply may have.
    pub max_tokens: u64,
    /// The provider's key, resolved.
    pub api_key: Option<String>,
    /// The provider's and the model's headers, resolved, by lower-case name.
    pub headers: BTreeMap<String, String>,
    /// Set if later requests with this key will start like this one. For the conversation, it is
    /// the session's id.
    pub cache_key: Option<String>,
    /// The messages before they were made fit for `model`. Another model can use more of them.
    source: Vec<Arc<Message>>,
    /// `messages` as they were at first, which shows whether a stream function has changed them.
    fitted: Vec<Arc<Message>>,
    room: Room,
    /// How often it has been passed on.
    hops: u8,
}

/// A request that is passed on more often than this is going round in a circle.
const MAX_HOPS: u8 = 8;

/// A request before it is masked and made fit for a model. The fields are those of `Request`.
pub struct Draft {
    pub system_prompt: String,
    pub messages: Vec<Arc<Message>>,
    pub tools: Vec<ToolDeclaration>,
    pub thinking: ThinkingLevel,
    pub room: Room,
    pub cache_key: Option<String>,
}

impl Request {
    pub(crate) async fn new(
        conversation: &Arc<Conversation>,
        mut model: Arc<Model>,
        draft: Draft,
    ) -> Result<Self> {
        let services = &conversation.services;
        if services.config.core.images.block_images && model.reads_images() {
            Arc::make_mut(&mut model)
                .input
                .retain(|kind| kind != "image");
        }
        let access = services.models.access(&model, &services.secrets).await?;
        if access.base_url != model.base_url {
            Arc::make_mut(&mut model).base_url = access.base_url;
        }

        let sanitizer = Sanitizer::new(services);
        let is_turn = draft.cache_key == Some(conversation.session.id());
        let sanitized = if is_turn {
            sanitizer
                .request(&draft.messages, &conversation.sanitized)
                .await
        } else {
            services.secrets.read_project_files();
            sanitizer
                .request(&draft.messages, &Default::default())
                .await
        };
        let messages = transcript::for_model(&sanitized, &model);

        Ok(Self {
            context: conversation.context(
                services
                    .models
                    .stream_owner(&model.provider)
                    .unwrap_or(&HOST),
            ),
            system_prompt: services.secrets.mask(&draft.system_prompt).into(),
            source: draft.messages,
            fitted: messages.clone(),
            messages,
            tools: draft.tools,
            thinking: draft.thinking,
            max_tokens: draft.room.max_tokens(&model),
            room: draft.room,
            api_key: access.api_key,
            headers: access.headers,
            cache_key: draft.cache_key,
            hops: 0,
            model,
        })
    }

    /// Has `model` answer in this one's place. Its reply streams as any other does, names that
    /// model, and has its usage and prices.
    ///
    /// ```
    /// # use pi::{message::StopReason, provider::{Reply, Request}};
    /// async fn pass_on(request: &Request, reply: &mut Reply) -> pi::Result<StopReason> {
    ///     let model = request.context.models().choose(None, "anthropic/sonnet")?.model;
    ///     request.forward(model, reply).await
    /// }
    /// ```
    pub async fn forward(&self, model: Arc<Model>, reply: &mut Reply) -> Result<StopReason> {
        self.for_model(model).await?.send(reply).await
    }

    /// This request for `model`, with that provider's key and headers and within that model's
    /// limits. It can be changed before it is [sent](Self::send).
    pub async fn for_model(&self, model: Arc<Model>) -> Result<Self> {
        ensure!(
            self.hops < MAX_HOPS,
            "the request has been passed on {MAX_HOPS} times, last to {}",
            model.full_id()
        );
        let mut pairs = self.messages.iter().zip(&self.fitted);
        let is_unchanged = self.messages.len() == self.fitted.len()
            && pairs.all(|(now, before)| Arc::ptr_eq(now, before));
        let messages = if is_unchanged {
            &self.source
        } else {
            &self.messages
        };
        let mut room = self.room;
        // A limit that a stream function has set holds for the next model too.
        if self.max_tokens != room.max_tokens(&self.model) {
            room.reply_limit = Some(self.max_tokens);
        }
        let draft = Draft {
            system_prompt: self.system_prompt.clone(),
            messages: messages.clone(),
            tools: self.tools.clone(),
            thinking: model.clamp_thinking(self.thinking),
            room,
            cache_key: self.cache_key.clone(),
        };
        let request = Self::new(self.context.live()?, model, draft).await?;
        Ok(Self {
            hops: self.hops + 1,
            ..request
        })
    }

    /// Sends a request from [`for_model`](Self::for_model) to its model's provider.
    pub async fn send(&self, reply: &mut Reply) -> Result<StopReason> {
        ensure!(
            self.hops > 0,
            "a stream function cannot send a request to itself: use `forward` or `send_over_wire`"
        );
        self.send_with(self.context.models().stream_for(&self.model)?, reply)
            .await
    }

    /// Sends the request over the wire API that its model names, and not through its provider's
    /// stream function. That function can so add a key or headers, and leave the rest to a built-in
    /// API.
    ///
    /// ```
    /// # use pi::{message::StopReason, provider::{Reply, Request}};
    /// # async fn fresh_token() -> pi::Result<String> { Ok(String::new()) }
    /// async fn with_token(request: &Request, reply: &mut Reply) -> pi::Result<StopReason> {
    ///     let mut signed = request.for_model(request.model.clone()).await?;
    ///     signed.api_key = Some(fresh_token().await?);
    ///     signed.send_over_wire(reply).await
    /// }
    /// ```
    pub async fn send_over_wire(&self, reply: &mut Reply) -> Result<StopReason> {
        self.send_with(self.context.models().wire_api_for(&self.model)?, reply)
            .await
    }

    async fn send_with(&self, stream: Stream, reply: &mut Reply) -> Result<StopReason> {
        if let Some(key) = &self.api_key {
            // The stream function may have set it, and servers quote a key that they refuse.
            self.context
                .secrets()
                .add(&format!("{}-key", self.model.provider), key);
        }
        reply.set_model(self.model.clone(), self.thinking);
        stream(self, reply).await
    }

    /// The trimmed value of an environment variable, unless it is blank. The provider's `env` in
    /// `auth.json` comes first.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.context.models().variable(&self.model.provider, name)
    }

    /// The headers to send: the wire API's own, then the configured ones, then
    /// `before_provider_headers`.
    pub async fn final_headers(
        &self,
        mut headers: BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>> {
        headers.extend(self.headers.clone());
        let mut event = BeforeProviderHeaders { headers };
        self.context.dispatch().run(&mut event).await?;
        Ok(event.headers)
    }

    /// The JSON body to send, after `before_provider_request`.
    pub async fn final_body(&self, body: Vec<u8>) -> Result<Vec<u8>> {
        let dispatch = self.context.dispatch();
        if !dispatch.has_handlers::<BeforeProviderRequest>() {
            return Ok(body);
        }
        let mut event = BeforeProviderRequest {
            payload: serde_json::from_slice(&body)?,
        };
        dispatch.run(&mut event).await?;
        Ok(serde_json::to_vec(&event.payload)?)
    }

    /// Emits `after_provider_response`.
    pub async fn report_response(
        &self,
        status: u16,
        headers: impl FnOnce() -> BTreeMap<String, String>,
    ) {
        self.context
            .dispatch()
            .emit(|| AfterProviderResponse {
                status,
                headers: headers(),
            })
            .await;
    }

    /// Emits `provider_stream_event` for the JSON text of one event.
    pub async fn report_event(&self, json: &str) {
        let data = || serde_json::from_str(json).unwrap_or_else(|_| json.into());
        self.context
            .dispatch()
            .emit(|| ProviderStreamEvent {
                model: self.model.clone(),
                data: data(),
            })
            .await;
    }
}
