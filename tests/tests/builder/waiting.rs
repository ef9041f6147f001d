//! The terminal while the extensions are built, and when they are broken.

use pi_tests::screen::Terminal;
use pi_tests::world::{BUILD_TIMEOUT, World};
use pi_tests::{assert_has, assert_lacks, replies};

use crate::{extension, world, write_crate};

const DOWN: &str = "\x1b[B";
const ESC: &str = "\x1b[27u";

/// A world whose extension is built only once the file `go` exists.
fn with_slow_build() -> World {
    let world = world();
    write_crate(
        &world,
        "../agent/extensions/slow",
        "pi-core = \"0.1\"",
        &extension("slow", "\"in force\""),
    );
    let script = format!(
        "fn main() {{ for _ in 0..1200 {{ if std::path::Path::new({:?}).exists() {{ return }} \
         std::thread::sleep(std::time::Duration::from_millis(50)) }} }}",
        world.cwd.join("go")
    );
    world.file("../agent/extensions/slow/build.rs", script);
    world
}

fn open(world: &World, arguments: &[&str]) -> Terminal {
    let mut terminal = Terminal::spawn(world, arguments, &[]);
    terminal.timeout = BUILD_TIMEOUT;
    terminal.resize(120, 60);
    terminal
}

#[test]
fn the_user_reads_and_types_and_prompts_wait_for_the_extensions() {
    let world = with_slow_build();
    world.server.play([replies::say("An earlier answer.")]);
    world.run(&["--no-extensions", "-p", "hi"]).ok();

    let mut terminal = open(&world, &["--continue", "--model", "offline"]);
    terminal.expect("An earlier answer.");
    assert_has!(terminal.expect(" slow"), "░");
    terminal
        .press("slow\rhalf a tho")
        .expect("Sent when ready: slow");
    terminal.expect("half a tho");
    world.file("go", "");
    terminal.expect("in force");
    terminal.press("ught").expect("half a thought");
}

#[test]
fn the_user_can_go_on_without_them_and_reload_later() {
    let world = with_slow_build();
    world.run(&["ext", "prepare"]).ok();
    let mut terminal = open(&world, &["--model", "offline"]);
    terminal.expect("for choices");
    terminal.press(ESC).expect("Go on without your extensions?");
    terminal
        .press(DOWN)
        .press("\r")
        .expect("not in force until /reload");
    world.file("go", "");
    terminal.press("/reload\r").expect("Rebuilt and reloaded.");
    terminal.press("slow\r").expect("\n in force");
}

#[test]
fn a_saved_fix_is_built_at_once() {
    let world = world();
    let file = "../agent/extensions/mine.rs";
    world.file(file, extension("mine", "missing"));
    let terminal = open(&world, &["--model", "offline", "mine"]);
    assert_has!(
        terminal.expect("Not built: mine"),
        "cannot find value `missing`"
    );
    world.file(file, extension("mine", "\"mended\""));
    terminal.expect("mended");
}

#[test]
fn the_agent_can_fix_one_while_the_others_are_in_force_and_the_users_prompt_waits() {
    let world = world();
    world.file(
        "../agent/extensions/broken.rs",
        extension("broken", "missing"),
    );
    world.file("../agent/extensions/sound.rs", extension("sound", "1"));
    world.server.play([replies::say("Let me see.")]);
    let mut terminal = open(&world, &["my own work"]);
    terminal.expect_question("Not built: broken");
    terminal.press(DOWN).press("\r").expect("Let me see.");
    terminal.expect("─\n my own work");

    let request = world.server.last().text;
    assert_has!(request, "cannot find value `missing`");
    assert_has!(request, r#""name":"sound""#);
    assert_lacks!(request, "my own work");
}
