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
