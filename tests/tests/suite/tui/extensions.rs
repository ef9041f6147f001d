use super::*;

fn echo(said: &str) -> [Response; 2] {
    [
        replies::call("echo", text(said)),
        replies::say(&format!("After {said}.")),
    ]
}

#[test]
fn a_gates_dialog_can_be_answered_both_ways() {
    for (keys, result) in [(DOWN, "echoed: risky"), ("", "echoed: the user said no")] {
        let (_world, mut terminal) = open(echo("risky"));
        terminal
            .press("go\r")
            .expect_question("Allow it?\n It is risky.\n › No\n   Yes");
        terminal.press(keys).press("\r").expect(result);
    }
}

#[test]
fn a_handler_that_hangs_is_named_and_esc_aborts_it() {
    let (world, mut terminal) = open(echo("stuck"));
    terminal
        .press("go\r")
        .expect("waiting for fixture (tool_call)");
    terminal.press(ESC).expect("aborted before it ran");
    terminal.expect_gone("Working");
    chat(&world, &mut terminal, "again", "Still here.");
}

#[test]
fn a_renderer_that_panics_gives_way_to_the_plain_one() {
    let (world, mut terminal) = open(echo("unprintable"));
    terminal.press("go\r").expect("After unprintable.");
    assert_has!(
        terminal.expect("the extension `visuals` failed in `render`"),
        "● echo unprintable"
    );
    terminal.expect_gone("Working");
    chat(&world, &mut terminal, "again", "Still here.");
}

#[test]
fn what_an_extension_prints_goes_into_the_conversation() {
    let (_world, mut terminal) = open([replies::call("shout", json!({})), replies::say("Done.")]);
    terminal.press("go\r").expect("\n stray output\n");
}

#[test]
fn dialogs_time_out_and_queue_up() {
    let (_world, mut terminal) = open([]);
    assert_lacks!(
        terminal.press("/show dialogs\r").expect("First?"),
        "Second?"
    );
    terminal.press("gr\r").expect("Second?");
    assert_lacks!(terminal.press("hush").expect("••••"), "hush");
    terminal
        .press("\r")
        .expect(r#"false (Some("green"), Some("hush"))"#);
}

#[test]
fn parts_of_the_screen_compose_and_end_with_the_session() {
    let (_world, mut terminal) = open([unfinished("Well")]);
    terminal.press("/show parts\r").expect("the widget blew up");
    let text = terminal.expect("mark number 7");
    assert!(
        text.starts_with(" in Header␛[2J\n") && text.contains(" in AboveEditor"),
        "{text}"
    );
    assert!(
        text.ends_with("─\n in BelowEditor␛[2J\n in Footer␛[2J\n second footer\n a segment\n"),
        "{text}"
    );
    assert_has!(terminal.raw(), "\x1b]0;a title\x1b\\");
    terminal.press("hi\r").expect("in Working");
    assert_lacks!(terminal.press("/new\r").expect("% of "), " in ");
}

#[test]
fn listeners_completers_and_editors_get_the_keys() {
    let (world, mut terminal) = open([]);
    terminal.press("/show input\r").expect("listening");
    terminal.press("\x1bOQ").expect("─\n from f2\n");
    terminal.press(" #4\t").expect("─\n from f2 #442\n");
    terminal.press("\x15/show editor\r").expect("CAPS");
    terminal.press("loud").until("the cursor", |screen| {
        screen.contents().contains("CAPS LOUD") && screen.cursor_position().1 == 10
    });
    chat(&world, &mut terminal, "", "Quiet, please.");
    assert_eq!(last_sent(&world), "LOUD");
}

#[test]
fn a_reserved_key_cannot_be_taken() {
    let (_world, mut terminal) = open([replies::say("Sent.")]);
    terminal.expect("the shortcut `alt+enter` of visuals");
    assert_lacks!(
        terminal.press("hi").press(ALT_ENTER).expect("Sent."),
        "stolen"
    );
}

#[test]
fn the_examples_draw() {
    let (_world, mut terminal) = open([
        replies::call("write", json!({ "path": "new.rs", "content": "" })),
        replies::say("Written."),
    ]);
    terminal.press("\x1bc").expect("Changed files: 0");
    terminal.press("go\r").expect("Changed files: 1\n   new.rs");
    terminal
        .press("/status fail Two tests.\r")
        .expect(" FAIL  The build fails. Two tests.");
    terminal.press("/brief\r").expect("│ Scope    [minimal]");
    terminal
        .press("\x1b[C\r")
        .expect("─\n Scope: thorough.\n Tests: add.");
}

#[test]
fn an_extension_gives_the_editor_back_sets_the_theme_and_expands_output() {
    let (world, mut terminal) = open([
        replies::call("read", json!({ "path": "a" })),
        replies::say("Read it."),
    ]);
    world.file("a", "folded away");
    assert_lacks!(terminal.press("go\r").expect("Read it."), "folded away");
    terminal
        .press("/show usual\r")
        .expect("there is no theme `missing`");
    terminal.expect("folded away");
    assert_lacks!(terminal.press("typed").expect("typed"), "CAPS");
}
