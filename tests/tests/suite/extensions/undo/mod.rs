//! `/undo`, `/redo` and `/diff`.

mod ignored;
mod random;
mod removals;
mod store;

use std::os::unix::fs::PermissionsExt;

use crate::prelude::*;

/// An agent in a git project that `script` has filled.
async fn project(script: &str) -> Result<Test> {
    let test = Test::start(pi::extensions![
        pi_extensions::bash,
        pi_extensions::checkpoint
    ])
    .await?;
    by_hand(&test, &format!("git init -q; {script}")).await?;
    Ok(test)
}

async fn by_hand(test: &Test, script: &str) -> Result<()> {
    let script =
        format!("export GIT_AUTHOR_NAME=A GIT_COMMITTER_NAME=A EMAIL=a@example.com; {script}");
    let output = test.context().exec("sh", ["-ec", &script]).await?;
    ensure!(output.status.success(), "{output:?}");
    Ok(())
}

async fn by_model(test: &Test, command: &str) -> Result<()> {
    test.call("bash", json!({ "command": command })).await?;
    Ok(())
}

async fn agree_to(test: &Test, command: &str) -> Result<()> {
    test.answer(true).prompt(command).await?;
    ensure!(test.errors().is_empty(), "{:?}", test.errors());
    Ok(())
}

fn read(test: &Test, path: &str) -> String {
    std::fs::read_to_string(test.cwd().join(path)).unwrap_or("missing".into())
}

fn stores(test: &Test) -> Vec<std::path::PathBuf> {
    pi::fs::entries(&test.cwd().with_file_name("agent/checkpoints"))
}

#[pi::test]
async fn undo_goes_back_prompt_by_prompt_asks_first_and_tells_the_model() -> Result<()> {
    let test = project("printf 0 >a").await?;
    by_model(&test, "cat a; git status").await?;
    assert!(stores(&test).is_empty());
    for command in ["printf 1 >a", "printf 2 >a; printf new >b", "sleep 0"] {
        by_model(&test, command).await?;
    }

    test.answer(false).prompt("/undo").await?;
    assert_has!(
        format!("{:?}", test.dialogs().last()),
        r"revert a\ndelete b"
    );
    assert_eq!(read(&test, "a"), "2");
    for (command, expected) in [
        ("/undo", "1"),
        ("/undo", "0"),
        ("/redo", "1"),
        ("/redo", "2"),
        ("/undo", "1"),
    ] {
        agree_to(&test, command).await?;
        assert_eq!(read(&test, "a"), expected);
    }

    by_model(&test, "printf 3 >a").await?;
    assert_has!(
        format!("{:?}", test.requests().last()),
        "The user has undone the changes"
    );
    test.prompt("/redo").await?;
    assert_eq!(test.notices().last().unwrap(), "There is nothing to redo.");
    Ok(())
}

#[pi::test]
async fn diff_shows_the_sessions_changes_and_not_the_users() -> Result<()> {
    let test = project("echo old >a").await?;
    by_model(&test, "echo new >a").await?;
    by_hand(&test, "echo mine >b").await?;
    let screen = test.screen();
    let shown = screen.write("/diff\n").await.expect("-old\n+new").await;
    assert_lacks!(shown, "mine");
    Ok(())
}

#[pi::test]
async fn what_the_user_has_changed_since_is_never_lost() -> Result<()> {
    let test = project("printf template >config").await?;
    by_model(&test, "mv config example; echo config >.gitignore").await?;
    by_hand(&test, "printf real >config; printf mine >other").await?;
    agree_to(&test, "/undo").await?;
    assert_eq!(
        [read(&test, "config"), read(&test, "other")],
        ["template", "mine"]
    );
    agree_to(&test, "/redo").await?;
    assert_eq!(read(&test, "config"), "real");
    Ok(())
}

#[pi::test]
async fn a_file_that_was_only_ignored_is_not_deleted() -> Result<()> {
    let test = project("echo .env >.gitignore; printf key >.env; mkdir logs; sleep 0.02").await?;
    by_model(&test, "rm .gitignore; touch logs/new").await?;
    agree_to(&test, "/undo").await?;
    assert_eq!(
        [read(&test, ".env"), read(&test, "logs/new")],
        ["key", "missing"]
    );
    assert!(test.cwd().join("logs").is_dir());
    Ok(())
}

#[pi::test]
async fn all_comes_back_even_without_the_repository() -> Result<()> {
    let test = project(
        "echo '*.gen' >.gitignore; printf 1 >a.gen; git add -f a.gen; git init -q inner; printf 2 >inner/b; \
         mkdir -m 700 private; printf 3 >private/c; chmod 600 private/c",
    ).await?;
    by_model(&test, "rm -rf .git .gitignore *").await?;
    agree_to(&test, "/undo").await?;
    assert_eq!(
        ["a.gen", "inner/b", "private/c"].map(|path| read(&test, path)),
        ["1", "2", "3"]
    );
    let mode = |path| {
        test.cwd()
            .join(path)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!([mode("private"), mode("private/c")], [0o700, 0o600]);
    Ok(())
}

#[pi::test]
async fn what_cannot_be_saved_is_named_and_left_alone() -> Result<()> {
    let test = project("truncate -s 17M large; printf small >grows; mkdir folder; printf 1 >folder/a; echo folder >.git/info/exclude; git add -f folder").await?;
    by_model(
        &test,
        "rm -r large folder; truncate -s 17M grows; ln -s .. folder; touch new",
    )
    .await?;
    assert_has!(
        test.notices().join("\n"),
        "/undo cannot bring back these files:\nlarge: larger than 16 MiB"
    );
    agree_to(&test, "/undo").await?;
    let report = test.notices().join("\n");
    for part in [
        "not restored",
        "large: it was not recorded",
        "grows: what is there cannot be saved",
        "folder/a: folder is no folder now",
    ] {
        assert_has!(report, part);
    }
    assert_eq!(test.cwd().join("grows").metadata()?.len(), 17 << 20);
    assert_eq!(
        [read(&test, "new"), read(&test, "../a")],
        ["missing", "missing"]
    );
    Ok(())
}

#[pi::test]
async fn the_question_names_what_the_user_has_changed_since() -> Result<()> {
    let test = project("").await?;
    by_model(&test, "echo a >a; echo b >b").await?;
    by_hand(&test, "echo mine >>a").await?;
    test.answer(false).prompt("/undo").await?;
    let pi::ui::Dialog::Confirm { message, .. } = test.dialogs().remove(0) else {
        bail!("no question")
    };
    assert!(message.ends_with("which is undone too:\na"), "{message}");
    Ok(())
}

#[pi::test]
async fn the_history_that_a_moved_repository_leaves_behind_is_named() -> Result<()> {
    let test = project("git init -q old; printf 0 >old/a").await?;
    by_model(&test, "mv old new").await?;
    agree_to(&test, "/undo").await?;
    assert_eq!(read(&test, "old/a"), "0");
    assert_has!(format!("{:?}", test.dialogs()), "new/.git: history");
    assert_has!(test.notices().join("\n"), "new/.git: history");
    Ok(())
}
