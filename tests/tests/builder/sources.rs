//! Each kind of source is built against this binary's own framework.

use pi::prelude::*;
use pi_tests::world::{World, finish};
use pi_tests::{assert_has, assert_lacks};

use crate::{call, extension, world, write_crate};

/// Commits all files in `folder`, and returns the repository's URL.
fn commit(world: &World, folder: &str) -> String {
    let script = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm change";
    finish(
        world
            .program("sh", &["-c", script])
            .current_dir(world.cwd.join(folder)),
    )
    .ok();
    format!("file://{}/{folder}", world.cwd.display())
}

#[test]
fn a_crate_and_a_workspace_are_built_and_a_change_to_a_helper_is_noticed() {
    let world = world();
    let by_url =
        "pi-core = { git = \"https://example.invalid/pi\" }\nhelper = { path = \"../../helper\" }";
    write_crate(
        &world,
        "../agent/extensions/alone",
        by_url,
        &extension("alone", "helper::WORD"),
    );
    write_crate(
        &world,
        "../agent/helper",
        "pi-core = \"0.1\"",
        "pub const WORD: &str = \"first\";",
    );
    let workspace = "[workspace]\nmembers = [\"*er\"]\n\
                     metadata.pi.extensions = [\"member\"]\ndependencies.pi-core = \"0.1\"";
    world.file("../agent/extensions/several/Cargo.toml", workspace);
    write_crate(
        &world,
        "../agent/extensions/several/member",
        "pi-core.workspace = true",
        &extension("member", "2"),
    );
    write_crate(
        &world,
        "../agent/extensions/several/other",
        "",
        "this is never built",
    );
    assert_eq!(
        [call(&world, "alone"), call(&world, "member")],
        ["first", "2"]
    );

    world.file(
        "../agent/helper/src/lib.rs",
        "pub const WORD: &str = \"second\";",
    );
    assert_eq!(call(&world, "alone"), "second");
}

#[test]
fn an_unchanged_start_needs_no_cargo_and_two_builds_at_once_do_not_mix() {
    let mut worlds = [world(), world()];
    std::thread::scope(|scope| {
        for (world, number) in worlds.iter().zip(["1", "2"]) {
            let flags = "#[pi::flags] struct Flags {\n/// Be loud\nloudness: Option<u8> }";
            world.file(
                "../agent/extensions/same.rs",
                extension("same", number) + flags,
            );
            scope.spawn(move || assert_eq!(call(world, "same"), number));
        }
    });
    // With an empty `PATH`, a start that ran cargo would fail.
    worlds[0].variables.push(("PATH".into(), "".into()));
    assert_eq!(
        worlds[0]
            .run(&["--loudness", "3", "--model", "offline", "-p", "same"])
            .ok(),
        "1\n"
    );
    assert_has!(worlds[0].run(&["--help"]).ok(), "Be loud");
}

#[test]
fn a_git_source_is_pinned_until_an_update_that_builds() {
    let world = world();
    let write = |word| {
        write_crate(
            &world,
            "remote",
            "pi-core.path = \".pi-framework/pi-core\"",
            &extension("remote", word),
        )
    };
    write("1");
    let url = commit(&world, "remote");
    world.run(&["install", &url]).ok();
    write("2");
    commit(&world, "remote");
    assert_eq!(call(&world, "remote"), "1");
    assert_has!(world.run(&["update"]).ok(), "Updated");
    assert_eq!(call(&world, "remote"), "2");
    assert_has!(world.run(&["update", &url]).ok(), "is up to date");

    write("missing");
    commit(&world, "remote");
    assert_has!(world.run(&["update"]).failed(), "was not updated");
    assert_eq!(call(&world, "remote"), "2");

    // A tag is followed, and not the default branch. A commit stays.
    finish(&mut world.program("git", &["-C", "remote", "tag", "v1", "HEAD~2"])).ok();
    world.run(&["install", &format!("{url}#v1")]).ok();
    assert_has!(world.run(&["update"]).ok(), "is up to date");
    let id = finish(&mut world.program("git", &["-C", "remote", "rev-parse", "v1"])).ok();
    world.settings(json!({ "crates": [format!("{url}#{}", id.trim())] }));
    assert_has!(world.run(&["update"]).ok(), "names a commit, and stays");
    assert_eq!(call(&world, "remote"), "1");
    world.run(&["remove", &url]).ok();
    assert_lacks!(world.run(&["ext", "list"]).ok(), "remote");
}

