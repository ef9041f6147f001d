//! A reply as it streams in.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::Delta;
use crate::data::message::{AssistantMessage, Block, StopReason, ToolUse, Usage};
use crate::data::model::{Model, ThinkingLevel};
use crate::plain::{BoxFuture, json};

const CUT_BY_TOKEN_LIMIT: &str =
    "The token limit cut the reply, so this call did not run. Send less at once.";

/// Who is told of each piece of a reply.
pub trait Sink: Send + Sync {
    /// Hears of one piece. It returns a future only if the stream has to wait for something, so
    /// that the usual piece costs no allocation.
    fn piece(&self, message: &Arc<AssistantMessage>, delta: Delta<'_>)
    -> Option<BoxFuture<'_, ()>>;

    /// A future to wait for before more is read from the provider, if the reader is behind.
    fn backlog(&self) -> Option<BoxFuture<'_, ()>>;
}

/// One block of a [`Reply`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BlockId(usize);

/// Where a stream function puts what arrives. Blocks may overlap, and those left open are closed at
/// the end.
pub struct Reply {
    message: Arc<AssistantMessage>,
    progress: Vec<Progress>,
    model: Arc<Model>,
    /// A side question has none.
    sink: Option<Box<dyn Sink>>,
    rewrite_call: Option<RewriteCall>,
}

type RewriteCall = Box<dyn Fn(&mut ToolUse) + Send + Sync>;

#[derive(Default)]
struct Progress {
    is_closed: bool,
    arguments: String,
}

impl Reply {
    pub(crate) fn new(
        message: AssistantMessage,
        model: Arc<Model>,
        sink: Option<Box<dyn Sink>>,
    ) -> Self {
        Self {
            message: Arc::new(message),
            progress: Vec::new(),
            model,
            sink,
            rewrite_call: None,
        }
    }

    /// Makes this the reply of another model than the one that was asked first.
    pub(crate) fn set_model(&mut self, model: Arc<Model>, thinking: ThinkingLevel) {
        let message = Arc::make_mut(&mut self.message);
        message.api.clone_from(&model.api);
        message.provider.clone_from(&model.provider);
        message.model.clone_from(&model.id);
        message.thinking_level = Some(thinking);
        self.model = model;
    }

    /// Adds to the last block if that is open text, and otherwise begins a new one.
    pub async fn text(&mut self, text: &str) {
        let is_text = |block: &Block| matches!(block, Block::Text { .. });
        self.continue_or_begin(text, is_text, empty_text).await;
    }

    /// Adds to the last block if that is open thinking, and otherwise begins a new one. Empty text
    /// does neither.
    pub async fn thinking(&mut self, text: &str) -> Option<BlockId> {
        let is_thinking = |block: &Block| matches!(block, Block::Thinking { .. });
        self.continue_or_begin(text, is_thinking, || thinking(false))
            .await
    }

    /// Adds a whole tool call.
    pub async fn tool_call(&mut self, id: &str, name: &str, arguments: &str) {
        let block = self.begin_tool_call(id, name).await;
        self.append(block, arguments).await;
    }

    /// Begins a text block.
    pub async fn begin_text(&mut self) -> BlockId {
        self.begin(empty_text()).await
    }

    /// Begins a thinking block. A redacted one has only a signature.
    pub async fn begin_thinking(&mut self, redacted: bool) -> BlockId {
        self.begin(thinking(redacted)).await
    }

    /// Begins a tool call. An id that is missing or repeats another is replaced when the call is
    /// closed.
    pub async fn begin_tool_call(&mut self, id: &str, name: &str) -> BlockId {
        let call = ToolUse::new(id, name, serde_json::json!({}));
        self.begin(Block::ToolCall(call)).await
    }

    /// Adds text, thinking, or JSON text of a call's arguments.
    pub async fn append(&mut self, BlockId(content_index): BlockId, text: &str) {
        if text.is_empty() {
            return;
        }
        let message = Arc::make_mut(&mut self.message);
        let Some(block) = message.content.get_mut(content_index) else {
            return;
        };
        let delta = Cow::Borrowed(text);
        let delta = match block {
            Block::Text { text: so_far, .. } => {
                so_far.push_str(text);
                Delta::TextDelta {
                    content_index,
                    delta,
                }
            }
            Block::Thinking { thinking, .. } => {
                thinking.push_str(text);
                Delta::ThinkingDelta {
                    content_index,
                    delta,
                }
            }
            Block::ToolCall(_) => {
                self.progress[content_index].arguments.push_str(text);
                Delta::ToolcallDelta {
                    content_index,
                    delta,
                }
            }
        };
        self.publish(delta).await;
        if let Some(sink) = &self.sink
            && let Some(catching_up) = sink.backlog()
        {
            catching_up.await;
        }
    }

