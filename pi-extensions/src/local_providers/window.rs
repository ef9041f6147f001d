//! Ollama and LM Studio settle a model's window only when they load it, and Ollama cuts a longer
//! prompt without a word. So the window is asked for again after the model's first reply.

use std::collections::HashSet;
use std::sync::Arc;

use pi::prelude::*;

use super::{Server, lm_studio, ollama};

const BYTES_PER_TOKEN: u64 = 4;

/// The full ids of the models that have been dealt with.
#[derive(Default)]
struct Seen {
    asked_about: HashSet<String>,
    warned_of: HashSet<String>,
}

#[pi::on("turn_end")]
async fn follow_the_server(turn: &TurnEnd, seen: State<Seen>, ctx: Context) -> Result<()> {
    let Some(mut model) = ctx.model() else {
        return Ok(());
    };
    if !["ollama", "lmstudio"].contains(&model.provider.as_str()) {
        return Ok(());
    }
    if !seen.lock().asked_about.contains(&model.full_id())
        && let Some(window) = loaded_window(&model, &ctx).await?
    {
        seen.lock().asked_about.insert(model.full_id());
        // A smaller window than the server's may be the user's own choice.
        let is_assumed = model.context_window == super::ASSUMED_WINDOW;
        if window < model.context_window || (is_assumed && window > model.context_window) {
            let corrected = Model::clone(&model).context_window(window);
            ctx.add_provider(Provider::new(&model.provider).model(corrected.clone()))?;
            model = Arc::new(corrected);
            ctx.set_model(model.clone()).await?;
        }
    }

    let window = model.context_window;
    if model.provider == "ollama"
        && prompt_tokens(turn, &ctx)? > window
        && seen.lock().warned_of.insert(model.full_id())
    {
        ctx.ui().warn(format!(
            "the prompt was longer than the {window} tokens that Ollama gives {}, so Ollama cut \
             it: start Ollama with a larger OLLAMA_CONTEXT_LENGTH",
            model.id
        ));
    }
    Ok(())
}

async fn loaded_window(model: &Model, ctx: &Context) -> Result<Option<u64>> {
    let key = ctx.models().api_key(&model.provider).await?;
    let server = Server::new(&model.base_url, key, ctx)?;
    if model.provider == "ollama" {
        Ok(ollama::loaded_window(&server, &model.id).await)
    } else {
        Ok(lm_studio::loaded_window(&server, &model.id).await)
    }
}

/// An estimate for the turn's request. The server's own count is of what it kept.
fn prompt_tokens(turn: &TurnEnd, ctx: &Context) -> Result<u64> {
    let messages = ctx.session()?.messages();
    let reply_and_results = 1 + turn.tool_results.len();
    let sent = &messages[..messages.len().saturating_sub(reply_and_results)];
    let mut bytes = ctx.system_prompt().len();
    for message in sent {
        bytes += message.text().len();
    }
    Ok(bytes as u64 / BYTES_PER_TOKEN)
}
