use super::*;

#[test]
fn an_answer_is_rendered_while_it_streams_and_an_abort_keeps_it() {
    let (_world, mut terminal) = open([unfinished(
        "Some **bold** text.\n\n| 名前 | n |\n|---|--:|\n| a | 100 |\n\n```rust\nfn open",
    )]);
    let editor_row = terminal.screen().cursor_position().0;
    let text = terminal.press("hi\r").expect("  fn open");
    for part in [
        "▌ hi",
        "Some bold text.",
        "名前    n\n ────  ───\n a     100",
        "Working",
    ] {
        assert_has!(text, part);
    }
    assert!(
        terminal.cell("bold").bold() && terminal.cell("fn open").fgcolor() != vt100::Color::Default
    );
    assert_eq!(
        terminal.until("a frame", |_| true).cursor_position().0,
        editor_row
    );

    terminal.press(ESC).expect("Aborted.");
    assert_has!(terminal.expect_gone("Working"), "  fn open");
}

#[test]
fn an_edit_shows_its_diff_and_a_read_is_one_line_until_expanded() {
    let edit =
        json!({ "path": "a.txt", "edits": [{ "oldText": "old word", "newText": "new word" }] });
    let (world, mut terminal) = open([
        replies::call("read", json!({ "path": "b.txt" })),
        replies::call("edit", edit),
        replies::say("Done."),
    ]);
    world.file("a.txt", "first\nthe old word here\n");
    world.file("b.txt", "content of b");
    assert_has!(
        terminal.press("go\r").expect("Done."),
        " ● read b.txt\n ● edit a.txt\n    1 first\n   -2 the old word here\n   +2 the new word here\n"
    );
    assert!(terminal.cell("new word").inverse() && !terminal.cell("word here").inverse());
    terminal
        .press(&ctrl('o'))
        .expect(" ● read b.txt\n   content of b\n");
}

#[test]
fn a_running_command_shows_its_last_lines_and_its_time() {
    let (_world, mut terminal) = open([replies::call(
        "bash",
        json!({ "command": "seq 20; sleep 600" }),
    )]);
    // The heading ends in the seconds so far, whose number depends on when the test looks.
    let text = terminal
        .press("go\r")
        .expect("s\n   … 15 earlier lines\n   16\n");
    assert_has!(text, "sleep 600 ");
    terminal.press(ESC).expect("✗ $ seq 20");
}

#[test]
fn thinking_folds() {
    let thought = replies::delta(json!({ "reasoning_content": "Let me see." }));
    let (_world, mut terminal) = open([Response::events([thought, replies::finish("stop")])]);
    terminal.press("go\r").expect("Let me see.");
    assert_lacks!(
        terminal.press(&ctrl('t')).expect("Thinking… (ctrl+t)"),
        "Let me see."
    );
}

#[test]
fn typing_during_a_run_queues_messages_that_can_be_taken_back() {
    let wait = json!({ "command": "until [ -e go ]; do sleep 0.01; done" });
    let (world, mut terminal) = open([
        replies::call("bash", wait),
        replies::say("Steered."),
        replies::say("Followed."),
    ]);
    terminal.press("start\r").expect("○ $ until");
    terminal.press("lef\r").expect("Steering: lef");
    terminal.press("\x1b[1;3A").expect_gone("Steering:");
    terminal.press("t\r").expect("Steering: left");
    terminal
        .press("later")
        .press(ALT_ENTER)
        .expect("Follow-up: later");
    world.file("go", "");
    assert_has!(
        terminal.expect("Followed."),
        "▌ left\n\n Steered.\n\n ▌ later\n"
    );
}

#[test]
fn a_retry_is_shown_and_can_be_aborted() {
    let (_world, mut terminal) = open([Response::failure(503, "busy").header("retry-after", "50")]);
    assert_has!(
        terminal.press("hi\r").expect("Retry 1 of 3 in "),
        "Error: 503"
    );
    terminal.press(ESC).expect_gone("Retry");
}

#[test]
fn scrolling_holds_its_place_while_output_arrives() {
    let (world, mut terminal) = open([]);
    chat(
        &world,
        &mut terminal,
        "count",
        &(1..=100)
            .map(|n| format!("line {n}.\n"))
            .collect::<String>(),
    );
    world.server.play([
        replies::call(
            "bash",
            json!({ "command": "until [ -e go ]; do sleep 0.01; done; seq 9" }),
        ),
        replies::say("Arrived."),
    ]);
    terminal.press("more\r").expect("○ $ until");
    let (row, _) = terminal.press(PAGE_UP).find("line 60.");
    terminal
        .press("\x1b[<64;5;5M")
        .until("the wheel", |screen| {
            screen
                .rows(0, 80)
                .nth(usize::from(row) + 3)
                .unwrap()
                .contains("line 60.")
        });
    world.file("go", "");
    assert_lacks!(terminal.expect_gone("Working"), "Arrived.");
    assert_eq!(terminal.find("line 60.").0, row + 3);
    terminal.press("\x1b[1;5F").expect("Arrived.");
}

#[test]
fn dragging_copies_text() {
    let (world, mut terminal) = open([]);
    chat(&world, &mut terminal, "hi", "take abc only");
    let (row, column) = terminal.find("abc");
    // The terminal's mouse reports count from 1.
    let x = column + 1;
    let y = row + 1;
    let end = column + 3;
    terminal
        .press(&format!(
            "\x1b[<0;{x};{y}M\x1b[<32;{end};{y}M\x1b[<0;{end};{y}m"
        ))
        .expect("Copied");
    assert!(terminal.cell("abc").inverse());
    assert_has!(terminal.raw(), "\x1b]52;c;YWJj");
}

#[test]
fn the_users_shell_commands_are_shown_and_the_private_ones_not_sent() {
    let (world, mut terminal) = open([]);
    terminal
        .press("!echo pub''lic\r")
        .expect("● ! echo pub''lic\n   public");
    terminal
        .press("!!echo hidden; exit 3\r")
        .expect("exit 3 exit 3\n   hidden");
    chat(&world, &mut terminal, "hi", "Hello.");
    assert!(
        world.server.last().text.contains("public") && !world.server.last().text.contains("hidden")
    );
}
