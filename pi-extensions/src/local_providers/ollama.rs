//! What Ollama's own API says of its models.

use pi::prelude::*;

use super::{Server, items, list_compatible};

pub async fn list(base_url: String, key: Option<String>, ctx: Context) -> Result<Vec<Model>> {
    let server = Server::new(&base_url, key, &ctx)?;
    let listed = list_compatible(&server).await?;
    let Ok(loaded) = server.get("api/ps").await else {
        return Ok(listed);
    };
    let mut models = Vec::new();
    for mut model in listed {
        let details = server.post("api/show", &json!({ "model": model.id })).await;
        let details = details.unwrap_or_default();
        let capabilities = items(&details["capabilities"]);
        let can = |name: &str| capabilities.iter().any(|capability| capability == name);
        if can("embedding") && !can("completion") {
            continue;
        }
        if can("vision") {
            model = model.images();
        }
        if can("thinking") {
            model = model.reasoning();
        }
        if let Some(window) = window_in(&loaded, &model.id).or(configured_window(&details)) {
            model = model.context_window(window);
        }
        models.push(model);
    }
    Ok(models)
}

/// Ollama picks the window when it loads a model, by the memory that it finds.
pub async fn loaded_window(server: &Server, id: &str) -> Option<u64> {
    window_in(&server.get("api/ps").await.ok()?, id)
}

fn window_in(loaded: &Value, id: &str) -> Option<u64> {
    let with_tag = format!("{id}:latest");
    let mut models = items(&loaded["models"]).iter();
    let model = models.find(|model| model["name"] == id || model["name"] == with_tag)?;
    model["context_length"].as_u64()
}

/// The parameters are text, with a line such as `num_ctx 8192`.
fn configured_window(details: &Value) -> Option<u64> {
    let mut lines = details["parameters"].as_str()?.lines();
    let number = lines.find_map(|line| line.strip_prefix("num_ctx"))?;
    number.trim().parse().ok()
}
