//! What llama.cpp's own API says of its model.

use pi::prelude::*;

use super::{Server, list_compatible};

pub async fn list(base_url: String, key: Option<String>, ctx: Context) -> Result<Vec<Model>> {
    let server = Server::new(&base_url, key, &ctx)?;
    let mut models = list_compatible(&server).await?;
    // With several models it is a router, which would load one to answer for it.
    let [model] = &mut models[..] else {
        return Ok(models);
    };
    let properties = server.get("props").await.unwrap_or_default();
    if let Some(window) = properties["default_generation_settings"]["n_ctx"].as_u64()
        && window > 0
    {
        model.context_window = window;
    }
    if properties["modalities"]["vision"] == true {
        *model = model.clone().images();
    }
    let template = properties["chat_template"].as_str().unwrap_or_default();
    if template.contains("enable_thinking") {
        model.reasoning = true;
        model
            .compat
            .insert("thinkingFormat".into(), "qwen-chat-template".into());
    }
    Ok(models)
}
