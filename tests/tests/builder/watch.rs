//! `--watch`.

use pi::prelude::*;
use pi_tests::assert_lacks;
use pi_tests::screen::Terminal;
use pi_tests::world::{BUILD_TIMEOUT, World};

use crate::{extension, world};

const FILE: &str = ".pi/extensions/live.rs";
const QUESTION: &str = "The model may have changed them";

fn version(word: &str) -> String {
    extension("live", &format!("{word:?}"))
}

fn watching() -> (World, Terminal) {
    let world = world();
    world.file(FILE, version("first"));
    // The sandbox would keep a command from writing the extension.
    let arguments = ["--approve", "--no-sandbox", "--watch", "--model", "offline"];
    let mut terminal = Terminal::spawn(&world, &arguments, &[]);
    terminal.timeout = BUILD_TIMEOUT;
    terminal.resize(120, 80);
    terminal.expect("% of ");
    (world, terminal)
}

#[test]
fn a_save_comes_into_force_and_a_broken_one_is_shown() {
    let (world, mut terminal) = watching();
    terminal.press("live").expect("─\n live");
    world.file(FILE, extension("live", "missing"));
    terminal.expect("cannot find value `missing`");
    world.file(FILE, version("second"));
    terminal.expect("Rebuilt and reloaded.");
    terminal.press("\r").expect("second");
    assert_lacks!(terminal.raw(), QUESTION);
}

#[test]
fn the_models_change_is_confirmed_also_if_it_comes_late_or_with_the_users() {
    let (world, mut terminal) = watching();
    world.file("next.rs", version("by the model"));
    // The guard would ask about a command that names the file.
    world.file(
        "later.sh",
        format!("for _ in $(seq 600); do [ -e go ] && break; sleep 0.05; done; cp next.rs {FILE}"),
    );
    let call = json!({ "command": "sh later.sh >/dev/null 2>&1 &" });
    terminal
        .press(&format!("bash {call}\r"))
        .expect("No output");
    world.file("go", "");
    terminal
        .expect_question(QUESTION)
        .press("\r")
        .expect_gone(QUESTION);

    world.file(".pi/extensions/other.rs", extension("other", "1"));
    terminal.expect_question(QUESTION);
    assert_lacks!(terminal.raw(), "Rebuilt");
    terminal
        .press("\x1b[B")
        .press("\r")
        .expect("Rebuilt and reloaded.");
    terminal.press("live\r").expect("by the model");
}
