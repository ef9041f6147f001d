//! An extension that blocks its thread.

use super::*;

/// Types `keys`, and waits until they have made an extension block.
fn blocked(keys: &str) -> (World, Terminal) {
    let (world, mut terminal) = open([replies::say("An answer.")]);
    world.file("hold", "");
    terminal.press(keys);
    assert!(eventually(|| world.cwd.join("blocked").exists()));
    (world, terminal)
}

#[test]
fn it_is_named_and_after_esc_nothing_more_is_sent() {
    for (keys, name) in [
        ("block on input\r", "sleeper (input)"),
        ("go\r", "sleeper (before_provider_headers)"),
        ("/nap\r", "sleeper (/nap)"),
    ] {
        let (world, mut terminal) = blocked(keys);
        terminal.expect(&format!("blocked by {name}"));
        terminal
            .press("typed meanwhile\r")
            .press(ESC)
            .press("x")
            .expect("\n x\n");
        std::fs::remove_file(world.cwd.join("hold")).unwrap();
        terminal.expect_gone("blocked by");
        assert_has!(terminal.expect_gone("aborts"), "typed meanwhile");
        assert_eq!(world.server.requests().len(), 0, "{name}");
    }
}

#[test]
fn a_second_ctrl_c_ends_the_process_and_restores_the_terminal() {
    for keys in ["go\r", "/freeze\r"] {
        let (_world, mut terminal) = blocked(keys);
        assert_eq!(terminal.press(&ctrl('c').repeat(2)).status(), 130, "{keys}");
        assert!(eventually(|| terminal.is_restored()));
    }
}
