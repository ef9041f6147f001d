use super::{bash, harmless};
use crate::prelude::*;

const EXTENSIONS: pi::Bundle = pi::extensions![harmless, pi_extensions::plan];

#[pi::test]
async fn only_what_reads_gets_through() -> Result<()> {
    let test = Test::setup(EXTENSIONS).flag("plan", "true").start().await?;
    for command in [
        "cd src && ls | sort | head -5 2>/dev/null",
        "git log --oneline; git branch -a",
        "sed -n 1,20p a",
        "find . -name '*.rs'",
    ] {
        assert_eq!(bash(&test, command).await?, "ran", "{command}");
    }
    let changes = [
        "echo a >b",
        "ls $(rm a)",
        "git branch new",
        "git -c core.pager=x log",
        "sed -i 1d a",
        "sed -n 'w b' a",
        "find . -delete",
        "sort -o a a",
        "cargo build",
        "scripts/test",
        "sort --out=a a",
        "cat <<END\n`touch a`\nEND",
        "$TOOL",
        "ls '",
        "uniq *.txt",
        "ls | xargs uniq",
        "cat a | uniq - b",
        "[ a > b ]",
        "GIT_TRACE=x git log",
        "env -S'touch a'",
    ];
    for command in changes {
        assert_has!(bash(&test, command).await?, "Plan mode is on");
    }
    assert_eq!(test.call("read", json!({})).await?.to_text(), "ran");
    assert_has!(
        test.call("write", json!({ "path": "a" })).await?.to_text(),
        "the tool `write`"
    );
    assert_has!(test.requests()[0].system_prompt, "Plan mode is on");
    Ok(())
}

#[pi::test]
async fn the_command_and_the_shortcut_toggle_it_and_it_outlasts_a_reload() -> Result<()> {
    let test = Test::start(EXTENSIONS).await?;
    assert_eq!(bash(&test, "make").await?, "ran");
    test.prompt("/plan").await?;
    test.context().reload().await?;
    assert_has!(bash(&test, "make").await?, "Plan mode is on");
    test.agent().run_shortcut("ctrl+alt+p".parse()?).await?;
    assert_eq!(bash(&test, "make").await?, "ran");
    Ok(())
}

#[test]
fn a_session_that_began_with_the_flag_is_resumed_in_plan_mode() {
    let world = world();
    world
        .run(&["--plan", "--model", "offline", "-p", "hi"])
        .ok();
    assert_has!(
        world
            .run(&["-c", "-p", r#"bash {"command": "touch a"}"#])
            .ok(),
        "In plan mode"
    );
}
