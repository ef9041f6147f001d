use pi::{ForkPosition, Navigation};

use crate::prelude::*;

/// A repository with staged, stashed and ignored files, after a turn that changes, adds and removes
/// one each.
async fn after_changes() -> Result<Test> {
    let setup = Test::setup(pi::extensions![
        pi_extensions::bash,
        pi_extensions::checkpoint
    ])
    .settings(json!({ "checkpoint": { "enabled": true } }));
    let test = setup
        .file("a", "old\r\n")
        .file("b", "kept")
        .file(".gitattributes", "* text=auto\n")
        .start()
        .await?;
    let prepare = "git init -q && git config user.email a@example.com && git config user.name A && \
                   git add b && git commit -qm b && echo stashed >b && git stash -q && git add a && \
                   echo log >.git/info/exclude && git init -q nested";
    assert!(
        test.context()
            .exec("sh", ["-c", prepare])
            .await?
            .status
            .success()
    );
    test.call(
        "bash",
        json!({ "command": "echo new >a; rm b; echo made >c; echo ignored >log" }),
    )
    .await?;
    Ok(test)
}

fn files(test: &Test) -> [String; 4] {
    ["a", "b", "c", "log"]
        .map(|name| std::fs::read_to_string(test.cwd().join(name)).unwrap_or_default())
}

async fn repository(test: &Test) -> Result<Vec<u8>> {
    Ok(test
        .context()
        .exec("sh", ["-c", "find .git -type f | sort | xargs cksum"])
        .await?
        .stdout)
}

#[pi::test]
async fn a_move_restores_the_files_both_ways_and_leaves_the_repository_alone() -> Result<()> {
    let test = after_changes().await?;
    let before = repository(&test).await?;
    test.answer(true).answer(true);
    let ctx = test.context();
    ctx.navigate_tree(&test.entry_id("Call bash."), Navigation::default())
        .await?;
    assert_eq!(files(&test), ["old\r\n", "kept", "", "ignored\n"]);
    assert_has!(
        format!("{:?}", test.dialogs()[0]),
        r"revert a\nbring back b\ndelete c"
    );
    ctx.navigate_tree(&test.entry_id("Done."), Navigation::default())
        .await?;
    assert_eq!(files(&test), ["new\n", "", "made\n", "ignored\n"]);
    assert_eq!((repository(&test).await?, test.errors()), (before, vec![]));
    Ok(())
}

#[pi::test]
async fn a_fork_restores_only_if_the_user_agrees() -> Result<()> {
    for (agrees, expected) in [(false, "new\n"), (true, "old\r\n")] {
        let test = after_changes().await?;
        test.answer(agrees)
            .context()
            .fork(&test.entry_id("Call bash."), ForkPosition::Before)
            .await?;
        assert_eq!(files(&test)[0], expected);
    }
    Ok(())
}

#[pi::test]
async fn changes_by_hand_are_not_lost_by_a_restore() -> Result<()> {
    let test = after_changes().await?;
    std::fs::write(test.cwd().join("a"), "by hand")?;
    let ctx = test.answer(true).answer(true).context();
    ctx.navigate_tree(&test.entry_id("Call bash."), Navigation::default())
        .await?;
    ctx.navigate_tree(&test.entry_id("Done."), Navigation::default())
        .await?;
    assert_eq!(files(&test)[0], "by hand");
    Ok(())
}
