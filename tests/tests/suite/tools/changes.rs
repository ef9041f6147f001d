//! A write loses nothing that the model has not seen.

use std::fs;

use super::{run, with_files};
use crate::prelude::*;

fn write(path: &str, content: &str) -> Value {
    json!({ "path": path, "content": content })
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] })
}

#[pi::test]
async fn a_tidied_path_is_read_and_never_written() -> Result<()> {
    let test = with_files(&[
        ("types/a.ts", b"precious"),
        ("re\u{301}sume\u{301}/e\u{301}", b"found"),
    ])
    .await?;
    assert_eq!(
        run(&test, "read", json!({ "path": "@types/a.ts" })).await?,
        "precious"
    );
    assert_eq!(
        run(&test, "read", json!({ "path": "r\u{e9}sum\u{e9}/\u{e9}" })).await?,
        "found"
    );
    assert_has!(
        run(&test, "edit", edit("@types/a.ts", "precious", "x")).await?,
        r#"if you mean "types/a.ts""#
    );
    run(&test, "write", write("@types/a.ts", "new")).await?;
    assert_eq!(fs::read_to_string(test.cwd().join("@types/a.ts"))?, "new");
    assert_eq!(
        fs::read_to_string(test.cwd().join("types/a.ts"))?,
        "precious"
    );
    Ok(())
}

#[pi::test]
async fn write_refuses_a_file_that_has_changed_since_it_was_read() -> Result<()> {
    for reloads in [false, true] {
        let test = with_files(&[("a", b"one\n")]).await?;
        let file = test.cwd().join("a");
        test.call("read", json!({ "path": "a" })).await?;
        test.call("edit", edit("a", "one", "two")).await?;
        assert!(!test.call("write", write("./a", "three\n")).await?.is_error);

        fs::write(&file, "three\nthe user's line\n")?;
        // An edit keeps the user's line, and does not show it to the model.
        test.call("edit", edit("a", "three", "four")).await?;
        if reloads {
            test.context().reload().await?;
        }
        assert_has!(
            test.call("write", write("a", "five\n")).await?.to_text(),
            "changed since you last read it"
        );
        assert_eq!(fs::read_to_string(&file)?, "four\nthe user's line\n");

        run(&test, "read", json!({ "path": "a" })).await?;
        assert!(!test.call("write", write("a", "five\n")).await?.is_error);
    }
    Ok(())
}

#[pi::test]
async fn edits_may_come_as_text_with_real_line_breaks() -> Result<()> {
    let test = with_files(&[("a", b"red\n")]).await?;
    let edits = "[{\"oldText\": \"red\", \"newText\": \"green\n\t\\\"blue\\\"\"}]";
    run(&test, "edit", json!({ "path": "a", "edits": edits })).await?;
    assert_eq!(
        fs::read_to_string(test.cwd().join("a"))?,
        "green\n\t\"blue\"\n"
    );
    Ok(())
}

#[cfg(target_os = "linux")]
#[pi::test]
async fn a_replaced_file_keeps_its_owner_acl_and_attributes() -> Result<()> {
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{XattrFlags, getxattr, setxattr};

    let test = with_files(&[("a", b"one")]).await?;
    let file = test.cwd().join("a");
    // The kernel's form of `user::rw-,user:4321:rw-,group::---,mask::rw-,other::---`.
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, rights, id) in [
        (1_u16, 6_u16, u32::MAX),
        (2, 6, 4321),
        (4, 0, u32::MAX),
        (16, 6, u32::MAX),
        (32, 0, u32::MAX),
    ] {
        acl.extend(
            [
                &tag.to_le_bytes()[..],
                &rights.to_le_bytes(),
                &id.to_le_bytes(),
            ]
            .concat(),
        );
    }
    let attributes = [
        ("system.posix_acl_access", acl),
        ("user.tag", b"x".to_vec()),
    ];
    for (name, value) in &attributes {
        setxattr(&file, *name, value, XattrFlags::empty())?;
    }
    if rustix::process::getuid().is_root() {
        std::os::unix::fs::chown(&file, Some(4322), Some(4323))?;
    }
    let before = fs::metadata(&file)?;

    assert_has!(
        run(&test, "edit", edit("a", "one", "two")).await?,
        "Made 1 change"
    );
    let after = fs::metadata(&file)?;
    assert_eq!(
        [after.uid(), after.gid(), after.mode()],
        [before.uid(), before.gid(), before.mode()]
    );
    for (name, value) in attributes {
        let mut kept = [0; 100];
        let length = getxattr(&file, name, &mut kept)?;
        assert_eq!(kept[..length], value);
    }
    Ok(())
}

#[test]
fn a_write_in_place_that_is_killed_leaves_a_whole_backup() {
    let world = world();
    let file = world.file("a", "the old content");
    fs::hard_link(&file, world.cwd.join("b")).unwrap();
    let arguments = write("a", &"new ".repeat(1000)).to_string();
    // The kernel kills a process that writes past this limit.
    let mut limited = world.command_after(
        "ulimit -c 0 -f 1",
        &["--no-session", "ext", "call", "write", &arguments],
    );
    assert_eq!(pi_tests::world::finish(&mut limited).status, None);
    let backups = || {
        let is_backup = |path: &std::path::PathBuf| {
            path.extension()
                .is_some_and(|extension| extension == "pi-backup")
        };
        pi::fs::entries(&world.cwd)
            .into_iter()
            .filter(is_backup)
            .collect::<Vec<_>>()
    };
    assert_eq!(world.read(&backups()[0]), "the old content");

    world.run(&["ext", "call", "write", &arguments]).ok();
    assert_eq!(world.read("b").len(), 4000);
    assert_eq!(backups().len(), 1);
}
