//! Overlays, wrappers of the editor, and programs that get the terminal.

use super::*;

#[test]
fn overlays_have_places_and_stack() {
    let (_world, mut terminal) = open([]);
    terminal.press("/layers stack\r").expect("upper");
    assert_eq!(terminal.find("corner").0, 1);
    assert!(terminal.find("corner").1 > 60);
    assert_lacks!(terminal.text(), "lower");

    terminal.press("a\r").expect("lower");
    terminal.press("b\r").expect(r#"Some("b") Some("a")"#);
    terminal.press("typed").expect("─\n typed\n");
    terminal.resize(30, 10);
    terminal.expect_gone("corner");
}

#[test]
fn a_question_beneath_an_overlay_gets_no_key_until_the_user_moves_there() {
    let (_world, mut terminal) = open([]);
    terminal.press("/layers keys\r").expect("ticked 3");
    assert_has!(terminal.raw(), "\x1b[>3u");
    terminal.press("?").expect("Sure? (tab to answer)");
    terminal
        .press(DOWN)
        .press("\r\x1b[97;1:3u")
        .expect("? down enter -a");
    terminal
        .press("\t")
        .press(DOWN)
        .press("\r")
        .expect("answer true");
    terminal.press(ESC).expect_gone("ticked");
    assert!(eventually(
        || terminal.raw().rfind("\x1b[>1u") > terminal.raw().rfind("\x1b[>3u")
    ));
}

#[test]
fn a_question_that_opens_with_an_overlay_leaves_it_the_keys() {
    let (_world, mut terminal) = open([]);
    terminal
        .press("/layers question\r")
        .expect("Sure? (tab to answer)");
    terminal.press(DOWN).press("\r").expect("down enter");
    assert_lacks!(terminal.text(), "answer true");
}

#[test]
fn a_wrapped_editor_keeps_completion_and_history_and_cannot_trap_the_user() {
    let (world, mut terminal) = open([]);
    terminal.press("/layers editor\r").expect(" wrapped ──");
    terminal.press("/hotk\t").expect("─\n /hotkeys");
    terminal.press(&ctrl('u'));
    chat(&world, &mut terminal, "remember me", "Yes.");
    terminal.press("\x1bk").expect("─\n remember me\n");

    world.server.play([unfinished("Well")]);
    terminal.press("\r").expect("Well");
    assert_has!(terminal.press(ESC).expect("<esc>"), "Working");
    terminal.press(ESC).expect("Aborted.");
}

#[test]
fn a_program_gets_all_keys_and_ctrl_c() {
    let (_world, mut terminal) = open([]);
    terminal.press("/layers shell\r").expect("your name");
    assert!(terminal.is_restored());
    terminal.press("Ada\r").expect("hello Ada");
    terminal.press(&ctrl('c')).expect("ended true");
    terminal.press("typed").expect("─\n typed\n");
}

#[test]
fn statuses_and_notifications_stay_text() {
    let world = world();
    let mut terminal = Terminal::spawn(&world, &[], &[("TERM_PROGRAM", "ghostty")]);
    terminal.expect("% of ");
    let usual = terminal.press("/layers status\r").expect("red␛[2J · green");
    assert_has!(usual, "% of ");
    assert_ne!(
        terminal.cell("green").fgcolor(),
        terminal.cell("red␛").fgcolor()
    );
    assert_has!(terminal.raw(), "\x1b]777;notify;a,b ;c\x1b\\");

    terminal
        .press("/show parts\r")
        .expect("red␛[2J · green · a segment");
}
