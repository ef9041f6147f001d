//! Settings, models, trust and resources, as users save them.

use pi::config::set_json;

use crate::prelude::*;

fn system_prompt(world: &World, arguments: &[&str]) -> String {
    world.server.play([replies::say("ok")]);
    world.run(&[arguments, &["-p", "hi"]].concat()).ok();
    world.server.last().json()["messages"][0]["content"].to_string()
}

#[test]
fn comments_trailing_commas_and_a_bom_are_fine() {
    let world = world();
    let text = "\u{feff}// Mine.\r\n{\r\n  \"defaultModel\": \"offline\", /* soon */\r\n  \"unknown\": [1,],\r\n}\r\n";
    for saved in [
        text.into(),
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    ] {
        world.file("../agent/settings.json", saved);
        assert_has!(world.run(&["-p", "hi"]).ok(), "not a language model");
    }
}

#[test]
fn a_broken_file_stops_the_run_and_is_never_overwritten() {
    for name in ["settings.json", "models.json", "auth.json"] {
        let world = world();
        let path = world.file(format!("../agent/{name}"), "{\n  \"a\": 1\n  \"b\": 2\n}");
        assert_has!(world.run(&["-p", "hi"]).failed(), format!("{name}:2:"));
        assert!(set_json(&path, &["c"], Some(&json!(3))).is_err());
        assert_eq!(world.read(path), "{\n  \"a\": 1\n  \"b\": 2\n}");
    }
    let world = world();
    world.settings(json!({ "retry": { "maxRetries": "three" } }));
    assert_has!(
        world.run(&["-p", "hi"]).failed(),
        "settings.json: `retry.maxRetries`: invalid type"
    );
}

#[test]
fn a_change_keeps_comments_and_unknown_keys_and_waits_for_upstreams_lock() {
    let world = world();
    let path = world.file("settings.json", "{\n  // Mine.\n  \"unknown\": 1\n}\n");
    std::fs::create_dir(world.cwd.join("settings.json.lock")).unwrap();
    assert_has!(
        error_of(set_json(&path, &["theme"], Some(&json!("light")))),
        "another process holds"
    );
    std::fs::remove_dir(world.cwd.join("settings.json.lock")).unwrap();
    set_json(&path, &["theme"], Some(&json!("dark"))).unwrap();
    assert_eq!(
        world.read(path),
        "{\n  // Mine.\n  \"unknown\": 1,\n  \"theme\": \"dark\"\n}\n"
    );
}

#[test]
fn nothing_of_a_project_is_used_until_it_is_trusted() {
    let world = world();
    world.file(".pi/SYSTEM.md", "Be a pirate.");
    world.file(".pi/APPEND_SYSTEM.md", "And a pirate poet.");
    world.file(
        ".pi/skills/sail/SKILL.md",
        "---\r\ndescription: For pirate ships\r\n---\r\nHoist.",
    );
    world.file(
        ".pi/settings.json",
        r#"{ "defaultProjectTrust": "always" }"#,
    );
    assert_lacks!(system_prompt(&world, &[]), "pirate");
    assert_has!(world.run(&["-p", "/greet Ada"]).stderr, "is not trusted");
    assert_eq!(
        system_prompt(&world, &["--approve"])
            .matches("pirate")
            .count(),
        3
    );

    pi::config::trust::save(
        &world.cwd.join("../agent"),
        world.cwd.parent().unwrap(),
        true,
    )
    .unwrap();
    assert_has!(system_prompt(&world, &[]), "pirate");
    assert_lacks!(system_prompt(&world, &["--no-approve"]), "pirate");
}

#[test]
fn typescript_extensions_are_named() {
    let world = world();
    world.file("../agent/extensions/gate.ts", "");
    assert_has!(world.run(&["-p", "/greet Ada"]).stderr, "gate.ts");
    assert_has!(
        world.run(&["-e", "mine.ts", "-p", "hi"]).failed(),
        "mine.ts"
    );
}

#[test]
fn keys_come_from_variables_commands_and_auth_json() {
    let world = world();
    let sent = |key: &str| {
        set_json(
            &world.cwd.join("../agent/models.json"),
            &["providers", "mock", "apiKey"],
            Some(&key.into()),
        )
        .unwrap();
        world.server.play([replies::say("ok")]);
        let finished =
            pi_tests::world::finish(world.command(&["-p", "hi"]).env("MINE", "from-env"));
        if finished.status == Some(0) {
            world.server.last().headers["authorization"].clone()
        } else {
            finished.stderr
        }
    };
    assert_eq!(
        [sent("$MINE"), sent("!echo from-command")],
        ["Bearer from-env", "Bearer from-command"]
    );
    assert_has!(sent("$UNSET"), "the environment variable UNSET is not set");
    world.file(
        "../agent/auth.json",
        r#"{ "mock": { "type": "api_key", "key": "saved" } }"#,
    );
    assert_eq!(sent("$MINE"), "Bearer saved");
}

#[test]
fn the_built_in_providers_use_their_usual_variables() {
    let world = world();
    for (provider, variable, path) in [
        ("anthropic", "ANTHROPIC_API_KEY", "/v1/messages"),
        ("openai", "OPENAI_API_KEY", "/responses"),
    ] {
        world.file(
            "../agent/models.json",
            json!({ "providers": { provider: { "baseUrl": world.server.url } } }).to_string(),
        );
        world.file("../agent/settings.json", "{}");
        pi_tests::world::finish(world.command(&["-p", "hi"]).env(variable, "usual-key"));
        let request = world.server.last();
        assert!(
            request.path == path
                && request
                    .headers
                    .values()
                    .any(|value| value.ends_with("usual-key")),
            "{request:?}"
        );
    }
}

#[pi::test]
async fn skills_and_templates_expand_and_broken_ones_are_reported() -> Result<()> {
    let test = Test::setup(pi::extensions![probe])
        .file(
            "../agent/skills/deep/sail/SKILL.md",
            "\u{feff}---\nname: sail\ndescription: >\n  Ships\n  <and> sails\n---\nHoist.",
        )
        .file(
            "../agent/skills/broken/SKILL.md",
            "---\ndescription: [\n---\n",
        )
        .file(
            "../agent/prompts/fix.md",
            "---\ndescription: Fix it\n---\nFix $1: ${@:2}",
        )
        .start()
        .await?;
    assert_has!(test.notices()[0], "broken/SKILL.md was not loaded");
    assert_has!(test.context().system_prompt(), "Ships &lt;and&gt; sails");
    test.chat("/skill:sail north", "ok").await?;
    test.chat("/fix 'a b.rs' the loop", "ok").await?;
    assert!(test.history()[0].ends_with("Hoist.\n</skill>\n\nnorth"));
    assert_eq!(test.history()[2], "Fix a b.rs: the loop");
    Ok(())
}

#[test]
fn a_whole_number_may_be_written_as_javascript_reads_it() {
    let world = world();
    let models = r#"{ "providers": { "mine": { "models": [{ "id": "big", "contextWindow": 2e5, "maxTokens": 64.0 }] } } }"#;
    world.file("../agent/models.json", models);
    assert_has!(world.run(&["--list-models", "big"]).ok(), "200000       64");
}
