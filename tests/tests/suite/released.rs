//! Files that the first release stored still open, whole. `tests/released/README.md` says how they
//! were made.

use std::path::{Path, PathBuf};

use pi::Navigation;

use crate::prelude::*;

/// Where the project was. The files name it, so they are rewritten for the test's own folder.
const OLD_PROJECT: &str = "/tmp/released/project";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("released")
        .join(name)
}

/// The first release names a project's checkpoints by the 64-bit FNV-1a hash of its path's length
/// and bytes.
fn checkpoint_folder(project: &str) -> String {
    let length = project.len().to_ne_bytes();
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    for byte in length.into_iter().chain(project.bytes()) {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    }
    format!("{hash:016x}")
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    std::fs::create_dir_all(to)?;
    for path in pi::fs::entries(from) {
        let copy = to.join(path.file_name().unwrap());
        if path.is_dir() {
            copy_folder(&path, &copy)?;
        } else {
            std::fs::copy(&path, copy)?;
        }
    }
    Ok(())
}

/// An agent that has resumed the stored session, in the project as that session left it.
async fn resume() -> Result<Test> {
    let test = Test::setup(pi::extensions![pi_extensions::standard])
        .file(
            "../agent/settings.json",
            std::fs::read(fixture("settings.json"))?,
        )
        .file("../agent/auth.json", std::fs::read(fixture("auth.json"))?)
        .file("notes.txt", "second\n")
        .start()
        .await?;
    test.context().exec("git", ["init", "--quiet"]).await?;

    let project = test.cwd().to_str().unwrap();
    let agent_dir = test.cwd().with_file_name("agent");
    for name in ["guard.json", "session.jsonl"] {
        let text = std::fs::read_to_string(fixture(name))?;
        std::fs::write(agent_dir.join(name), text.replace(OLD_PROJECT, project))?;
    }
    let stored = fixture("checkpoints").join(checkpoint_folder(OLD_PROJECT));
    let checkpoints = agent_dir
        .join("checkpoints")
        .join(checkpoint_folder(project));
    copy_folder(&stored, &checkpoints)?;
    // The release made this folder too, but git does not keep an empty one.
    std::fs::create_dir(checkpoints.join("refs"))?;

    test.context()
        .switch_session(&agent_dir.join("session.jsonl"))
        .await?;
    Ok(test)
}

#[pi::test]
async fn a_session_opens_with_all_its_entries_and_stored_values() -> Result<()> {
    let test = resume().await?;
    let stored = json_lines(&std::fs::read_to_string(fixture("session.jsonl"))?);
    let entries = test.context().session()?.entries();
    for (entry, line) in entries.iter().zip(&stored[1..]) {
        assert_eq!(entry.id, line["id"]);
    }
    assert!(entries.len() >= stored.len() - 1);

    test.prompt("/todo").await?;
    assert_has!(
        test.notices().join("\n"),
        "[x] Write the notes\n[ ] Ship them"
    );
    let change = json!({ "command": "touch a" });
    assert_has!(
        test.context().call_tool("bash", change).await?.to_text(),
        "In plan mode"
    );
    assert!(test.errors().is_empty());
    Ok(())
}

#[pi::test]
async fn a_saved_key_and_a_saved_always_hold() -> Result<()> {
    let test = resume().await?;
    let key = test.context().models().api_key("groq").await?;
    assert_eq!(key.as_deref(), Some("fixture-key-1234"));

    test.prompt("/plan").await?;
    // The project has no remote, so this pushes nothing.
    let push = json!({ "command": "git push --force" });
    assert_has!(
        test.context().call_tool("bash", push).await?.to_text(),
        "Exit status"
    );
    assert!(test.dialogs().is_empty());
    Ok(())
}

#[pi::test]
async fn a_checkpoint_is_restored() -> Result<()> {
    let test = resume().await?;
    let before_change = test.entry_id(r#"bash {"command":"echo second >notes.txt"}"#);
    test.answer(true);
    test.context()
        .navigate_tree(&before_change, Navigation::default())
        .await?;
    assert_eq!(
        std::fs::read_to_string(test.cwd().join("notes.txt"))?,
        "first\n"
    );
    Ok(())
}
