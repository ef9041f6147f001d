//! What is left after the process is killed, the disk fails or the input is too large.

mod disk;
mod fuzzed;
mod kills;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod processes;
mod session_file;

use crate::prelude::*;

/// The messages that the latest session has on disk.
fn stored_messages(world: &World) -> Vec<Value> {
    let Some(file) = world.sessions().into_iter().next() else {
        return Vec::new();
    };
    let entries = pi::session::Session::read(&file)
        .unwrap()
        .stored_entries(None)
        .unwrap();
    entries
        .into_iter()
        .filter_map(|entry| entry.get("message").cloned())
        .collect()
}

/// Continues the latest session, and checks that each call in the request is followed by exactly
/// one result.
fn continue_validly(world: &World) -> Vec<Value> {
    world.server.play([replies::say("continued")]);
    assert_eq!(world.run(&["-c", "-p", "again"]).ok(), "continued\n");
    let messages = world.server.last().json()["messages"]
        .as_array()
        .unwrap()
        .clone();
    for step in messages.chunk_by(|_, next| next["role"] == "tool") {
        let calls: Vec<_> = step[0]["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|call| &call["id"])
            .collect();
        assert_eq!(
            calls,
            step[1..]
                .iter()
                .map(|result| &result["tool_call_id"])
                .collect::<Vec<_>>()
        );
    }
    messages
}
