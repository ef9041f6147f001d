//! What a stream function is asked for.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use crate::data::message::{Message, ToolDeclaration};
use crate::data::model::{Model, ThinkingLevel};
use crate::engine::events::{
    AfterProviderResponse, BeforeProviderHeaders, BeforeProviderRequest, ProviderStreamEvent,
};
use crate::engine::{Context, Tool};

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
    /// The session that asks.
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
}

impl Request {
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
