//! An undo after a prompt has moved, packed or changed what git ignores.

use std::os::unix::fs::PermissionsExt;

use super::{agree_to, by_hand, by_model, project, read};
use crate::prelude::*;

async fn with_ignored_files() -> Result<Test> {
    project(
        "printf 'data\\n.env\\n*.db\\nhidden\\ntarget\\n' >.gitignore
         mkdir -m 700 data src target; printf rows >data/a; printf key >.env; printf db >a.db
         printf local >src/b.db; printf built >target/app
         for f in config seen src/code; do printf $f >$f; done",
    )
    .await
}

/// The copy of `path` that an undo has set aside, if it has made exactly one folder.
fn copy_of(test: &Test, path: &str) -> Option<String> {
    let folders = pi::fs::entries(&test.cwd().with_file_name("agent/set-aside"));
    let [folder] = &folders[..] else {
        return None;
    };
    assert_has!(test.notices().join("\n"), &folder.display().to_string());
    std::fs::read_to_string(folder.join(path)).ok()
}

#[pi::test]
async fn a_moved_file_goes_back() -> Result<()> {
    let test = with_ignored_files().await?;
    let moves = "mv data data2; mv .env env.txt; mv a.db config; mv seen hidden; mv src lib";
    by_model(&test, moves).await?;
    for command in ["/undo", "/redo", "/undo"] {
        agree_to(&test, command).await?;
        assert_eq!(
            ["data/a", ".env", "a.db", "hidden"].map(|path| read(&test, path)),
            ["rows", "key", "db", "seen"]
        );
    }
    assert_eq!(
        ["config", "seen", "src/code", "env.txt"].map(|path| read(&test, path)),
        ["config", "seen", "src/code", "missing"]
    );
    assert!(!test.cwd().join("data2").exists());
    let mode = test.cwd().join("data").metadata()?.permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    assert_eq!(read(&test, "src/b.db"), "local");
    assert!(!test.cwd().join("lib").exists());
    agree_to(&test, "/redo").await?;
    assert_eq!(read(&test, "lib/b.db"), "local");
    assert_eq!(copy_of(&test, "env.txt"), None);
    Ok(())
}

#[pi::test]
async fn what_may_hold_a_file_that_is_gone_gets_a_copy() -> Result<()> {
    for (prompts, copy) in [
        (&["tr a-z A-Z <a.db >packed; rm a.db"][..], "packed"),
        (&["mv a.db moved", "sed -i s/db/DB/ moved"], "moved"),
        (&["mv a.db config; sed -i s/db/DB/ config"], "config"),
        (&["mv a.db old; echo new >a.db"], "old"),
        (&["mv a.db real; ln -s real a.db"], "real"),
    ] {
        let test = with_ignored_files().await?;
        for command in prompts {
            by_model(&test, command).await?;
        }
        for _ in prompts {
            agree_to(&test, "/undo").await?;
        }
        assert_has!(test.notices().join("\n"), "a.db: it ");
        let content = copy_of(&test, copy).unwrap_or_default();
        assert_eq!(content.to_lowercase(), "db", "{prompts:?}");
        assert_eq!(read(&test, "config"), "config");
    }
    Ok(())
}

#[pi::test]
async fn only_what_the_prompt_did_to_the_users_files_is_named() -> Result<()> {
    let test = with_ignored_files().await?;
    by_model(&test, "printf new >new; printf more >>a.db; rm -r target").await?;
    by_hand(&test, "rm .env; printf more >>data/a").await?;
    agree_to(&test, "/undo").await?;
    let notices = test.notices().join("\n");
    assert!(
        notices.contains("restored:\na.db: it has changed, and git ignores it\nThe deleted"),
        "{notices}"
    );
    assert_eq!(copy_of(&test, "new").as_deref(), Some("new"));
    Ok(())
}

#[pi::test]
async fn a_file_is_noted_in_a_folder_that_had_none_before() -> Result<()> {
    let test = project("mkdir one two; echo x | tee one/a two/a two/b; sleep 0.03").await?;
    by_model(&test, "touch new").await?;
    by_hand(&test, "echo b >.gitignore; printf key >one/b").await?;
    by_model(&test, "mv one/b first; mv two/b second").await?;
    agree_to(&test, "/undo").await?;
    assert_eq!(
        ["one/b", "two/b"].map(|path| read(&test, path)),
        ["key", "x\n"]
    );
    Ok(())
}

#[pi::test]
async fn a_file_that_cannot_be_moved_back_has_a_copy() -> Result<()> {
    for script in [
        "mv data store; ln -s store data",
        "mv data store; touch data",
    ] {
        let test = with_ignored_files().await?;
        by_model(&test, script).await?;
        agree_to(&test, "/undo").await?;
        assert_eq!(copy_of(&test, "store/a").as_deref(), Some("rows"));
    }
    Ok(())
}

#[pi::test]
async fn files_beyond_the_limit_are_not_lost() -> Result<()> {
    let test = project(
        "echo 'images/*.png' >.gitignore; mkdir images; echo text >images/about
         for i in $(seq 5100); do echo $i >images/$i.png; done",
    )
    .await?;
    by_model(&test, "mv images pictures").await?;
    agree_to(&test, "/undo").await?;
    let mut names = (1..=5100).map(|number| format!("{number}.png"));
    let unnoted = names.find(|name| !test.cwd().join("images").join(name).exists());
    assert!(copy_of(&test, &format!("pictures/{}", unnoted.unwrap())).is_some());
    Ok(())
}