#[test]
fn a_registry_crate_gets_our_framework() {
    let world = world();
    write_crate(
        &world,
        "published",
        "pi-core = \"0.1\"",
        &extension("published", "3"),
    );
    // In place of publishing the crate, a wrapper around cargo patches it into the registry. The
    // wrapper takes its own folder off the front of `PATH`, so that it finds the real cargo.
    let cargo = format!(
        "#!/bin/sh\nPATH=${{PATH#*:}} exec cargo --config 'patch.crates-io.published.path={:?}' \"$@\"",
        world.cwd.join("published")
    );
    let cargo = world.file("../bin/cargo", cargo);
    finish(world.program("chmod", &["+x"]).arg(&cargo)).ok();
    world.settings(json!({ "crates": ["published@1"] }));
    let path = format!(
        "{}:{}",
        cargo.parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let run = |arguments| finish(world.command(arguments).env("PATH", &path)).ok();
    assert_eq!(run(&["ext", "call", "published"]), "3\n");
    let manifest = world.read("published/Cargo.toml").replace("1.0.0", "1.0.1");
    world.file("published/Cargo.toml", manifest);
    assert_has!(run(&["update"]), "published@1 is at 1.0.1");
}

#[test]
fn another_copy_of_the_framework_is_refused_before_it_is_built() {
    let world = world();
    write_crate(
        &world,
        "copy/pi-core",
        "",
        "compile_error!(\"it was built\");",
    );
    write_crate(
        &world,
        "middle",
        &format!("pi-core.git = {:?}", commit(&world, "copy")),
        "",
    );
    let dependencies = format!(
        "pi-core = \"0.1\"\nmiddle.git = {:?}",
        commit(&world, "middle")
    );
    write_crate(&world, "outer", &dependencies, &extension("outer", "1"));
    assert_has!(
        world.run(&["-e", "outer", "ext", "list"]).failed(),
        "Add that crate by its path or its own git URL"
    );
}

#[test]
fn a_change_to_what_a_build_script_reads_is_noticed() {
    let world = world();
    write_crate(
        &world,
        "../agent/extensions/baked",
        "pi-core = \"0.1\"",
        &extension("baked", "env!(\"WORD\")"),
    );
    let script = r#"fn main() { println!("cargo::rustc-env=WORD={}", std::fs::read_to_string("data/word").unwrap()) }"#;
    world.file("../agent/extensions/baked/build.rs", script);
    for word in ["first", "second"] {
        world.file("../agent/extensions/baked/data/word", word);
        assert_eq!(call(&world, "baked"), word);
    }
}

#[test]
fn a_project_that_a_handler_trusts_gets_its_extensions() {
    let world = world();
    let handler = "#[pi::on(\"project_trust\")] fn all() -> pi::events::Trust { pi::events::Trust::Yes { remember: false } }";
    world.file(
        "../agent/extensions/trusting.rs",
        extension("trusting", "1") + handler,
    );
    world.file(".pi/extensions/gate.rs", extension("gate", "1"));
    assert_eq!(call(&world, "gate"), "1");
}

#[test]
fn a_single_file_has_the_linked_crates_and_those_that_it_names() {
    let world = world();
    let comment = "\u{feff}//! Mine.\r\n//!\r\n//! ```cargo\r\n//! [dependencies]\r\n//! hex = \"0.4\" # digits\r\n//! ```\r\n";
    let expression = r#"{
    let _ = (reqwest::Client::new().get("").json(&1), ratatui_widgets::gauge::Gauge::default());
    hex::encode(regex::escape("."))
}"#;
    world.file(
        "../agent/extensions/rich.rs",
        comment.to_owned() + &extension("rich", expression),
    );
    assert_eq!(call(&world, "rich"), "5c2e");

    world.file("../agent/extensions/rich.rs", comment.replace("0.4", "99"));
    assert_has!(
        world.run(&["ext", "list"]).failed(),
        "--without-extension rich"
    );
}

#[test]
fn a_broken_extension_gives_its_own_errors_and_can_be_left_out() {
    let world = world();
    world.file(
        "../agent/extensions/untidy.rs",
        extension("untidy", "{ let unused_thing = 0; 1 }"),
    );
    for code in [
        extension("broken", "missing"),
        "// It declares no extension.".into(),
    ] {
        world.file("../agent/extensions/broken.rs", code);
        let failure = world.run(&["ext", "list"]).failed();
        assert_has!(failure, "add `--without-extension broken`.");
        assert_lacks!(failure, "unused_thing");
    }
    assert_eq!(
        world
            .run(&["--without-extension", "broken", "ext", "call", "untidy"])
            .ok(),
        "1\n"
    );
}
