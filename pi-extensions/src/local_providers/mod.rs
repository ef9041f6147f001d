//! Ollama, LM Studio and llama.cpp, at their usual ports. They need no key. A server is asked for
//! its models only when the user picks it, so nothing is probed.

mod llama_cpp;
mod lm_studio;
mod ollama;
mod server;
mod window;

use pi::prelude::*;

use self::server::Server;

pi::extension!("local-providers");

/// For a server that does not say. It is low, so that compaction comes before the server's own
/// limit.
const ASSUMED_WINDOW: u64 = 32_768;

#[pi::provider]
fn local() -> Vec<Provider> {
    let provider = |id: &str, name: &str, port: u16| {
        Provider::new(id)
            .name(name)
            .api("openai-completions")
            .base_url(format!("http://127.0.0.1:{port}/v1"))
            .by_name_only()
    };
    vec![
        provider("ollama", "Ollama", 11434).discover(ollama::list),
        provider("lmstudio", "LM Studio", 1234).discover(lm_studio::list),
        provider("llama.cpp", "llama.cpp", 8080).discover(llama_cpp::list),
    ]
}

/// The models in the list that OpenAI's API has. Each server's own API may know more of them, but a
/// proxy or an old version may lack that.
async fn list_compatible(server: &Server) -> Result<Vec<Model>> {
    let listing = server.get_compatible("models").await?;
    let mut models = Vec::new();
    for entry in items(&listing["data"]) {
        let Some(id) = entry["id"].as_str() else {
            continue;
        };
        // Servers differ in where they give the context window.
        let places = [
            &entry["meta"]["n_ctx"],
            &entry["max_model_len"],
            &entry["context_length"],
        ];
        let window = places.into_iter().find_map(Value::as_u64);
        models.push(Model::new(id).context_window(window.unwrap_or(ASSUMED_WINDOW)));
    }
    Ok(models)
}

fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        _ => &[],
    }
}
