//! The guard asks before a removal that `/undo` could not take back.

use super::super::bash;
use super::{by_hand, by_model, read};
use crate::prelude::*;

/// An agent in a folder whose files are older than it is, and in which `script` has run.
async fn project(script: &str, settings: Value) -> Result<Test> {
    let mut setup = Test::setup(pi::extensions![
        pi_extensions::bash,
        pi_extensions::checkpoint,
        pi_extensions::guard
    ]);
    for file in [
        "app.sqlite",
        "cached/CACHEDIR.TAG",
        "cached/deep/a",
        "data/deep/a.csv",
        "data/b.csv",
        "data/run.log",
        "data/tracked.csv",
        "env/pyvenv.cfg",
        "inner/.git/HEAD",
        "lib/b.sqlite",
        "main.o",
        "mixed/local.sqlite",
        "mixed/a.rs",
        "node_modules/a/index.js",
        "notes.txt",
        "src/.DS_Store",
        "src/a.rs",
        "vendor/a/b.go",
        "video/a.mp4",
    ] {
        setup = setup.file(file, "text");
    }
    let ignored = "/data\n/cached\n/env\n/made\n/vendor\nnode_modules\n*.sqlite\n*.o\n.DS_Store\n";
    setup = setup.file(".gitignore", ignored);
    let test = setup.settings(settings).without_ui().start().await?;
    as_user(&test, script).await?;
    Ok(test)
}

/// A file's time comes from a clock that lags, so the pauses keep it apart from the agent's work.
async fn as_user(test: &Test, script: &str) -> Result<()> {
    by_hand(test, &format!("sleep 0.03\n{script}\nsleep 0.03")).await?;
    Ok(())
}

async fn assert_run(test: &Test, commands: &[&str]) -> Result<()> {
    for command in commands {
        let result = bash(test, &format!("{command} && echo finished")).await?;
        assert_eq!(result.trim(), "finished", "{command}");
    }
    Ok(())
}

const ORDINARY_WORK: [&str; 10] = [
    "find data -empty -delete",
    "find . -name 'proj*' -delete",
    "ls | grep 'bak$' | xargs rm -f",
    "rm -rf node_modules/a cached/deep env",
    "rm -f *.[oa] data/*.log",
    "find . -name '*.py[co]' -delete",
    "mkdir -p empty/inner; rm -r empty",
    "mkdir made; echo 1 >made/a; cp /bin/sh made",
    "rm -r made",
    "ln -s data link; rm -r link; rm notes.txt",
];

#[pi::test]
async fn in_a_git_project_it_asks_about_what_no_snapshot_holds() -> Result<()> {
    let script = "git init -q; git add -f data/tracked.csv; truncate -s 17M video/a.mp4";
    let test = project(script, json!({})).await?;
    for (command, reason) in [
        ("rm -rf data", "git ignores it"),
        ("rm data/*", "`data/b.csv`: git ignores it"),
        ("cd data && rm -r deep", "`data/deep/a.csv`"),
        ("find data -delete", "git ignores it"),
        ("find . -name 'a.c[s]v' -delete", "`data/deep/a.csv`"),
        ("find data -type f | xargs rm", "git ignores it"),
        ("for f in data/*.csv; do rm \"$f\"; done", "git ignores it"),
        ("rsync -a --delete src/ data/", "git ignores it"),
        ("tar cf a.tar --remove-files data", "git ignores it"),
        ("rm -r mixed", "`mixed/local.sqlite`"),
        ("rm -r lib", "`lib/b.sqlite`"),
        ("ls data | xargs -I{} rm data/{}", "`data/b.csv`"),
        ("for f in $(ls data); do rm data/$f; done", "`data/b.csv`"),
        (
            "git ls-files -oi --exclude-standard | xargs rm",
            "cannot bring back",
        ),
        ("git mv lib old && rm -r old", "`old/b.sqlite`"),
        ("grep -rl text data | xargs rm", "git ignores it"),
        ("rm app.sqlite", "git ignores it"),
        ("rm -r video", "too large"),
        ("rm -rf inner", "history"),
    ] {
        assert_has!(bash(&test, command).await?, reason);
    }
    assert_eq!(read(&test, "data/b.csv"), "text");
    assert_run(&test, &ORDINARY_WORK).await?;
    assert_run(&test, &["rm -r src vendor", "rm data/tracked.csv"]).await
}

