//! A running call, with its progress, its questions and its cancellation.
//!
//! In the older revisions a question is a request to the client. In the stateless one it ends the
//! client's request, and the call waits here until that is sent again with the answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pi::agent::AgentEvent;
use pi::message::ToolUse;
use pi::ui::{Answer, Dialog, Frontend, Update};
use pi::{Agent, BoxFuture, CancellationToken, ToolOutput};
use rmcp::model::{
    ElicitRequest, InputRequest, InputRequiredResult, InputResponses, ProgressNotificationParam,
    ServerRequest,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use crate::frontends::form;

/// A call is aborted if its client has not come back with an answer by then.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3600);
/// The key of the one question in a round.
const QUESTION: &str = "question";

#[derive(Default)]
pub struct Calls {
    /// The latest progress of each running call, by its id.
    progress: Mutex<HashMap<String, watch::Sender<String>>>,
    /// By the state that the client was given.
    waiting: Mutex<HashMap<String, (Call, oneshot::Sender<Value>)>>,
}

/// Dropping it aborts the call.
pub struct Call {
    task: JoinHandle<pi::Result<ToolOutput>>,
    cancel: CancellationToken,
    progress: watch::Receiver<String>,
    questions: mpsc::UnboundedReceiver<(ElicitRequest, oneshot::Sender<Value>)>,
}

impl Drop for Call {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

pub enum Outcome {
    Done(ToolOutput),
    NeedsInput(InputRequiredResult),
}

/// Nobody can guess it.
pub fn random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Calls {
    pub fn follow(&self, event: &AgentEvent) {
        if let AgentEvent::ToolExecutionUpdate {
            call,
            partial_result,
            ..
        } = event
            && let Some(progress) = self.progress.lock().get(call.tool_call_id)
        {
            progress.send_replace(
                partial_result
                    .to_text()
                    .lines()
                    .last()
                    .unwrap_or_default()
                    .into(),
            );
        }
    }

    pub fn start(
        self: &Arc<Self>,
        used: ToolUse,
        agent: &Agent,
        context: &RequestContext<RoleServer>,
    ) -> Call {
        let elicitation = context
            .client_capabilities()
            .and_then(|capabilities| capabilities.elicitation);
        let (sender, questions) = mpsc::unbounded_channel();
        let caller = Arc::new(Caller {
            has_forms: elicitation.is_some_and(|elicitation| elicitation.supports_form()),
            questions: sender,
        });
        let (sender, progress) = watch::channel(String::new());
        self.progress.lock().insert(used.id.clone(), sender);

        let cancel = CancellationToken::new();
        let calls = self.clone();
        let agent = agent.clone();
        let own_cancel = cancel.clone();
        let task = tokio::spawn(async move {
            let id = used.id.clone();
            let output = agent.serve_call(used, caller, own_cancel).await;
            calls.progress.lock().remove(&id);
            output
        });
        Call {
            task,
            cancel,
            progress,
            questions,
        }
    }

    pub fn resume(&self, state: &str, mut responses: InputResponses) -> Result<Call, ErrorData> {
        let Some((call, reply)) = self.waiting.lock().remove(state) else {
            return Err(ErrorData::invalid_params(
                "no call waits with that `requestState`",
                None,
            ));
        };
        // The question may have timed out, and the call gone on.
        let _ = reply.send(responses.remove(QUESTION).unwrap_or_default());
        Ok(call)
    }

    /// Follows `call` until it ends, or has a question that must end the client's request.
    pub async fn drive(
        self: &Arc<Self>,
        mut call: Call,
        context: &RequestContext<RoleServer>,
    ) -> Outcome {
        let is_stateless = context
            .protocol_version()
            .is_some_and(|version| !version.has_initialize());
        let mut step = 0.0;
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Outcome::Done(ToolOutput::error("The call was cancelled.")),
                Ok(()) = call.progress.changed() => {
                    step += 1.0;
                    let message = call.progress.borrow().clone();
                    report_progress(step, message, context).await;
                }
                finished = &mut call.task => {
                    let output = finished.map_err(Into::into).flatten();
                    return Outcome::Done(output.unwrap_or_else(|error| ToolOutput::error(format!("{error:#}"))));
                }
                Some((question, reply)) = call.questions.recv() => {
                    if is_stateless {
                        return Outcome::NeedsInput(self.put_aside(call, question, reply));
                    }
                    context.ct.run_until_cancelled(elicit(question, reply, context)).await;
                }
            }
        }
    }

    fn put_aside(
        self: &Arc<Self>,
        call: Call,
        question: ElicitRequest,
        reply: oneshot::Sender<Value>,
    ) -> InputRequiredResult {
        let state = random_id();
        self.waiting.lock().insert(state.clone(), (call, reply));
        let calls = self.clone();
        let expired = state.clone();
        tokio::spawn(async move {
            tokio::time::sleep(ANSWER_TIMEOUT).await;
            calls.waiting.lock().remove(&expired);
        });
        InputRequiredResult::new(
            Some([(QUESTION.into(), InputRequest::Elicitation(question))].into()),
            Some(state),
        )
    }
}

async fn report_progress(step: f64, message: String, context: &RequestContext<RoleServer>) {
    if let Some(token) = context.meta.get_progress_token() {
        let mut progress = ProgressNotificationParam::new(token, step);
        progress.message = Some(message);
        // A client that has gone cancels the call.
        let _ = context.peer.notify_progress(progress).await;
    }
}

/// A failure leaves the dialog without an answer.
async fn elicit(
    question: ElicitRequest,
    mut reply: oneshot::Sender<Value>,
    context: &RequestContext<RoleServer>,
) {
    let response = tokio::select! {
        response = context.peer.send_request(ServerRequest::ElicitRequest(question)) => response,
        () = reply.closed() => return,
    };
    if let Ok(response) = response {
        let _ = reply.send(json!(response));
    }
}

/// The client of one call.
struct Caller {
    has_forms: bool,
    questions: mpsc::UnboundedSender<(ElicitRequest, oneshot::Sender<Value>)>,
}

impl Frontend for Caller {
    fn has_ui(&self) -> bool {
        self.has_forms
    }

    fn ask(&self, dialog: Dialog, _: Option<Duration>) -> BoxFuture<'_, Option<Answer>> {
        Box::pin(async move {
            let params = serde_json::from_value(form::request(&dialog)?).ok()?;
            let (reply, response) = oneshot::channel();
            self.questions
                .send((ElicitRequest::new(params), reply))
                .ok()?;
            form::answer(&response.await.ok()?)
        })
    }

    // Notices go to the program's own front end.
    fn show(&self, _: Update) {}
}
