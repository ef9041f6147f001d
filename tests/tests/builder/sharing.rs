//! What is compiled once serves every project, scaffold and check.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;

use pi::prelude::json;
use pi_tests::world::finish;
use pi_tests::{assert_has, assert_lacks, eventually};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::{cache, call, extension, world, write_crate};

/// The compiled forms of the framework's own crates.
fn our_libraries() -> BTreeSet<(PathBuf, std::time::SystemTime)> {
    let mut libraries = BTreeSet::new();
    for path in pi::fs::entries(&cache().join("pi-rust/target/debug/deps")) {
        let name = path.file_name().unwrap().to_string_lossy();
        let is_ours = ["libpi-", "libpi_cli-", "libpi_extensions-"]
            .iter()
            .any(|start| name.starts_with(start));
        if is_ours && name.ends_with(".rlib") {
            let modified = path.metadata().unwrap().modified().unwrap();
            libraries.insert((path, modified));
        }
    }
    libraries
}

#[test]
fn common_crates_and_a_scaffolds_tests_rebuild_nothing_of_ours() {
    let world = world();
    world.run(&["ext", "prepare"]).ok();
    let before = our_libraries();
    assert!(!before.is_empty());

    let dependencies = r#"pi-core = "0.1"
reqwest = { version = "0.13", features = ["json"] }
regex = "1"
serde = { version = "1", features = ["derive"] }
tokio = { version = "1", features = ["full"] }"#;
    write_crate(
        &world,
        "../agent/extensions/web",
        dependencies,
        &extension("web", "regex::escape(\".\")"),
    );
    assert_eq!(call(&world, "web"), "\\.");

    for (name, folder) in [
        ("weather", "weather"),
        (".pi/extensions/one.rs", ".pi/extensions"),
    ] {
        assert_lacks!(world.run(&["ext", "new", name]).ok(), "background");
        let tested = finish(
            world
                .program("cargo", &["test"])
                .current_dir(world.cwd.join(folder)),
        );
        assert_eq!(
            tested.stderr.matches("Compiling").count(),
            1,
            "{}",
            tested.stderr
        );
        assert_has!(tested.ok(), "1 passed");
    }
    assert_eq!(our_libraries(), before);
}

#[test]
fn scaffolds_of_one_name_do_not_get_each_others_code() {
    let worlds = [world(), world()];
    worlds[0].run(&["ext", "prepare"]).ok();
    for (world, name) in worlds.iter().zip(["first", "second"]) {
        world.run(&["ext", "new", "twin"]).ok();
        world.file("twin/src/lib.rs", format!("#[test] fn {name}() {{}}"));
    }
    for (world, name) in worlds.iter().zip(["first", "second"]) {
        let mut cargo = world.program("cargo", &["test", "--lib"]);
        assert_has!(finish(cargo.current_dir(world.cwd.join("twin"))).ok(), name);
    }
}

#[test]
fn a_scaffold_starts_the_shared_part_and_nothing_else_waits_for_it() {
    let mut world = world();
    let own_cache = world.cwd.with_file_name("cache");
    world
        .variables
        .push(("PI_CACHE_DIR".into(), own_cache.clone().into()));
    assert_has!(
        world.run(&["ext", "doctor"]).ok(),
        "shared part: it is not built"
    );
    let said = world
        .run(&["ext", "new", "../agent/extensions/one.rs"])
        .ok();
    let (_, after) = said.split_once("in the background (process ").unwrap();
    let id = after.split(')').next().unwrap().parse().unwrap();
    let has_bar = eventually(|| world.read("../cache/pi-rust/progress").contains('░'));

    let others = [
        &["--help"][..],
        &["--list-models"],
        &["dist", "new", "acme"],
        &["cache"],
    ]
    .map(|arguments| world.run(arguments));
    let was_still_building = File::open(own_cache.join("pi-rust/lock"))
        .unwrap()
        .try_lock()
        .is_err();
    kill_process_group(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
    assert!(has_bar && was_still_building);
    for finished in others {
        finished.ok();
    }

    assert_has!(world.run(&["cache", "clean"]).ok(), "Removed");
    assert_has!(world.run(&["cache"]).ok(), " 0 MB  compiled crates");
}

#[test]
fn an_optimised_binary_is_used_until_a_source_changes() {
    let world = world();
    let file = "../agent/extensions/speed.rs";
    world.file(file, extension("speed", "cfg!(debug_assertions)"));
    world.run(&["ext", "optimise"]).ok();
    assert_eq!(call(&world, "speed"), "false");
    world.file(file, extension("speed", "cfg!(debug_assertions) "));
    assert_eq!(call(&world, "speed"), "true");
}

#[test]
fn a_single_file_is_served_over_mcp() {
    let world = world();
    world.file("../agent/extensions/served.rs", extension("served", "42"));
    // The front end is built when it is first wanted.
    world.run(&["--mode", "mcp"]).ok();
    let mut peer = pi_tests::jsonrpc::Peer::start(&world, &["--mode", "mcp"]);
    let client = json!({ "name": "test", "version": "1" });
    peer.ask(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
    );
    let listed = peer.ask("tools/list", json!({}));
    assert_eq!(listed["tools"].as_array().unwrap().len(), 1, "{listed}");
    assert_eq!(
        peer.ask("tools/call", json!({ "name": "served" }))["content"][0]["text"],
        "42"
    );
}