    /// The text, thinking or argument text that a block has so far.
    pub fn received(&self, BlockId(index): BlockId) -> &str {
        match self.message.content.get(index) {
            Some(Block::Text { text, .. } | Block::Thinking { thinking: text, .. }) => text,
            Some(Block::ToolCall(_)) => &self.progress[index].arguments,
            None => "",
        }
    }

    /// The opaque data that the provider needs to get back with a block.
    pub fn signature_mut(&mut self, BlockId(index): BlockId) -> Option<&mut String> {
        let signature = match Arc::make_mut(&mut self.message).content.get_mut(index)? {
            Block::Text { text_signature, .. } => text_signature,
            Block::Thinking {
                thinking_signature, ..
            } => thinking_signature,
            Block::ToolCall(call) => &mut call.thought_signature,
        };
        Some(signature.get_or_insert_default())
    }

    /// A call, for filling in an id or a name that came late.
    pub fn tool_call_mut(&mut self, BlockId(index): BlockId) -> Option<&mut ToolUse> {
        match Arc::make_mut(&mut self.message).content.get_mut(index)? {
            Block::ToolCall(call) => Some(call),
            _ => None,
        }
    }

    /// Has `rewrite` change each call once its arguments are parsed, as to undo a renaming in the
    /// request. The streamed pieces stay as they came.
    pub fn rewrite_calls(&mut self, rewrite: impl Fn(&mut ToolUse) + Send + Sync + 'static) {
        self.rewrite_call = Some(Box::new(rewrite));
    }

    /// Whether anything has arrived.
    pub fn has_begun(&self) -> bool {
        !self.progress.is_empty()
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.message.tool_uses().next().is_some()
    }

    /// Says that a text or thinking block is complete. Calls are closed at the end, when it is
    /// known that they are whole.
    pub async fn end(&mut self, BlockId(index): BlockId) {
        if let Some(Block::Text { .. } | Block::Thinking { .. }) = self.message.content.get(index) {
            self.close(index).await;
        }
    }

    /// Sets the token counts so far, and prices them.
    pub fn set_usage(&mut self, usage: Usage) {
        Arc::make_mut(&mut self.message).usage = Usage {
            cost: self.model.cost.of(&usage),
            ..usage
        };
    }

    /// Replaces the total that [`set_usage`](Self::set_usage) worked out with what the provider
    /// says that it billed, in US dollars.
    pub fn set_billed_cost(&mut self, dollars: f64) {
        if dollars.is_finite() && dollars >= 0.0 {
            Arc::make_mut(&mut self.message).usage.cost.total = dollars;
        }
    }

    /// Sets the provider's id for the reply, if it has none yet.
    pub fn set_response_id(&mut self, id: &str) {
        if self.message.response_id.is_none() && !id.is_empty() {
            Arc::make_mut(&mut self.message).response_id = Some(id.into());
        }
    }

    /// Whether the reply has neither text nor a call. Thinking alone answers nothing.
    pub(crate) fn is_empty(&self) -> bool {
        self.message.content.iter().all(|block| match block {
            Block::Text { text, .. } => text.trim().is_empty(),
            Block::Thinking { .. } => true,
            Block::ToolCall(_) => false,
        })
    }

    async fn continue_or_begin(
        &mut self,
        text: &str,
        is_kind: fn(&Block) -> bool,
        new: fn() -> Block,
    ) -> Option<BlockId> {
        if text.is_empty() {
            return None;
        }
        let block = match self.last_open_block() {
            Some(open) if is_kind(&self.message.content[open]) => BlockId(open),
            Some(other) => {
                self.end(BlockId(other)).await;
                self.begin(new()).await
            }
            None => self.begin(new()).await,
        };
        self.append(block, text).await;
        Some(block)
    }

