//! A set-up that was made for upstream Pi works, or its user is told.

mod packages;
mod resources;
mod settings;

use crate::prelude::*;

/// The request that this prompt leads to, as JSON text.
fn request_for(world: &World, prompt: &str) -> String {
    world.server.play([replies::say("ok")]);
    world.run(&["-p", prompt]).ok();
    world.server.last().text
}

/// The text of the user's message that this prompt leads to.
fn expansion(world: &World, prompt: &str) -> Value {
    request_for(world, prompt);
    world.server.last().json()["messages"][1]["content"].clone()
}

/// What a run with these arguments warns of.
fn warnings(world: &World, arguments: &[&str]) -> String {
    world.server.play([replies::say("ok")]);
    let finished = world.run(&[arguments, &["-p", "hi"]].concat());
    assert_eq!(finished.status, Some(0), "{finished:?}");
    finished.stderr
}

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: All about {name}\n---\nDo it.\n")
}

fn shell(world: &World, script: &str) {
    let script =
        format!("export GIT_AUTHOR_NAME=A GIT_COMMITTER_NAME=A EMAIL=a@example.com; {script}");
    pi_tests::world::finish(&mut world.program("sh", &["-ec", &script])).ok();
}
