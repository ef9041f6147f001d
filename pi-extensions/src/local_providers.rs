//! Ollama, LM Studio and llama.cpp, at their usual ports. They need no key. A server is asked for
//! its models only when the user picks it, so nothing is probed.

use std::time::Duration;

use pi::prelude::*;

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
    let provider = |(id, name, port): (&str, &str, u16)| {
        Provider::new(id)
            .name(name)
            .api("openai-completions")
            .base_url(format!("http://127.0.0.1:{port}/v1"))
            .discover(list)
            .by_name_only()
    };
    servers.map(provider).into()
}

async fn list(base_url: String, key: Option<String>, ctx: Context) -> Result<Vec<Model>> {
    let url = client::parse_url(&format!("{}/models", base_url.trim_end_matches('/')))
        .context("its `baseUrl` is no HTTP URL")?;
    let origin = url.origin().ascii_serialization();
    let request = client::for_url(&ctx, &url)?
        .get(url)
        .timeout(Duration::from_secs(10));
    let answer = async {
        key.into_iter()
            .fold(request, |request, key| request.bearer_auth(key))
            .send()
            .await?
            .error_for_status()?
            .bytes()
            .await
    };
    let body = answer.await.map_err(|error| {
        anyhow!(
            "{origin}: {}",
            pi::Error::new(error.without_url()).root_cause()
        )
    })?;
    let listing: Value = pi::json::parse(&pi::text::decode(&body))
        .with_context(|| format!("{origin} sent no JSON"))?;
    let model = |entry: &Value| {
        let window = [
            &entry["meta"]["n_ctx"],
            &entry["max_model_len"],
            &entry["context_length"],
        ]
        .into_iter()
        .find_map(Value::as_u64);
        Some(Model::new(entry["id"].as_str()?).context_window(window.unwrap_or(ASSUMED_WINDOW)))
    };
    Ok(listing["data"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(model)
        .collect())
}
