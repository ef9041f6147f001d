use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{run, utf16, with_files};
use crate::prelude::*;

fn path(path: &str) -> Value {
    json!({ "path": path })
}

#[pi::test]
async fn read_pages_decodes_and_declines() -> Result<()> {
    let long: String = (1..=2500).map(|line| format!("{line}\n")).collect();
    let wide = utf16("\u{feff}héllo");
    let test = with_files(&[
        ("long", long.as_bytes()),
        ("wide", &wide),
        ("binary", b"a\0b"),
        ("dot", &pictures::dot()),
    ])
    .await?;
    test.context().exec("mkfifo", ["pipe"]).await?;
    assert!(
        run(&test, "read", path("long"))
            .await?
            .ends_with("2000\n\n[Lines 1 to 2000. Go on with offset=2001.]")
    );
    assert_eq!(
        run(&test, "read", json!({ "path": "long", "offset": 2499 })).await?,
        "2499\n2500\n"
    );
    assert_has!(
        run(&test, "read", json!({ "path": "long", "offset": 2501 })).await?,
        "past the last line, 2500"
    );
    assert_eq!(run(&test, "read", path("wide")).await?, "héllo");
    assert_eq!(
        run(&test, "read", path("binary")).await?,
        "cannot read binary: it is a binary file"
    );
    assert_eq!(
        run(&test, "read", path("pipe")).await?,
        "cannot read pipe: it is not a regular file"
    );
    assert_eq!(
        test.call("read", path("dot")).await?.content[1],
        Content::image(&pictures::dot())?
    );
    Ok(())
}

#[pi::test]
async fn a_path_is_tried_literally_first() -> Result<()> {
    let test = with_files(&[
        ("@a", b"literal"),
        ("a", b"tidied"),
        ("b", b"tidied"),
        ("~/c", b"literal"),
    ])
    .await?;
    for (name, expected) in [("@a", "literal"), ("@b", "tidied"), ("~/c", "literal")] {
        assert_eq!(run(&test, "read", path(name)).await?, expected);
    }
    Ok(())
}

#[pi::test]
async fn a_write_keeps_the_mode_and_the_links() -> Result<()> {
    let test = with_files(&[("script", b"old"), ("shared", b"a longer old text")]).await?;
    let at = |name| test.cwd().join(name);
    fs::set_permissions(at("script"), fs::Permissions::from_mode(0o751))?;
    symlink("script", at("soft"))?;
    fs::hard_link(at("shared"), at("hard"))?;
    for name in ["soft", "hard", "new/folder/file"] {
        run(&test, "write", json!({ "path": name, "content": "new" })).await?;
    }
    assert!(
        ["script", "shared", "new/folder/file"]
            .iter()
            .all(|name| fs::read(at(name)).unwrap() == b"new")
    );
    assert!(
        at("soft").is_symlink() && at("script").metadata()?.permissions().mode() & 0o777 == 0o751
    );
    Ok(())
}

#[pi::test]
async fn searches_honour_gitignore_and_their_limits() -> Result<()> {
    let files: [(&str, &[u8]); 5] = [
        (".gitignore", b"out/\n"),
        ("out/a.rs", b"needle"),
        ("src/a.rs", b"x\r\nNeedle(\r\n"),
        ("b.md", b"needle"),
        ("c", b"\0needle"),
    ];
    let test = with_files(&files).await?;
    assert_eq!(
        run(
            &test,
            "grep",
            json!({ "pattern": "needle", "ignoreCase": true })
        )
        .await?,
        "b.md:1: needle\nsrc/a.rs:2: Needle("
    );
    let literal = json!({ "pattern": "e(", "literal": true, "glob": "*.rs", "context": 1 });
    assert_eq!(
        run(&test, "grep", literal).await?,
        "src/a.rs-1- x\nsrc/a.rs:2: Needle("
    );
    assert_has!(
        run(&test, "grep", json!({ "pattern": "e(" })).await?,
        "not valid"
    );
    assert_eq!(
        run(&test, "find", json!({ "pattern": "*.rs" })).await?,
        "src/a.rs"
    );
    assert_has!(
        run(&test, "find", json!({ "pattern": "*", "limit": 1 })).await?,
        "raise `limit`"
    );
    assert_eq!(
        run(&test, "ls", json!({})).await?,
        ".gitignore\nb.md\nc\nout/\nsrc/"
    );
    Ok(())
}
