//! What LM Studio's own API says of its models.

use pi::prelude::*;

use super::{Server, items, list_compatible};

const MODELS: &str = "api/v1/models";

pub async fn list(base_url: String, key: Option<String>, ctx: Context) -> Result<Vec<Model>> {
    let server = Server::new(&base_url, key, &ctx)?;
    let listed = list_compatible(&server).await?;
    let known = server.get(MODELS).await.unwrap_or_default();
    let mut models = Vec::new();
    for mut model in listed {
        let details = details_of(&known, &model.id);
        if details["type"] == "embedding" {
            continue;
        }
        if details["capabilities"]["vision"] == true {
            model = model.images();
        }
        if details["capabilities"]["reasoning"].is_object() {
            model = model.reasoning();
        }
        if let Some(window) = window_in(details) {
            model = model.context_window(window);
        }
        models.push(model);
    }
    Ok(models)
}

pub async fn loaded_window(server: &Server, id: &str) -> Option<u64> {
    let known = server.get(MODELS).await.ok()?;
    window_in(details_of(&known, id))
}

fn details_of<'a>(known: &'a Value, id: &str) -> &'a Value {
    let mut models = items(&known["models"]).iter();
    models
        .find(|model| model["key"] == id)
        .unwrap_or(&Value::Null)
}

fn window_in(details: &Value) -> Option<u64> {
    details["loaded_instances"][0]["config"]["context_length"].as_u64()
}
