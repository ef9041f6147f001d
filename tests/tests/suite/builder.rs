//! The builder, as far as it goes without a compiler. `tests/builder` has the rest.

use std::os::unix::fs::PermissionsExt;

use crate::prelude::*;

/// A world whose `cargo` notes its folder, shows the generated program, and fails to build it.
fn with_failing_cargo() -> World {
    let mut world = stock();
    let script = "#!/bin/sh\npwd >>\"$HOME/cargo ran\"\n[ $1 = update ] || { cat src/main.rs >&2; exit 1; }\n";
    let cargo = world.file("../bin/cargo", script);
    std::fs::set_permissions(&cargo, PermissionsExt::from_mode(0o755)).unwrap();
    world.variables.push((
        "PATH".into(),
        format!("{}:/bin", cargo.parent().unwrap().display()).into(),
    ));
    world.server.handle(|_| replies::say("hello"));
    world
}

#[test]
fn without_cargo_it_stops_and_says_what_to_install() {
    let mut world = stock();
    world.variables.push(("PATH".into(), "".into()));
    world.file("../agent/extensions/gate.rs", "");
    assert_has!(world.run(&["-p", "hi"]).failed(), "https://rustup.rs");
    assert_has!(
        world.run(&["-e", "missing.rs", "-p", "hi"]).failed(),
        "missing.rs does not exist"
    );
    assert!(world.server.requests().is_empty());
    world.server.play([replies::say("hello")]);
    assert_eq!(world.run(&["--no-extensions", "-p", "hi"]).ok(), "hello\n");
}

#[test]
fn sources_come_in_order_and_once_each_and_a_failed_build_stops_the_run() {
    let world = with_failing_cargo();
    for name in [
        "given.rs",
        ".pi/extensions/project.rs",
        "../agent/extensions/user.rs",
        "../agent/listed.rs",
    ] {
        world.file(name, "");
    }
    world.file("../agent/extensions/too/deep/unseen.rs", "");
    world.settings(json!({ "crates": ["listed.rs", "extensions/user.rs", "remote@1.2"] }));
    let failure = world
        .run(&["--approve", "-e", "given.rs", "-p", "hi"])
        .failed();
    assert_has!(
        failure,
        "[pi_extensions::standard, given_ext, project_ext, user_ext, listed_ext, remote_ext]"
    );
    assert!(world.server.requests().is_empty());
    // There, the project's `.cargo/config.toml` and `rust-toolchain.toml` do not apply.
    assert!(
        world
            .read("../cargo ran")
            .lines()
            .all(|folder| folder.contains(".cache/pi-rust"))
    );
}

#[test]
fn nothing_of_a_project_is_built_until_it_is_trusted() {
    let world = with_failing_cargo();
    world.file(".pi/extensions/project.rs", "");
    world.file(".pi/settings.json", r#"{ "crates": ["remote@1"] }"#);
    assert_has!(world.run(&["-p", "hi"]).stderr, "is not trusted");

    let mut terminal = pi_tests::screen::Terminal::spawn(&world, &[], &[]);
    terminal.expect("Type a number");
    terminal.press("n\r").expect("the project is not trusted");
    assert_eq!(world.read("../cargo ran"), "");

    let mut terminal = pi_tests::screen::Terminal::spawn(&world, &[], &[]);
    terminal.expect("Type a number");
    terminal.press("3\r").expect("Type `yes`");
    terminal.press("yes\r").expect("project_ext, remote_ext");
    assert_has!(world.run(&["-p", "hi"]).failed(), "project_ext");
}

#[test]
fn a_custom_distribution_is_sealed_and_says_so() {
    let world = world();
    world.file("../agent/extensions/gate.rs", "");
    world.server.play([replies::say("hello")]);
    assert_has!(world.run(&["-p", "hi"]).stderr, "these are not in force");
    assert_has!(
        world
            .run(&["-e", "../agent/extensions/gate.rs", "-p", "hi"])
            .failed(),
        "only what was built into it"
    );
}

#[test]
fn what_does_not_build_is_not_installed_and_what_is_broken_can_be_removed() {
    let world = with_failing_cargo();
    world.file(
        "../agent/settings.json",
        "{ // mine\n \"crates\": [\"remote@1.2\", \"file:///gone#abc\"] }",
    );
    world.file("new.rs", "");
    assert_has!(
        world.run(&["install", "new.rs"]).failed(),
        "could not be built"
    );
    assert_eq!(
        world.run(&["list"]).ok(),
        "The user's:\n  remote@1.2\n  file:///gone#abc\n"
    );
    for source in ["remote", "file:///gone"] {
        world.run(&["remove", source]).ok();
    }
    assert_eq!(world.run(&["list"]).ok(), "No extensions are installed.\n");
    assert_has!(world.read("../agent/settings.json"), "// mine");
}

#[test]
fn the_binary_carries_the_guide_and_its_completions() {
    let world = stock();
    world.server.play([
        replies::call("extend", json!({ "action": "guide" })),
        replies::say("ok"),
    ]);
    world.run(&["-p", "hi"]).ok();
    let messages = &world.server.last().json()["messages"];
    assert_has!(messages[0]["content"], "call extend with the action guide");
    assert_eq!(
        messages[3]["content"].as_str().unwrap().trim(),
        world.run(&["ext", "guide"]).ok().trim()
    );
    assert_has!(messages[3]["content"], "#[pi::render");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has!(world.run(&["completions", shell]).ok(), "without");
    }
}