    /// The index of the last block, unless that is closed.
    fn last_open_block(&self) -> Option<usize> {
        if self.progress.last()?.is_closed {
            return None;
        }
        Some(self.progress.len() - 1)
    }

    async fn begin(&mut self, block: Block) -> BlockId {
        let content_index = self.progress.len();
        let delta = match &block {
            Block::Text { .. } => Delta::TextStart { content_index },
            Block::Thinking { .. } => Delta::ThinkingStart { content_index },
            Block::ToolCall(call) => Delta::ToolcallStart {
                content_index,
                id: call.id.clone(),
                tool_name: call.name.clone(),
            },
        };
        Arc::make_mut(&mut self.message).content.push(block);
        self.progress.push(Progress::default());
        self.publish(delta).await;
        BlockId(content_index)
    }

    async fn close(&mut self, content_index: usize) {
        if self.progress[content_index].is_closed {
            return;
        }
        self.progress[content_index].is_closed = true;
        let delta = match &self.message.content[content_index] {
            Block::Text { text, .. } => Delta::TextEnd {
                content_index,
                content: text.into(),
            },
            Block::Thinking { thinking, .. } => Delta::ThinkingEnd {
                content_index,
                content: thinking.into(),
            },
            call @ Block::ToolCall(_) => Delta::ToolcallEnd {
                content_index,
                tool_call: Cow::Borrowed(call),
            },
        };
        self.publish(delta).await;
    }

    async fn publish(&self, delta: Delta<'_>) {
        if let Some(sink) = &self.sink
            && let Some(handling) = sink.piece(&self.message, delta)
        {
            handling.await;
        }
    }

    /// Completes the message. The calls of a reply that failed are dropped, and those of one that
    /// was cut never run.
    pub(crate) async fn finish(
        mut self,
        reason: StopReason,
        error_message: Option<String>,
    ) -> AssistantMessage {
        let failed = matches!(reason, StopReason::Error | StopReason::Aborted);
        let mut ids = HashSet::new();
        let rewrite_call = self.rewrite_call.take();
        for index in 0..self.progress.len() {
            let arguments = std::mem::take(&mut self.progress[index].arguments);
            if let Some(call) = self.tool_call_mut(BlockId(index)) {
                if failed {
                    continue;
                }
                if call.id.is_empty() || !ids.insert(call.id.clone()) {
                    call.id = format!("call_{:016x}", fastrand::u64(..));
                }
                match read_arguments(&arguments) {
                    Ok(arguments) => call.arguments = arguments,
                    Err(defect) => call.defect = Some(defect),
                }
                if let Some(rewrite) = &rewrite_call {
                    rewrite(call);
                }
                if reason == StopReason::Length {
                    call.defect = Some(CUT_BY_TOKEN_LIMIT.into());
                }
            }
            self.close(index).await;
        }
        let mut message = Arc::unwrap_or_clone(self.message);
        if failed {
            message
                .content
                .retain(|block| !matches!(block, Block::ToolCall(_)));
        }
        let has_calls = message.tool_uses().next().is_some();
        let stop_reason = match reason {
            StopReason::Length | StopReason::Error | StopReason::Aborted => reason,
            _ if has_calls => StopReason::ToolUse,
            _ => StopReason::Stop,
        };
        AssistantMessage {
            stop_reason,
            error_message,
            ..message
        }
    }
}

fn empty_text() -> Block {
    Block::from(String::new())
}

fn thinking(redacted: bool) -> Block {
    Block::Thinking {
        thinking: String::new(),
        thinking_signature: None,
        redacted,
    }
}

fn read_arguments(text: &str) -> Result<Value, String> {
    let parse = |text: &str| {
        if text.trim().is_empty() {
            Ok(Value::Null)
        } else {
            json::parse_from_model(text)
        }
    };
    // Some models encode the arguments twice, as a JSON string that holds JSON.
    let parsed = match parse(text) {
        Ok(Value::String(inner)) => parse(&inner),
        other => other,
    };
    match parsed {
        Ok(Value::Null) => Ok(serde_json::json!({})),
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("The call did not run: its arguments must be a JSON object.".into()),
        Err(error) => Err(format!(
            "The call did not run: its arguments are not valid JSON ({error})."
        )),
    }
}
