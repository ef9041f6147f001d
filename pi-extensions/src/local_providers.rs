//! Ollama, LM Studio and llama.cpp, at their usual ports. They need no key. A server is asked for
//! its models only when the user picks it, so nothing is probed.

use std::time::Duration;

use pi::prelude::*;
use reqwest::RequestBuilder;

use crate::client;

pi::extension!("local-providers");

/// For a server that does not say. It is low, so that compaction comes before the server's own
/// limit.
const ASSUMED_WINDOW: u64 = 32_768;

#[pi::provider]
fn local() -> Vec<Provider> {
    let servers = [
        ("ollama", "Ollama", 11434),
        ("lmstudio", "LM Studio", 1234),
        ("llama.cpp", "llama.cpp", 8080),
    ];
    let mut providers = Vec::new();
    for (id, name, port) in servers {
        let provider = Provider::new(id)
            .name(name)
            .api("openai-completions")
            .base_url(format!("http://127.0.0.1:{port}/v1"))
            .discover(list)
            .by_name_only();
        providers.push(provider);
    }
    providers
}

async fn list(base_url: String, key: Option<String>, ctx: Context) -> Result<Vec<Model>> {
    let url = format!("{}/models", base_url.trim_end_matches('/'));
    let url = client::parse_url(&url).context("its `baseUrl` is no HTTP URL")?;
    let origin = client::origin(&url);
    let mut request = client::for_url(&ctx, &url)?.get(url);
    if let Some(key) = key {
        request = request.bearer_auth(key);
    }
    let body = match fetch(request).await {
        Ok(body) => body,
        Err(error) => {
            // The URL may hold credentials.
            let error = pi::Error::new(error.without_url());
            bail!("{origin}: {}", error.root_cause());
        }
    };
    let listing: Value = pi::json::parse(&pi::text::decode(&body))
        .with_context(|| format!("{origin} sent no JSON"))?;
    let Some(entries) = listing["data"].as_array() else {
        return Ok(Vec::new());
    };
    Ok(entries.iter().filter_map(model_of).collect())
}

async fn fetch(request: RequestBuilder) -> reqwest::Result<Vec<u8>> {
    let response = request.timeout(Duration::from_secs(10)).send().await?;
    let body = response.error_for_status()?.bytes().await?;
    Ok(body.into())
}

fn model_of(entry: &Value) -> Option<Model> {
    let id = entry["id"].as_str()?;
    // Servers differ in where they give the context window.
    let places = [
        &entry["meta"]["n_ctx"],
        &entry["max_model_len"],
        &entry["context_length"],
    ];
    let window = places.into_iter().find_map(Value::as_u64);
    Some(Model::new(id).context_window(window.unwrap_or(ASSUMED_WINDOW)))
}
