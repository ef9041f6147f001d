use super::*;

#[test]
fn without_credentials_it_opens_on_offline_and_says_so() {
    let world = world();
    for name in ["models", "settings"] {
        world.file(format!("../agent/{name}.json"), "{}");
    }
    let mut terminal = Terminal::start(&world, &[]);
    terminal.expect("not a language model. /login");
    terminal
        .press("echo {\"text\": \"a\"}\r")
        .expect("echoed: a");
}

#[test]
fn a_project_is_asked_about_before_it_is_used() {
    for (keys, is_trusted) in [
        (String::new(), false),
        (format!("{DOWN}{DOWN}\r{DOWN}"), true),
    ] {
        let world = world();
        world.file(".pi/SYSTEM.md", "Be a pirate.");
        let mut terminal = Terminal::spawn(&world, &[], &[]);
        terminal
            .expect_question("› Not now")
            .press(&keys)
            .press("\r")
            .expect("% of ");
        chat(&world, &mut terminal, "hi", "Hello.");
        assert_eq!(world.server.last().text.contains("pirate"), is_trusted);
        assert_eq!(
            world.read("../agent/trust.json").contains("true"),
            is_trusted
        );
    }
}

#[test]
fn sessions_are_named_left_resumed_and_forked() {
    let (world, mut terminal) = open([]);
    chat(&world, &mut terminal, "one", "First.");
    chat(&world, &mut terminal, "two", "Second.");
    terminal
        .press("/name Big plans\r")
        .expect("project · Big plans");
    terminal.press("/new\r").expect_gone("First.");
    drop(terminal);

    let mut terminal = Terminal::spawn(&world, &["-r"], &[]);
    terminal.expect("› Big plans");
    terminal.press("\r").expect("Second.");
    terminal.press("/fork\r").expect("› two");
    assert_lacks!(terminal.press("\r").expect("─\n two\n"), "Second.");
    terminal
        .press("\x15/clone\r")
        .expect("a copy of the session");
    assert_eq!(world.sessions().len(), 3);
}

#[test]
fn the_tree_moves_between_branches() {
    let (world, mut terminal) = open([]);
    chat(&world, &mut terminal, "one", "First.");
    chat(&world, &mut terminal, "two", "Second.");
    terminal.press(ESC).press(ESC).expect("› • agent: Second.");
    terminal.press(UP).press("\r").expect("› Go there");
    assert_lacks!(terminal.press("\r").expect("─\n two\n"), "Second.");
    chat(&world, &mut terminal, " again", "Another.");
    terminal.press("/tree\r").expect(
        "     ├ you: two\n     │ agent: Second.\n   • ├ you: two again\n › • │ agent: Another.",
    );
}

#[test]
fn settings_are_saved_and_models_picked() {
    let (world, mut terminal) = open([]);
    terminal.press("/settings\r").expect("Type to search");
    terminal.press("theme\r").expect("› system");
    terminal.press("light\r").expect("Saved in");
    assert_has!(world.read("../agent/settings.json"), "\"light\"");
    assert!(matches!(
        terminal.cell("test-agent").fgcolor(),
        vt100::Color::Idx(16..)
    ));
    terminal.press(&ctrl('l')).expect("› mock/m");
    terminal.press("offl\r").expect("   offline\n");
    terminal.press("/trust\r").expect("Do not trust it");
    terminal.press("\r").expect("from the next start");
    assert_has!(world.read("../agent/trust.json"), "false");
}

#[test]
fn the_other_commands_report() {
    let world = world();
    world.settings(json!({ "compaction": { "keepRecentTokens": 1 } }));
    let mut terminal = Terminal::start(&world, &[]);
    chat(&world, &mut terminal, "one", "First.");
    world.server.play([replies::say("Notes.")]);
    for (command, said) in [
        ("/session", "10 in, 5 out"),
        ("/copy", "Copied"),
        ("/export page.html", "page.html"),
        ("/compact", "Older messages were summarised"),
        ("/reload", "Reloaded."),
        ("/hotkeys", "Show or hide the changed files"),
        ("/extensions", "echo, hang, explode, relay"),
    ] {
        terminal.press(command).press("\r").expect(said);
    }
    assert!(eventually(|| world.read("page.html").contains("First.")));
}

#[test]
fn the_start_lists_what_was_loaded() {
    let world = world();
    world.file("AGENTS.md", "Use tabs.");
    world.file("../agent/prompts/ship.md", "Ship it");
    world.file(
        "../agent/skills/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Tidies\n---\nSort.",
    );
    let screen = Terminal::start(&world, &[]).expect("Extensions: ");
    for part in [
        "Instructions: AGENTS.md",
        "Skills: tidy",
        "Templates: /ship",
        "fixture",
    ] {
        assert_has!(screen, part);
    }
    world.settings(json!({ "quietStartup": true }));
    assert_lacks!(Terminal::start(&world, &[]).text(), "Skills");
    Terminal::start(&world, &["--verbose"]).expect("Skills: tidy");
}

#[test]
fn a_mistyped_command_is_not_sent_and_the_usual_ones_work() {
    let (world, mut terminal) = open([]);
    terminal.press("/modle x\r").expect("Did you mean /model?");
    assert!(world.server.requests().is_empty());
    terminal.press(&ctrl('u'));
    chat(&world, &mut terminal, "/etc/hosts is odd", "It is.");
    terminal.press("/clear\r").expect_gone("It is.");
    terminal.press("/help\r").expect("/hotkeys");
    assert_eq!(terminal.press("/exit\r").status(), 0);
}

#[test]
fn cycling_skips_offline_and_follows_the_chosen_models() {
    let world = world();
    let mut provider = world.server.provider("openai-completions");
    provider["models"] = json!([{ "id": "m" }, { "id": "second" }, { "id": "third" }]);
    world.file(
        "../agent/models.json",
        json!({ "providers": { "mock": provider } }).to_string(),
    );
    let mut terminal = Terminal::start(&world, &[]);
    for model in ["second", "third", "m"] {
        terminal.press(&ctrl('p')).expect(&format!("   {model}\n"));
    }

    terminal.press("/scoped-models\r").expect("› [ ] mock/m");
    terminal.press("\r").expect("1 chosen");
    terminal.press("third\r").expect("2 chosen");
    terminal.press(&ctrl('s')).expect("Saved in");
    terminal.press(&ctrl('p')).expect("   third\n");
    terminal.press(&ctrl('l')).expect("saves it as the default");
    terminal
        .press("second")
        .press(&ctrl('s'))
        .expect("   second\n");
    let saved = || pi::json::parse::<Value>(&world.read("../agent/settings.json")).unwrap();
    assert!(eventually(|| saved()["defaultModel"] == "second"));
    assert_eq!(saved()["enabledModels"], json!(["mock/m", "mock/third"]));
}

#[test]
fn settings_come_from_an_extensions_type_and_are_checked_by_it() {
    let (world, mut terminal) = open([]);
    terminal.press("/settings\r").expect("Type to search");
    terminal.press("sandbox.network\r").expect("(the default)");
    terminal.press("false\r").expect("Saved in");
    assert_has!(world.read("../agent/settings.json"), "\"network\"");

    terminal.press("/settings\r").expect("Type to search");
    terminal.press("reserveTokens\r").expect("Leave it empty");
    terminal.press("many\r").expect("it was not saved");
    assert_lacks!(world.read("../agent/settings.json"), "many");
}
