//! A call that another agent's model has made.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::{Batch, Origin};
use crate::data::message::{ToolOutput, ToolUse};
use crate::engine::Conversation;
use crate::engine::sanitize::Sanitizer;
use crate::engine::scope::Scope;
use crate::engine::ui::Frontend;

pub async fn answer(
    conversation: &Arc<Conversation>,
    call: ToolUse,
    caller: Arc<dyn Frontend>,
    cancel: CancellationToken,
) -> Result<ToolOutput> {
    // With no conversation of its own, the agent may not have met its credentials yet.
    conversation.services.learn_all_secrets();
    let origin = Origin {
        cancel,
        ..Origin::of(conversation)
    };
    let mut scope = Scope::current();
    scope.caller = Some(caller);
    let mut output = scope
        .run(Box::pin(Batch::answer_extension(
            conversation,
            call,
            origin,
        )))
        .await?;
    let sanitizer = Sanitizer::new(&conversation.services);
    sanitizer.mask_output(&mut output);
    sanitizer.fit_images(&mut output.content).await;
    Ok(output)
}
