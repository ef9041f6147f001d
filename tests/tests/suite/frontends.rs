//! Picking a front end with `--mode`.

use pi_tests::screen::Terminal;

use crate::prelude::*;

#[test]
fn the_help_and_the_error_of_mode_name_every_front_end() {
    let world = world();
    let help = world.run(&["--help"]).ok();
    let error = world.run(&["--mode", "other"]).failed();
    for name in ["terminal", "text", "json", "rpc"] {
        assert_has!(help, &format!(" {name}: "));
        assert_has!(error, name);
    }
}

#[test]
fn the_terminal_front_end_is_refused_without_a_terminal() {
    let error = world().run(&["--mode", "terminal", "hello"]).failed();
    assert_has!(error, "needs a terminal");
}

#[test]
fn a_named_mode_is_used_in_a_terminal_too() {
    let world = world();
    world.server.play([replies::say("the answer")]);
    let mut terminal = Terminal::spawn(&world, &["--mode", "text", "hello"], &[]);
    terminal.expect("the answer");
    assert_eq!(terminal.status(), 0);
}
