//! SIGKILL at random moments of a run with parallel tools.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;

use super::{continue_validly, stored_messages};
use crate::prelude::*;

const TURNS: usize = 2;

/// Large enough for a write to take several system calls' time.
fn content(version: usize) -> String {
    format!(
        "version {version}\n{}",
        "a line that stays as it is\n".repeat(400)
    )
}

fn script() -> impl Iterator<Item = Response> {
    let turn = |version: usize| {
        let edit = json!({ "oldText": format!("version {version}"), "newText": format!("version {}", version + 1) });
        replies::calls([
            ("edit", json!({ "path": "edited", "edits": [edit] })),
            (
                "write",
                json!({ "path": "written", "content": content(version + 1) }),
            ),
            ("read", json!({ "path": "edited", "limit": 1 })),
            ("bash", json!({ "command": "true" })),
        ])
    };
    (0..TURNS).map(turn).chain([replies::say("done")])
}

/// Kills the run a moment after it has reported `records`, and gives all that it reported.
fn killed_run(world: &World, records: usize, moment: Duration) -> Vec<Value> {
    for name in ["edited", "written"] {
        world.file(name, content(0));
    }
    world.server.play(script());
    let mut agent = world.start(&["--mode", "json", "go"]);
    let seen = agent.lines(records);
    std::thread::sleep(moment);
    agent.child.kill().unwrap();
    agent.child.wait().unwrap();
    seen.into_iter()
        .chain(agent.rest())
        .filter_map(|line| line.parse().ok())
        .collect()
}

#[test]
fn nothing_that_was_reported_is_lost_and_no_file_is_half_changed() {
    let mut rng = Rng::with_seed(7);
    let mut counts = HashSet::new();
    let length = killed_run(&world(), usize::MAX, Duration::ZERO).len();
    for _ in 0..200 {
        let world = world();
        let reported = killed_run(
            &world,
            rng.usize(..length),
            Duration::from_micros(rng.u64(..1500)),
        );
        let finished: Vec<_> = reported
            .iter()
            .filter(|record| record["type"] == "message_end")
            .collect();
        let stored = stored_messages(&world);
        assert!(stored.len() >= finished.len());
        for (record, message) in finished.iter().zip(&stored) {
            assert_eq!(record["message"], *message);
        }
        for name in ["edited", "written"] {
            assert!(
                (0..=TURNS).any(|version| world.read(name) == content(version)),
                "{name} is torn"
            );
        }
        // A request that the killed process had sent must not take the next one's reply.
        world.server.handle(|_| replies::say("continued"));
        assert!(continue_validly(&world).len() > stored.len());
        counts.insert(stored.len());
    }
    assert!(
        counts.len() > 4 * TURNS,
        "the kills fell at too few stages: {counts:?}"
    );
}
