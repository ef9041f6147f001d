//! The terminal UI: the real binary in a pseudo-terminal.

mod approvals;
mod blocking;
mod commands;
mod conversation;
mod editor;
mod extensions;
mod finding;
mod layers;
mod terminal;
mod watching;

use pi_tests::screen::Terminal;

use crate::prelude::*;

/// As the kitty protocol sends it, so that it is never taken for the start of another key.
const ESC: &str = "\x1b[27u";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const PAGE_UP: &str = "\x1b[5~";
const ALT_ENTER: &str = "\x1b\r";

fn ctrl(letter: char) -> String {
    char::from(letter as u8 & 0x1f).into()
}

/// The world's binary, with this script for its model.
fn open(script: impl IntoIterator<Item = Response>) -> (World, Terminal) {
    let world = world();
    world.server.play(script);
    let terminal = Terminal::start(&world, &[]);
    (world, terminal)
}

/// A reply that streams this text and never ends.
fn unfinished(text: &str) -> Response {
    Response::events(replies::words(text)).ending(Ending::Stall)
}

/// Sends a prompt, and waits for the answer and the end of the run.
fn chat(world: &World, terminal: &mut Terminal, prompt: &str, answer: &str) {
    world.server.play([replies::say(answer)]);
    terminal
        .press(prompt)
        .press("\r")
        .expect(answer.lines().last().unwrap());
    terminal.expect_gone("Working");
}

/// The content of the last message that the model got.
fn last_sent(world: &World) -> Value {
    world.server.last().json()["messages"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()["content"]
        .clone()
}
