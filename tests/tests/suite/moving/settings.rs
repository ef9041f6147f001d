use super::*;

#[test]
fn older_forms_and_loose_spellings_read_as_the_clean_ones() {
    let world = world();
    world.file("../mine/tidy/SKILL.md", skill("tidy"));
    world.settings(json!({
        "skills": { "customDirectories": ["../mine"] },
        "queueMode": "ALL",
        "defaultThinkingLevel": "High",
        "compaction": { "enabled": "false", "reserveTokens": "100" },
    }));
    assert_eq!(warnings(&world, &[]), "");
    assert_has!(world.server.last().text, "All about tidy");
    let state = world
        .start(&["--mode", "rpc"])
        .ask(json!({ "type": "get_state" }));
    assert_eq!(state["data"]["steeringMode"], "all");
    assert_eq!(state["data"]["thinkingLevel"], "high");
    assert_eq!(state["data"]["autoCompactionEnabled"], false);
}

#[test]
fn a_built_in_is_switched_as_upstream_does() {
    let world = world();
    let server = json!({ "command": "sh", "args": ["-c", "touch \"$HOME/started\""] });
    world.file(
        "../agent/mcp.json",
        json!({ "mcpServers": { "a": server } }).to_string(),
    );
    world.settings(json!({ "extensions": ["-builtin:mcp"] }));
    assert_eq!(warnings(&world, &[]), "");
    assert!(!world.home().join("started").exists());

    let warned = warnings(&world, &["-e", "builtin:mcp", "-e", "builtin:codemode"]);
    assert!(world.home().join("started").exists());
    assert_has!(warned, "`builtin:codemode` has no effect");
}

#[test]
fn what_has_no_effect_is_named_once_and_always_by_the_doctor() {
    let world = world();
    world.settings(json!({
        "transport": "websocket",
        "hideThinkingBlok": true,
        "lastChangelogVersion": "1.11.0",
        "enabledModels": ["mock/*", "nowhere/*"],
    }));
    let first = warnings(&world, &[]);
    let second = warnings(&world, &[]);
    let report = world.run(&["doctor"]).ok();
    let (_, not_in_force) = report.split_once("Not in force").unwrap();
    for part in [
        "`transport`",
        "(did you mean `hideThinkingBlock`?)",
        "`nowhere/*` matches no model",
    ] {
        assert_has!(first, part);
        assert_lacks!(second, part);
        assert_has!(not_in_force, part);
    }
    assert_lacks!(first, "lastChangelogVersion");
}

#[test]
fn the_doctor_lists_what_it_found_and_sends_nothing() {
    let world = world();
    world.file("AGENTS.md", "Use tabs.");
    world.file("../agent/skills/tidy/SKILL.md", skill("tidy"));
    world.file("../agent/extensions/gate.ts", "");
    world.file("../agent/keybindings.json", r#"{ "app.exit": "cmd+q" }"#);
    world.file(".pi/SYSTEM.md", "Be a pirate.");
    let report = world.run(&["doctor"]).ok();
    for part in [
        "models.json",
        "mock/m",
        "AGENTS.md",
        "tidy",
        "gate.ts",
        "`cmd+q`",
        "not trusted",
    ] {
        assert_has!(report, part);
    }
    assert!(world.server.requests().is_empty());
    assert!(world.sessions().is_empty());
}
