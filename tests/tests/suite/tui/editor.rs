use super::*;

fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

#[test]
fn the_real_cursor_follows_wide_characters_and_releases_type_nothing() {
    let (_world, mut terminal) = open([]);
    terminal
        .press("价格🦀\x1b[120;1:3ua\x1b[D")
        .until("the cursor", |screen| {
            screen.contents().contains("价格🦀a") && screen.cursor_position().1 == 7
        });
}

#[test]
fn a_paste_is_one_draft_and_a_large_one_is_folded() {
    let (world, mut terminal) = open([]);
    terminal
        .press(&paste("one\rtwo "))
        .press(&paste(&"a\tline\r\n".repeat(50)))
        .expect(" one\n two [#1 50 lines]");
    assert!(world.server.requests().is_empty());
    chat(&world, &mut terminal, "end", "Read.");
    assert_eq!(
        last_sent(&world),
        format!("one\ntwo {}end", "a\tline\n".repeat(50))
    );
}

#[test]
fn history_and_undo_bring_text_back() {
    let (world, mut terminal) = open([]);
    chat(&world, &mut terminal, "earlier", "First.");
    terminal.press("draft").press(UP).expect("─\n earlier\n");
    terminal.press(DOWN).expect("─\n draft\n");
    terminal.press(&ctrl('c')).expect_gone("draft");
    terminal.press("\x1f").expect("─\n draft\n");
}

#[test]
fn commands_arguments_and_files_are_completed() {
    let (world, mut terminal) = open([]);
    world.file("src/deep/picture.png", pictures::dot());
    terminal.press("/thnk").expect("› /thinking");
    terminal.press("\th").expect("› high");
    terminal.press("\r").expect("m · high");

    terminal
        .press("see @pcpng")
        .expect("› @src/deep/picture.png");
    terminal.press("\t").expect(" see @src/deep/picture.png\n");
    chat(&world, &mut terminal, "", "A dot.");
    assert_eq!(
        last_sent(&world)[1]["image_url"]["url"],
        format!("data:image/png;base64,{}", pictures::dot_base64())
    );
}

#[test]
fn a_dropped_image_is_attached() {
    let (world, mut terminal) = open([]);
    let path = world.file("my shot.png", pictures::dot());
    terminal
        .press(&paste(&format!("'{}'", path.display())))
        .expect("[#1 image]");
    chat(&world, &mut terminal, "", "A dot.");
    assert_eq!(last_sent(&world)[1]["type"], "image_url");
}

#[test]
fn an_outside_editor_gets_the_draft_and_the_keys() {
    let world = world();
    world.file(
        "editor",
        "echo type now; read more; echo \" $more\" >>\"$1\"",
    );
    world.settings(json!({ "externalEditor": "sh editor" }));
    let mut terminal = Terminal::start(&world, &[]);
    terminal.press("begun").press(&ctrl('g')).expect("type now");
    assert!(terminal.is_restored());
    terminal
        .press("and ended\r")
        .expect("─\n begun and ended\n");
}

#[test]
fn keybindings_json_moves_keys_and_a_bad_one_costs_only_itself() {
    let world = world();
    world.file(
        "../agent/keybindings.json",
        "\u{feff}{ // Mine.\r\n \"app.thinking.cycle\": [\"F3\"], \"app.unknown\": \"x\", }",
    );
    Terminal::start(&world, &[])
        .press("\x1b[Z\x1bOR")
        .expect("m · high");

    world.file(
        "../agent/keybindings.json",
        r#"{ "cycleThinkingLevel": ["cmd+q", "f3"] }"#,
    );
    let mut terminal = Terminal::start(&world, &[]);
    terminal.expect("`cmd+q` is no key");
    terminal.press("\x1bOR").expect("m · high");
}

#[test]
fn tab_completes_paths_from_wherever_they_start() {
    let (world, mut terminal) = open([]);
    world.file("source/main.rs", "");
    world.file("../notes.txt", "");
    terminal.press("./so\t").expect(" ./source/\n");
    terminal.press("\t").expect(" ./source/main.rs\n");
    for start in ["..", "~", &world.home().display().to_string()] {
        terminal.press(&ctrl('u')).press(&format!("{start}/no\t"));
        terminal.expect(&format!(" {start}/notes.txt\n"));
    }
}

#[test]
fn control_keys_work_on_other_layouts() {
    let (_world, mut terminal) = open([]);
    // On the key of W, with ctrl: a Cyrillic letter, then a Greek one.
    for letter in ['ц', 'ς'] {
        terminal.press("два слова").expect("два слова");
        terminal
            .press(&format!("\x1b[{};5u", u32::from(letter)))
            .expect_gone("слова");
    }
}

#[test]
fn the_editor_jumps_to_a_character_and_brings_back_earlier_cuts() {
    let (_world, mut terminal) = open([]);
    terminal
        .press("first")
        .press(&ctrl('u'))
        .press("second")
        .press(&ctrl('u'));
    terminal.press(&ctrl('y')).expect("─\n second\n");
    terminal.press("\x1by").expect("─\n first\n");
    terminal
        .press(&ctrl('a'))
        .press(&ctrl(']'))
        .press("s-")
        .expect("─\n fir-st\n");
}
