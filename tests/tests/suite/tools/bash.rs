use std::os::unix::fs::PermissionsExt;

use pi_tests::is_alive;

use super::{run, with_files};
use crate::prelude::*;

fn command(command: &str) -> Value {
    json!({ "command": command })
}

#[pi::test]
async fn it_reports_both_streams_and_the_status_and_has_no_input_or_terminal() -> Result<()> {
    let test = with_files(&[]).await?;
    let script = "cat; echo out; echo err >&2; { : </dev/tty; } 2>/dev/null || exit 3";
    assert_eq!(
        test.call("bash", command(script)).await?,
        ToolOutput::error("out\nerr\n\n[Exit status 3.]")
    );
    assert_has!(
        run(
            &test,
            "bash",
            json!({ "command": "sleep 600", "timeout": 0.05 })
        )
        .await?,
        "time-out of 50ms"
    );
    Ok(())
}

#[pi::test]
async fn it_returns_while_a_child_lives_on() -> Result<()> {
    let test = with_files(&[]).await?;
    let child = run(&test, "bash", command("sleep 600 & echo $!")).await?;
    assert!(is_alive(&child));
    assert!(test.context().exec("kill", [child]).await?.status.success());
    Ok(())
}

#[pi::test]
async fn an_abort_ends_the_whole_group() -> Result<()> {
    let test = with_files(&[]).await?;
    test.replies([call(
        "bash",
        command("sleep 600 & echo $! >child; echo started; wait"),
    )])
    .agent()
    .submit("go".into())
    .await?;
    test.until(|test| test.has_seen("tool_execution_update"))
        .await;
    test.agent().abort();
    test.agent().idle().await;
    let child = std::fs::read_to_string(test.cwd().join("child"))?;
    assert!(eventually(|| !is_alive(&child)));
    Ok(())
}

#[pi::test]
async fn a_flood_keeps_its_tail_in_whole_characters_and_spills_privately() -> Result<()> {
    let output = with_files(&[])
        .await?
        .call(
            "bash",
            command("yes 🦀 | head -n 200000 | tr -d '\\n'; printf end"),
        )
        .await?;
    let text = output.to_text();
    let spill = output.details["fullOutputPath"].as_str().unwrap();
    assert!(
        text.starts_with('🦀')
            && text.contains("🦀end\n")
            && !text.contains('\u{fffd}')
            && text.len() < 52_000
    );
    let file = std::fs::metadata(spill)?;
    assert_eq!(
        (file.len(), file.permissions().mode() & 0o777),
        (800_003, 0o600)
    );
    Ok(std::fs::remove_file(spill)?)
}

#[test]
fn commands_get_no_credentials_unless_a_setting_passes_them() {
    let world = world();
    let seen = || {
        let mut call = world.command(&[
            "ext",
            "call",
            "bash",
            r#"{"command": "echo $ANTHROPIC_API_KEY/$OTHER"}"#,
        ]);
        pi_tests::world::finish(
            call.env("ANTHROPIC_API_KEY", "secret")
                .env("OTHER", "plain"),
        )
        .ok()
    };
    assert_eq!(seen(), "/plain\n");
    world.settings(json!({ "shellPassEnv": ["ANTHROPIC_API_KEY"] }));
    assert_eq!(seen(), "secret/plain\n");
}
