use std::os::unix::fs::PermissionsExt;

use super::*;

/// A package in `../pack` with a template, two skills, a theme and TypeScript.
fn write_package(world: &World) {
    world.file("../pack/prompts/ship.md", "Ship $1");
    world.file("../pack/skills/tidy/SKILL.md", skill("tidy"));
    world.file("../pack/skills/loud/SKILL.md", skill("loud"));
    world.file(
        "../pack/themes/sea.json",
        r#"{ "name": "sea", "colors": {} }"#,
    );
    world.file("../pack/extensions/gate.ts", "export default () => {}");
}

#[test]
fn a_local_package_gives_all_but_its_code_and_is_never_deleted() {
    let world = stock();
    write_package(&world);
    assert_has!(world.run(&["install", "../pack"]).ok(), "Installed");
    assert_has!(world.run(&["list"]).ok(), "pack (package)");
    assert_eq!(expansion(&world, "/ship now"), "Ship now");
    assert_has!(world.server.last().text, "All about tidy");
    assert_has!(world.run(&["doctor"]).ok(), "sea.json");
    assert_has!(warnings(&world, &[]), "not in force: those of ");

    world.run(&["remove", "../pack"]).ok();
    assert_lacks!(request_for(&world, "hi"), "All about tidy");
    assert_eq!(world.read("../pack/prompts/ship.md"), "Ship $1");
}

#[test]
fn an_entry_narrows_what_a_package_gives() {
    let world = stock();
    write_package(&world);
    let entry = json!({ "source": "../pack", "extensions": [], "skills": ["!skills/loud"] });
    world.settings(json!({ "packages": [entry] }));
    assert_eq!(warnings(&world, &[]), "");
    assert_has!(world.server.last().text, "All about tidy");
    assert_lacks!(world.server.last().text, "All about loud");
}

#[test]
fn a_manifest_cannot_name_files_outside_its_package() {
    let world = stock();
    world.file("../elsewhere/private/SKILL.md", skill("private"));
    world.file(
        "../pack/package.json",
        r#"{ "pi": { "skills": ["../elsewhere"] } }"#,
    );
    world.settings(json!({ "packages": ["../pack"] }));
    assert_lacks!(request_for(&world, "hi"), "All about private");
}

#[test]
fn a_package_from_git_is_fetched_updated_and_removed() {
    let world = stock();
    write_package(&world);
    shell(
        &world,
        "cd ../pack; git init -q; git add .; git commit -qm one",
    );
    let source = format!("git:file://{}/pack", world.home().display());
    world.settings(json!({ "packages": [source] }));
    assert_has!(warnings(&world, &[]), "is not installed: `pi update`");
    world.run(&["update"]).ok();
    assert_eq!(expansion(&world, "/ship now"), "Ship now");

    world.file("../pack/prompts/ship.md", "Ship $1 with care");
    shell(&world, "cd ../pack; git commit -qam two");
    world.run(&["update", &source]).ok();
    assert_eq!(expansion(&world, "/ship now"), "Ship now with care");

    world.run(&["remove", &source]).ok();
    assert_eq!(world.run(&["list"]).ok().matches("pack").count(), 0);
    let missing = format!("{source}-missing");
    assert_has!(world.run(&["install", &missing]).failed(), "cannot fetch");
    assert_lacks!(world.read("../agent/settings.json"), "missing");
}

#[test]
fn npm_is_told_to_run_no_script() {
    let mut world = stock();
    let script = "#!/bin/sh\necho \"$npm_config_ignore_scripts $*\" >\"$HOME/npm.log\"\n\
                  mkdir -p node_modules/@team/pack/prompts\n\
                  echo 'Ship $1' >node_modules/@team/pack/prompts/ship.md\n";
    let npm = world.file("../bin/npm", script);
    std::fs::set_permissions(npm, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!(
        "{}/bin:{}",
        world.home().display(),
        std::env::var("PATH").unwrap()
    );
    world.variables.push(("PATH".into(), path.into()));

    world.run(&["install", "npm:@team/pack@2"]).ok();
    let log = world.read("../npm.log");
    assert_has!(log, "true install --prefix . --ignore-scripts");
    assert_has!(log, "-- @team/pack@2");
    assert_eq!(expansion(&world, "/ship now"), "Ship now");
    for name in ["npm:../../etc", "npm:--global"] {
        assert_has!(
            world.run(&["install", name]).failed(),
            "is no name of an npm package"
        );
    }
}
