//! What a server can ask of us and tell us.

use std::sync::Arc;

use pi::prelude::*;
use pi::tokio::sync::{Notify, broadcast, watch};
use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability,
    Implementation, ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};

use super::elicitation;

/// Older progress is dropped when a call has not got round to reading it.
const MAX_UNREAD_PROGRESS: usize = 16;

#[derive(Clone)]
pub struct Listener {
    pub name: String,
    pub ctx: Context,
    /// Notified when the server's tools or prompts may have changed.
    pub changed: Arc<Notify>,
    pub progress: broadcast::Sender<ProgressNotificationParam>,
    /// How many of the server's questions the user is looking at.
    pub questions: watch::Sender<usize>,
}

impl Listener {
    pub fn new(name: &str, ctx: &Context) -> Self {
        Self {
            name: name.into(),
            ctx: ctx.clone(),
            changed: Arc::default(),
            progress: broadcast::Sender::new(MAX_UNREAD_PROGRESS),
            questions: watch::Sender::default(),
        }
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        if self.ctx.has_ui() {
            capabilities.elicitation = Some(ElicitationCapability::default());
        }
        let mut info = ClientConfig::new(
            capabilities,
            Implementation::new(super::CLIENT_NAME, env!("CARGO_PKG_VERSION")),
        );
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let request = json!(request);
        self.questions.send_modify(|count| *count += 1);
        let answer = context
            .ct
            .run_until_cancelled(elicitation::ask(&self.name, &request, &self.ctx))
            .await;
        self.questions.send_modify(|count| *count -= 1);
        Ok(answer.unwrap_or_else(elicitation::cancelled))
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        // This fails if no call is under way.
        let _ = self.progress.send(progress);
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }
}