#[pi::test]
async fn without_undo_it_asks_about_every_folder_of_the_users() -> Result<()> {
    let off = json!({ "checkpoint": { "enabled": false } });
    for (test, reason) in [
        (project("", json!({})).await?, "without git"),
        (project("git init -q", off).await?, "undo is off"),
    ] {
        for command in [
            "rm -r src",
            "rm src/*.rs",
            "find src -delete",
            "rm -r vendor",
        ] {
            assert_has!(bash(&test, command).await?, reason);
        }
        assert_run(&test, &ORDINARY_WORK).await?;
    }
    Ok(())
}

#[pi::test]
async fn a_move_does_not_make_a_folder_safe_to_remove() -> Result<()> {
    for script in ["git init -q", ""] {
        let test = project(script, json!({})).await?;
        assert_has!(bash(&test, "mv data a; rm -r a").await?, "was moved");
        assert_run(&test, &["mv data old", "rm old/run.log"]).await?;
        for command in ["rm -r old", "rm -r old/deep"] {
            assert_has!(bash(&test, command).await?, "cannot bring back");
        }
        assert_run(&test, &["mv old node_modules"]).await?;
        assert_has!(bash(&test, "rm -r node_modules").await?, "was moved");
    }
    Ok(())
}

#[pi::test]
async fn what_the_user_adds_between_prompts_is_not_the_agents() -> Result<()> {
    let test = project("git init -q", json!({})).await?;
    by_model(&test, "mkdir -p made/agents; echo 1 >made/agents/a").await?;
    as_user(&test, "echo 2 >made/users").await?;
    assert_has!(bash(&test, "rm -r made").await?, "`made/users`");
    assert_run(&test, &["rm -r made/agents"]).await
}

#[pi::test]
async fn an_edit_does_not_make_a_file_the_agents() -> Result<()> {
    let test = project("git init -q", json!({})).await?;
    let edits = "sed -i s/t/T/ app.sqlite; (cd data/deep; cp a.csv new; mv new a.csv)";
    by_model(&test, edits).await?;
    for command in ["rm app.sqlite", "rm -r data/deep"] {
        assert_has!(bash(&test, command).await?, "git ignores it");
    }
    Ok(())
}

#[pi::test]
async fn the_recorded_files_of_a_moved_folder_can_be_removed() -> Result<()> {
    let test = project("git init -q", json!({})).await?;
    assert_run(&test, &["mv mixed web", "rm web/a.rs"]).await?;
    assert_has!(bash(&test, "rm -r web").await?, "`web/local.sqlite`");
    Ok(())
}

#[pi::test]
async fn it_asks_if_the_snapshot_fails() -> Result<()> {
    let too_large = "git init -q; for i in $(seq 130); do truncate -s 16M big$i; done";
    let test = project(too_large, json!({})).await?;
    assert_has!(bash(&test, "rm -r src").await?, "could not be recorded");
    Ok(())
}

#[pi::test]
async fn new_rules_do_not_make_a_folder_safe_to_remove() -> Result<()> {
    let test = project("git init -q", json!({})).await?;
    assert_run(&test, &["rm .gitignore"]).await?;
    assert_has!(bash(&test, "rm -r data").await?, "git ignores it");
    Ok(())
}

#[pi::test]
async fn a_repository_within_the_project_has_its_own_rules() -> Result<()> {
    let script =
        "git init -q; git init -q mixed; echo a.rs >mixed/.git/info/exclude; git init -q data/deep";
    let test = project(script, json!({})).await?;
    for command in ["rm mixed/a.rs", "rm data/deep/a.csv"] {
        assert_has!(bash(&test, command).await?, "git ignores it");
    }
    for command in [
        "git rm mixed",
        "git submodule deinit mixed",
        "git worktree remove mixed",
    ] {
        assert_has!(bash(&test, command).await?, "cannot bring back");
    }
    assert_run(&test, &["rm mixed/local.sqlite"]).await
}
