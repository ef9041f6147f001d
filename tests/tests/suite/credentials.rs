//! The ways in which built-in providers are found, addressed and authorised.

use pi_tests::server::Request;
use pi_tests::world::{Finished, finish};

use crate::prelude::*;

/// A world in which `provider` leads to the test's server, below `path`.
fn world_for(provider: &str, path: &str) -> World {
    let world = world();
    let url = format!("{}{path}", world.server.url);
    let models = json!({ "providers": { provider: { "baseUrl": url } } });
    world.file("../agent/models.json", models.to_string());
    world.file("../agent/settings.json", "{}");
    world
}

fn run(world: &World, model: &str, variables: &[(&str, &str)]) -> Finished {
    let mut command = world.command(&["--model", model, "-p", "hi"]);
    finish(command.envs(variables.iter().copied()))
}

/// The request that a prompt makes, which the server refuses for good.
fn request(world: &World, model: &str, variables: &[(&str, &str)]) -> Request {
    world.server.play([Response::failure(401, "enough")]);
    assert_has!(run(world, model, variables).failed(), "enough");
    world.server.last()
}

#[test]
fn anthropics_token_is_a_bearer_token_and_yields_to_a_key() {
    let world = world_for("anthropic", "");
    let token = ("ANTHROPIC_AUTH_TOKEN", "token-4f8a1c9e7b");
    let sent = request(&world, "anthropic", &[token]);
    assert_eq!(sent.headers["authorization"], "Bearer token-4f8a1c9e7b");
    assert!(!sent.headers.contains_key("x-api-key"));

    let sent = request(&world, "anthropic", &[token, ("ANTHROPIC_API_KEY", "key")]);
    assert_eq!(sent.headers["x-api-key"], "key");
    assert!(!sent.headers.contains_key("authorization"));
}

#[test]
fn a_second_variable_may_hold_the_key() {
    let world = world_for("qwen-token-plan", "");
    let sent = request(
        &world,
        "qwen-token-plan",
        &[("QWEN_TOKEN_PLAN_API_KEY", "key")],
    );
    assert_eq!(sent.headers["authorization"], "Bearer key");
}

#[test]
fn env_in_auth_json_fills_the_address_and_outlasts_a_new_key() {
    let id = "cloudflare-ai-gateway";
    let world = world_for(id, "/{CLOUDFLARE_ACCOUNT_ID}/{CLOUDFLARE_GATEWAY_ID}");
    let entry =
        json!({ "type": "api_key", "key": "old", "env": { "CLOUDFLARE_ACCOUNT_ID": "saved" } });
    world.file("../agent/auth.json", json!({ id: entry }).to_string());
    assert_has!(
        run(&world, id, &[]).failed(),
        "CLOUDFLARE_GATEWAY_ID is not set"
    );
    let elsewhere = [("CLOUDFLARE_GATEWAY_ID", "../x")];
    assert_has!(
        run(&world, id, &elsewhere).failed(),
        "may hold only letters"
    );

    finish(&mut world.command_after("exec <<<new", &["auth", "login", id])).ok();
    let variables = [
        ("CLOUDFLARE_ACCOUNT_ID", "other"),
        ("CLOUDFLARE_GATEWAY_ID", "gate"),
    ];
    let sent = request(&world, id, &variables);
    assert_eq!(sent.path, "/saved/gate/chat/completions");
    assert_eq!(sent.headers["cf-aig-authorization"], "Bearer new");
    assert!(!sent.headers.contains_key("authorization"));
}

#[pi::test]
async fn a_new_address_holds_for_models_that_have_one_of_their_own() -> Result<()> {
    let models = json!({ "providers": { "opencode": { "baseUrl": "https://proxy.example" } } });
    let setup = Test::setup(pi::extensions![pi_extensions::providers]);
    let test = setup
        .file("../agent/models.json", models.to_string())
        .start()
        .await?;
    for model in test.context().models().of("opencode") {
        assert_eq!(model.base_url, "https://proxy.example");
    }
    Ok(())
}

