//! What local servers say of their models.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::prelude::*;

async fn start(provider: &str, server: &Server) -> Result<Test> {
    let url = format!("{}/v1", server.url);
    let models = json!({ "providers": { provider: { "baseUrl": url } } });
    let extensions = pi::extensions![
        pi_extensions::openai_completions,
        pi_extensions::local_providers
    ];
    Test::setup(extensions)
        .file("../agent/models.json", models.to_string())
        .settings(json!({ "compaction": { "enabled": false } }))
        .configure(|options| options.model = Some(provider.into()))
        .start()
        .await
}

fn listing(ids: &[&str]) -> Value {
    let entries: Vec<_> = ids.iter().map(|id| json!({ "id": id })).collect();
    json!({ "data": entries })
}

#[pi::test]
async fn ollamas_window_is_learnt_once_it_has_loaded_the_model_and_a_cut_is_told() -> Result<()> {
    let server = Server::start();
    let is_loaded = Arc::new(AtomicBool::new(false));
    server.handle(move |request| {
        let answer = match request.path.as_str() {
            "/v1/models" => listing(&["embed:latest", "coder:latest", "tuned:8b"]),
            "/api/ps" if is_loaded.load(Ordering::Relaxed) => {
                json!({ "models": [{ "name": "coder:latest", "context_length": 4096 }] })
            }
            "/api/ps" => json!({ "models": [] }),
            "/api/show" => match request.json()["model"].as_str().unwrap() {
                "embed:latest" => json!({ "capabilities": ["embedding"] }),
                "tuned:8b" => json!({ "parameters": "top_k 20\nnum_ctx      8192" }),
                _ => json!({ "capabilities": ["completion", "vision", "thinking"] }),
            },
            _ => {
                is_loaded.store(true, Ordering::Relaxed);
                return replies::say("ok");
            }
        };
        Response::json(200, answer)
    });
    let test = start("ollama", &server).await?;
    let ctx = test.context();
    let model = ctx.model().unwrap();
    assert!(model.id == "coder:latest" && model.reasoning && model.reads_images());
    assert_eq!(ctx.models().of("ollama")[1].context_window, 8192);

    test.prompt("hi").await?;
    assert_eq!(ctx.model().unwrap().context_window, 4096);
    assert!(test.notices().is_empty());
    test.prompt("word ".repeat(5_000)).await?;
    assert_has!(test.notices().join("\n"), "Ollama cut it");
    Ok(())
}

#[pi::test]
async fn lm_studio_says_what_it_has_loaded() -> Result<()> {
    let server = Server::start();
    let details = json!({ "models": [
        { "key": "embed", "type": "embedding" },
        {
            "key": "coder",
            "type": "llm",
            "loaded_instances": [{ "config": { "context_length": 16_384 } }],
            "capabilities": { "vision": true, "reasoning": { "default": "on" } },
        },
    ] });
    server.play([
        Response::json(200, listing(&["embed", "coder"])),
        Response::json(200, details),
    ]);
    let model = start("lmstudio", &server).await?.context().model().unwrap();
    assert!(model.id == "coder" && model.reasoning && model.reads_images());
    assert_eq!(model.context_window, 16_384);
    Ok(())
}

#[pi::test]
async fn llama_cpp_says_what_it_serves() -> Result<()> {
    let server = Server::start();
    let properties = json!({
        "default_generation_settings": { "n_ctx": 2048 },
        "modalities": { "vision": true },
        "chat_template": "{% if enable_thinking %}",
    });
    server.play([
        Response::json(200, listing(&["coder"])),
        Response::json(200, properties),
    ]);
    let model = start("llama.cpp", &server)
        .await?
        .context()
        .model()
        .unwrap();
    assert!(model.reasoning && model.reads_images());
    assert_eq!(model.context_window, 2048);
    Ok(())
}