#[test]
fn a_scaffold_needs_a_usable_name_and_replaces_nothing() {
    let world = stock();
    world.run(&["ext", "new", "--no-prepare", "my-tool"]).ok();
    assert_has!(world.read("my-tool/src/lib.rs"), "fn my_tool_greet");
    assert_has!(
        world
            .run(&["ext", "new", "--no-prepare", "my-tool"])
            .failed(),
        "exists already"
    );
    assert_has!(
        world.run(&["ext", "new", "--no-prepare", "a\"b"]).failed(),
        "cannot be a name"
    );
    assert_has!(
        world
            .run(&["dist", "new", "acme", "--without", "bahs"])
            .failed(),
        "no standard extension"
    );
}

#[test]
fn a_link_that_leads_nowhere_stops_the_run() {
    let world = stock();
    std::os::unix::fs::symlink(
        "moved",
        world
            .file("../agent/extensions/notes.txt", "")
            .with_file_name("gate"),
    )
    .unwrap();
    assert_has!(world.run(&["-p", "hi"]).failed(), "extensions/gate");
}

#[test]
fn a_folder_of_single_files_stays_that_when_it_is_linked_for_the_editor() {
    let world = with_failing_cargo();
    world
        .run(&["ext", "new", "--no-prepare", "extensions/one.rs"])
        .ok();
    assert_has!(world.read("extensions/Cargo.toml"), "one.rs");
    assert_has!(
        world.run(&["-e", "extensions", "-p", "hi"]).failed(),
        "standard, one_ext]"
    );
}

#[test]
fn what_only_informs_runs_no_cargo() {
    let world = with_failing_cargo();
    world.file("../agent/extensions/gate.rs", "");
    for arguments in [
        &["--help"][..],
        &["--mine", "-h"],
        &["--list-models"],
        &["auth", "check", "--provider", "mock"],
    ] {
        assert_has!(world.run(arguments).stderr, "your extensions are not built");
    }
    for arguments in [
        &["--version"][..],
        &["list"],
        &["cache"],
        &["ext", "doc", "Tool"],
        &["ext", "guide", "router"],
    ] {
        world.run(arguments).ok();
    }
    assert_eq!(world.read("../cargo ran"), "");
}

#[test]
fn a_bad_manifest_comment_is_named_with_its_line() {
    let world = with_failing_cargo();
    for (manifest, error) in [
        ("//! [dependencies]\n//! semver = \n//! ```", "line 4"),
        ("//! [dependencies]\nfn code() {}", "no closing"),
        (
            "//! semver = \"1\"\n//! ```",
            "can only have `[dependencies]`",
        ),
        (
            "//! [dependencies]\n//! semver = 1\n//! ```",
            "must be in quotes",
        ),
        (
            "//! [dependencies]\n//! near.path = \"..\"\n//! ```",
            "takes a crate",
        ),
        (
            "//! [dependencies]\n//! pi-cli = \"1\"\n//! ```",
            "takes a crate",
        ),
    ] {
        world.file("one.rs", format!("//! Mine.\n//! ```cargo\n{manifest}\n"));
        let failure = world.run(&["-e", "one.rs", "-p", "hi"]).failed();
        assert_has!(failure, error);
        assert_has!(failure, "--without-extension one");
    }
}

#[test]
fn the_doctor_says_what_is_missing() {
    let mut world = stock();
    world.variables.push(("PATH".into(), "".into()));
    let report = world.run(&["ext", "doctor"]).failed();
    assert_has!(report, "missing  cargo");
    assert_has!(report, "missing  C compiler");
    assert_has!(
        world.run(&["ext", "new", "one.rs"]).ok(),
        "cannot be built yet"
    );
}
