//! What the user sees of the agent's work.

use super::*;

fn run_command(command: &str) -> (World, Terminal) {
    let (world, mut terminal) = open([
        replies::call("bash", json!({ "command": command })),
        replies::say("Over."),
    ]);
    terminal.press("go\r").expect("Over.");
    (world, terminal)
}

#[test]
fn a_write_shows_its_path_and_text_while_they_arrive() {
    let function = json!({ "name": "write", "arguments": r#"{"path":"notes.md","content":"first line\nsecond li"# });
    let chunk =
        replies::delta(json!({ "tool_calls": [{ "index": 0, "id": "a", "function": function }] }));
    let (_world, mut terminal) = open([Response::events([chunk]).ending(Ending::Stall)]);
    let screen = terminal.press("go\r").expect("second li");
    assert_has!(screen, "write notes.md");
    assert_has!(screen, "first line\n");
}

#[test]
fn a_command_is_shown_whole() {
    let (_world, terminal) =
        run_command(&format!(": {}; : the-end\n: next-line", "word ".repeat(30)));
    terminal.expect("the-end");
    terminal.expect("next-line");
}

#[test]
fn output_keeps_its_colours_and_the_last_state_of_a_bar() {
    let (world, mut terminal) = open([
        replies::call("bash", json!({ "command": "cat out" })),
        replies::say("Over."),
    ]);
    world.file(
        "out",
        "h\x1b[31m\x1b[Kell\x1b[m\x1b[Ko\n10%\r55%\r100%\n\x1b]0;stolen\x07end\n",
    );
    let screen = terminal.press("go\r").expect("Over.");
    assert_has!(screen, "hello\n");
    assert_has!(screen, "100%\n");
    assert_lacks!(screen, "55%");
    assert_eq!(terminal.cell("ello").fgcolor(), vt100::Color::Idx(1));
    assert_lacks!(terminal.raw(), "stolen");
}

#[test]
fn a_sub_agents_calls_and_its_report_are_rendered() {
    let world = world();
    world.server.play([
        replies::call("subagent", json!({ "task": "Count the files" })),
        replies::call(
            "bash",
            json!({ "command": "until [ -e go ]; do sleep 0.02; done" }),
        ),
        replies::say("There are **three**."),
        replies::say("Over."),
    ]);
    let mut terminal = Terminal::start(&world, &["--tools", "+subagent"]);
    assert_has!(
        terminal.press("go\r").expect("until [ -e go ]"),
        "subagent Count the files"
    );
    world.file("go", "");
    assert_has!(terminal.expect("Over."), "There are three.");
    assert!(terminal.cell("three").bold());
}

#[test]
fn a_picture_is_drawn_as_well_as_the_terminal_can() {
    for (variable, code) in [
        (("TERM", "xterm-256color"), None),
        (("TERM", "xterm-kitty"), Some("\x1b_Ga=T,f=100")),
        (
            ("TERM_PROGRAM", "iTerm.app"),
            Some("\x1b]1337;File=inline=1"),
        ),
    ] {
        let world = world();
        world.file("a.png", pictures::encoded(80, 80, image::ImageFormat::Png));
        world.server.play([
            replies::call("read", json!({ "path": "a.png" })),
            replies::say("Over."),
        ]);
        let mut terminal =
            Terminal::spawn(&world, &["look"], &[variable, ("COLORTERM", "truecolor")]);
        terminal.expect("Over.");
        assert_eq!(
            terminal.cell("▀▀▀▀▀▀▀▀").fgcolor(),
            vt100::Color::Rgb(255, 0, 0)
        );
        match code {
            Some(code) => assert!(eventually(|| terminal.raw().contains(code))),
            None => assert_lacks!(terminal.raw(), "\x1b_G"),
        }
        assert_eq!(terminal.press(&ctrl('d')).status(), 0);
    }
}

#[test]
fn a_wrapped_line_of_a_diff_keeps_its_gutter() {
    let edit = json!({ "path": "a.txt", "edits": [{ "oldText": "old", "newText": format!("start {}tail", "word ".repeat(15)) }] });
    let (world, mut terminal) = open([replies::call("edit", edit), replies::say("Over.")]);
    world.file("a.txt", "old\n");
    terminal.press("go\r").expect("Over.");
    let (row, column) = terminal.find("start word");
    let text = terminal.text();
    let continued = text.lines().nth(usize::from(row) + 1).unwrap();
    assert_eq!(continued.find("word"), Some(column.into()), "{text}");
}

#[test]
fn toml_is_highlighted() {
    let (world, mut terminal) = open([]);
    chat(
        &world,
        &mut terminal,
        "go",
        "```toml\nname = \"quoted\" # remark\n```\nOver.",
    );
    assert!(eventually(
        || terminal.cell("quoted").fgcolor() != terminal.cell("remark").fgcolor()
    ));
}

#[test]
fn the_title_shows_the_state_and_a_question_notifies() {
    let mut world = world();
    world.variables.push(("TERM".into(), "foot".into()));
    world.server.play([
        replies::call("echo", text("risky")),
        unfinished("Thinking on"),
    ]);
    let mut terminal = Terminal::start(&world, &[]);
    terminal.press("go\r").expect_question("Allow it?");
    assert!(eventually(|| terminal
        .raw()
        .contains("Waiting · test-agent")));
    assert!(eventually(|| terminal
        .raw()
        .contains("\x1b]777;notify;test-agent")));
    terminal.press(ESC).expect("Thinking on");
    assert!(eventually(|| {
        let raw = terminal.raw();
        raw.rfind("Working · test-agent") > raw.rfind("Waiting · test-agent")
    }));
}

#[test]
fn the_regular_mode_leaves_the_screen_and_the_mouse_to_the_terminal() {
    let world = world();
    let mut terminal = Terminal::start(&world, &["--tui-mode", "regular"]);
    let lines: Vec<_> = (1..=60).map(|number| format!("- item {number}.")).collect();
    world
        .server
        .play([replies::say(&format!("{}\n\nOver.", lines.join("\n")))]);
    terminal.press("go\r").expect("Over.");
    terminal.expect_gone("Working");
    terminal.resize(60, 20);
    terminal.until("the narrower frame", |screen| {
        screen
            .contents()
            .contains(&format!(" {}\n", "─".repeat(58)))
    });
    assert!(!terminal.screen().alternate_screen());
    assert_eq!(
        terminal.screen().mouse_protocol_mode(),
        vt100::MouseProtocolMode::None
    );

    assert_eq!(terminal.press(&ctrl('d')).status(), 0);
    assert!(eventually(|| terminal.is_restored()));
    let shown = terminal.scrollback() + &terminal.text();
    for number in 1..=60 {
        assert_eq!(
            shown.matches(&format!("item {number}.")).count(),
            1,
            "{shown}"
        );
    }
}

#[test]
fn the_user_sees_a_job_and_stops_it() {
    let world = world();
    world.server.play([
        replies::call("job", json!({ "action": "start", "command": "sleep 60" })),
        replies::say("Over."),
    ]);
    let mut terminal = Terminal::start(&world, &["--tools", "+job"]);
    assert_has!(terminal.press("go\r").expect("Over."), "1 job (/jobs)");
    terminal.press("/jobs\r").expect("› 1 sleep 60");
    terminal
        .press("\r")
        .expect_question("Stop job 1?")
        .press(DOWN)
        .press("\r");
    terminal.expect_gone("1 job (/jobs)");
}
