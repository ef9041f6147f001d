use pi_tests::world::signal;
use rustix::process::Signal;

use super::*;

#[test]
fn escape_sequences_from_a_model_and_a_file_stay_text() {
    let hostile = "a\x1b]0;owned\x07b\x1b[2Jc\u{9b}31md";
    let pieces = hostile
        .chars()
        .map(|piece| replies::delta(json!({ "content": piece })));
    let (world, mut terminal) = open([
        replies::call("read", json!({ "path": "f" })),
        Response::events(pieces.chain([replies::finish("stop")])),
    ]);
    world.file("f", hostile);
    let screen = terminal
        .press(&ctrl('o'))
        .press("go\r")
        .expect("a␛]0;owned␇b␛[2Jc");
    // In a tool's output the sequences vanish.
    assert_has!(screen, "  abc");
    terminal.expect_gone("Working");
    assert_eq!(terminal.press(&ctrl('d')).status(), 0);
    terminal.expect("To continue");
    assert!(
        ["\x1b]0;owned", "b\x1b[2J", "\u{9b}"]
            .iter()
            .all(|sequence| !terminal.raw().contains(sequence))
    );
}

#[test]
fn any_size_works() {
    let (world, mut terminal) = open([]);
    chat(
        &world,
        &mut terminal,
        "hi",
        "A sentence that is too long for twenty columns.",
    );
    terminal.resize(20, 30);
    terminal.expect(" A sentence that is\n too long for\n twenty columns.\n");
    // The emulator needs two rows and two columns.
    for keys in ["/m", "\x15/settings\r", "\x03/brief\r"] {
        terminal.press(keys);
        for (columns, rows) in [(2, 2), (3, 30), (200, 2), (5, 5), (20, 8)] {
            let frames = || terminal.raw().matches("\x1b[?2026l").count();
            let before = frames();
            terminal.resize(columns, rows);
            assert!(eventually(|| frames() > before));
        }
    }
    terminal.resize(80, 30);
    assert_lacks!(terminal.expect("How should I work?"), "Error");
}

#[test]
fn a_signal_restores_the_terminal_even_if_an_extension_blocks() {
    for blocks in [false, true] {
        let (_world, mut terminal) = open([unfinished("Well")]);
        terminal
            .press(if blocks { "/show nothing\r" } else { "hi\r" })
            .expect(if blocks { "blocking" } else { "Well" });
        assert!(!terminal.is_restored());
        signal(terminal.child.process_id().unwrap(), Signal::TERM);
        assert_eq!(terminal.status(), 143);
        assert!(eventually(|| terminal.is_restored()));
    }
}

#[test]
fn a_suspend_gives_the_terminal_to_the_shell_and_takes_it_again() {
    let mut world = world();
    let agent = std::mem::replace(&mut world.binary, "bash".into());
    let mut terminal = Terminal::spawn(&world, &["--norc"], &[("AGENT", agent.to_str().unwrap())]);
    terminal.press("$AGENT\r").expect("% of ");
    terminal.press("kept").press(&ctrl('z')).expect("Stopped");
    assert!(!terminal.screen().alternate_screen());
    terminal.press("fg\r").expect("─\n kept\n");
    terminal.press("\x03\x03").expect_gone("% of ");
}

#[test]
fn leaving_prints_the_conversation_and_a_command_that_resumes_it() {
    let (world, mut terminal) = open([]);
    chat(&world, &mut terminal, "a question", "An answer.");
    assert_eq!(terminal.press("/quit\r").status(), 0);
    let text = terminal.expect("To continue: test-agent --session ");
    assert!(
        terminal.is_restored() && text.contains("▌ a question\n\nAn answer.\n"),
        "{text}"
    );
    Terminal::start(
        &world,
        &["--session", text.split_whitespace().last().unwrap()],
    )
    .expect("An answer.");
}

#[test]
fn an_idle_screen_is_not_redrawn() {
    let (world, mut terminal) = open([]);
    chat(&world, &mut terminal, "hi", "Hello.");
    let after_a_while = || {
        std::thread::sleep(std::time::Duration::from_millis(400));
        terminal.raw().len()
    };
    // The reply's last frame may come late, so the test waits for a while without any output.
    assert!(eventually(|| {
        let before = after_a_while();
        after_a_while() == before
    }));
}

#[test]
fn themes_come_from_files_and_no_color_turns_them_off() {
    let world = world();
    world.file(
        "../agent/themes/any.json",
        r##"{ "name": "mine", "vars": { "a": "#102030" }, "colors": { "accent": "a" } }"##,
    );
    world.settings(json!({ "theme": "mine" }));
    let accent = |variables| {
        let terminal = Terminal::spawn(&world, &[], variables);
        terminal.expect("% of ");
        terminal.cell("test-agent").fgcolor()
    };
    assert_eq!(
        accent(&[("COLORTERM", "truecolor")]),
        vt100::Color::Rgb(0x10, 0x20, 0x30)
    );
    assert!(matches!(accent(&[]), vt100::Color::Idx(16..)));
    assert_eq!(accent(&[("NO_COLOR", "1")]), vt100::Color::Default);
}

#[test]
fn a_fatal_panic_restores_the_terminal_and_is_shown() {
    let (_world, mut terminal) = open([]);
    terminal
        .press("/show fatal\r")
        .expect("the screen failed: it panicked: the screen blew up");
    assert!(terminal.status() == 1 && terminal.is_restored());
}

#[test]
fn keys_that_arrive_with_a_resize_are_not_held_back() {
    let (_world, mut terminal) = open([]);
    let pid = terminal.child.process_id().unwrap();
    for (columns, word) in [(90, "first"), (70, "second"), (80, "third")] {
        // While it is stopped, both pile up and are then seen at once.
        signal(pid, Signal::STOP);
        terminal.resize(columns, 24);
        terminal.press(word);
        signal(pid, Signal::CONT);
        terminal.expect(word);
    }
}
