//! The store of snapshots, through the real binary.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use pi_tests::world::{World, finish};

use crate::prelude::*;

fn git_world() -> World {
    let world = world();
    finish(&mut world.program("git", &["init", "--quiet"])).ok();
    world.file("a", "first");
    world
}

fn command(script: &str) -> String {
    format!("bash {}", json!({ "command": script }))
}

fn change(world: &World, script: &str) {
    let finished = world.run(&["--model", "offline", "-p", &command(script)]);
    assert_eq!(finished.stderr, "");
}

fn undo_after_restart(world: &World) -> Value {
    let mut agent = world.start(&["--continue", "--mode", "rpc"]);
    agent.send(json!({ "type": "prompt", "message": "/undo" }));
    let question = agent.next("extension_ui_request");
    agent.send(json!({ "type": "extension_ui_response", "id": question["id"], "confirmed": true }));
    agent.next("extension_ui_request")
}

fn store(world: &World) -> PathBuf {
    pi::fs::entries(&world.home().join("agent/checkpoints")).remove(0)
}

#[test]
fn undo_works_after_a_crash_in_the_middle_of_a_prompt() {
    let world = git_world();
    world.run(&[
        "--model",
        "offline",
        "-p",
        &command("printf second >a; kill -9 $PPID"),
    ]);
    assert_eq!(world.read("a"), "second");
    assert_eq!(
        undo_after_restart(&world)["message"],
        "The files are restored."
    );
    assert_eq!(world.read("a"), "first");
    assert_eq!(
        store(&world).metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
}

#[test]
fn neither_a_kill_during_a_snapshot_nor_other_agents_break_it() {
    let world = git_world();
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = (0..1 << 20).map(|_| random.u8(..)).collect();
    for index in 0..12 {
        world.file(format!("f{index}"), [&noise[..], &[index]].concat());
    }
    let mut killed = world.start(&["--model", "offline", "-p", &command("touch b")]);
    let is_writing = || {
        pi::fs::entries(&world.home().join("agent/checkpoints"))
            .iter()
            .any(|store| store.join("objects/pack").exists())
    };
    assert!(eventually(is_writing));
    killed.child.kill().unwrap();

    std::thread::scope(|scope| {
        for script in ["touch b", "touch c", "touch d"] {
            scope.spawn(|| change(&world, script));
        }
    });
    change(&world, "rm f*");
    undo_after_restart(&world);
    assert_eq!(
        std::fs::read(world.cwd.join("f0")).unwrap()[..noise.len()],
        noise
    );
}

#[test]
fn old_snapshots_and_unused_stores_are_pruned() {
    let world = git_world();
    change(&world, "printf second >a");
    let store = store(&world);
    let age = format!(
        "cp -r {0} {0}-other; touch -d '40 days ago' {0}/refs/snapshots/* {0}*/pruned",
        store.display()
    );
    finish(&mut world.program("sh", &["-ec", &age])).ok();

    change(&world, "printf third >a");
    let mut objects = world.program("git", &["cat-file", "--batch-all-objects", "--batch"]);
    let objects = finish(objects.env("GIT_DIR", &store)).ok();
    assert_lacks!(objects, "first");
    assert_eq!(pi::fs::entries(&store.with_file_name("")), [store]);
    undo_after_restart(&world);
    assert_eq!(world.read("a"), "second");
}