#[test]
fn a_providers_name_means_that_provider_unless_only_another_has_a_key() {
    let world = world_for("openrouter", "");
    assert_has!(run(&world, "deepseek", &[]).failed(), "DEEPSEEK_API_KEY");
    let sent = request(&world, "deepseek", &[("OPENROUTER_API_KEY", "key")]);
    assert_has!(sent.json()["model"], "deepseek");
}

#[test]
fn a_token_that_is_set_for_other_purposes_gets_no_work_unasked() {
    let world = world_for("huggingface", "");
    finish(
        world
            .command(&["-p", "hi"])
            .env("HF_TOKEN", "hf_4f8a1c9e7b"),
    );
    assert!(world.server.requests().is_empty());
}

#[test]
fn a_provider_or_a_login_that_only_upstream_has_is_explained() {
    let world = world_for("anthropic", "");
    let login = json!({ "type": "oauth", "access": "a", "refresh": "r", "expires": 1 });
    world.file(
        "../agent/auth.json",
        json!({ "anthropic": login }).to_string(),
    );
    world.file(
        "../agent/settings.json",
        r#"{ "defaultProvider": "openai-codex" }"#,
    );
    let said = world.run(&["-p", "hi"]).failed();
    assert_has!(said, "`/login openai`");
    assert_has!(said, "your login to Anthropic works only in upstream Pi");

    // With a model that works, it is said only once.
    for is_told in [true, false] {
        world.server.play([Response::failure(401, "enough")]);
        let said = run(&world, "anthropic", &[("ANTHROPIC_API_KEY", "key")]).failed();
        assert_eq!(said.contains("upstream"), is_told, "{said}");
    }
}

#[test]
fn the_reply_limit_leaves_room_for_text_that_takes_many_tokens() {
    const WINDOW: u64 = 262_144;
    let world = world();
    let mut provider = world.server.provider("openai-completions");
    provider["models"] = json!([{ "id": "m", "contextWindow": WINDOW, "maxTokens": WINDOW }]);
    provider["compat"] = json!({ "maxTokensField": "max_tokens" });
    world.file(
        "../agent/models.json",
        json!({ "providers": { "mock": provider } }).to_string(),
    );
    world.file("digits", "1234567890,".repeat(4_000));
    world.server.play([
        replies::call("read", json!({ "path": "digits" })),
        replies::say("ok"),
    ]);
    world.run(&["-p", "go"]).ok();

    let sent = world.server.last();
    let limit = sent.json()["max_tokens"].as_u64().unwrap();
    assert!(sent.text.len() as u64 / 2 + limit <= WINDOW, "{limit}");
    assert!(limit > WINDOW / 2, "{limit}");
}

#[test]
fn the_providers_retries_add_to_the_agents() {
    let world = world();
    world.settings(json!({ "retry": { "maxRetries": 0, "provider": { "maxRetries": 1 } } }));
    world
        .server
        .play([Response::failure(503, "busy"), replies::say("ok")]);
    assert_has!(world.run(&["-p", "hi"]).stderr, "retry 1 of 1");
}

#[pi::test]
async fn a_users_own_models_get_the_quirks_of_their_provider_or_its_host() -> Result<()> {
    let own = |url: &str| json!({ "baseUrl": url, "api": "openai-completions", "models": [{ "id": "m" }] });
    let models = json!({ "providers": {
        "groq": { "models": [{ "id": "m" }] },
        "work": own("https://api.openai.com/v1"),
        "cloud": own("https://acme.openai.azure.com/openai/v1"),
        "other": own("https://api.openai.com.example/v1"),
    } });
    let setup = Test::setup(pi::extensions![pi_extensions::providers]);
    let test = setup
        .file("../agent/models.json", models.to_string())
        .start()
        .await?;
    let options = |provider| json!(test.context().models().find(provider, "m").unwrap().compat);
    for provider in ["groq", "work", "cloud"] {
        assert_eq!(
            options(provider)["maxTokensField"],
            "max_completion_tokens",
            "{provider}"
        );
    }
    assert_eq!(options("other"), json!({}));
    Ok(())
}
