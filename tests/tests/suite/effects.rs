//! An outside tool that declares its effects is treated as the base tools are.

use std::time::Duration;

use crate::prelude::*;

mod outside {
    use super::*;

    pi::extension!("outside");

    #[pi::params]
    struct Save {
        target: String,
    }

    /// Write a file, slowly.
    #[pi::tool(writes = target)]
    async fn save(params: Save, ctx: Context) -> Result<()> {
        pi::tokio::time::sleep(Duration::from_millis(30)).await;
        let environment = ctx.environment();
        let path = environment.cwd.join(params.target);
        Ok(environment.files.write(&path, b"saved")?)
    }

    #[pi::params]
    struct Script {
        script: String,
    }

    /// Pretend to run a script.
    #[pi::tool(runs = script)]
    fn pretend(params: Script) -> String {
        params.script
    }

    /// Look.
    #[pi::tool(read_only)]
    fn look() -> &'static str {
        "looked"
    }

    /// Say nothing of what is touched.
    #[pi::tool]
    fn silent() {}
}

const EXTENSIONS: pi::Bundle = pi::extensions![pi_extensions::standard, outside];

#[pi::test]
async fn it_is_guarded() -> Result<()> {
    let test = Test::start(EXTENSIONS).await?;
    let saved = test
        .call("save", json!({ "target": ".git/config" }))
        .await?;
    assert_has!(saved.to_text(), "The user did not allow it");
    let ran = test
        .call("pretend", json!({ "script": "git reset --hard" }))
        .await?;
    assert_has!(ran.to_text(), "The user did not allow it");
    assert!(!test.call("save", json!({ "target": "a" })).await?.is_error);
    assert_eq!(test.dialogs().len(), 2);
    Ok(())
}

#[pi::test]
async fn it_is_ordered() -> Result<()> {
    let test = Test::start(EXTENSIONS).await?;
    let save = call("save", json!({ "target": "a" }));
    test.replies([save.and_call("read", json!({ "path": "a" }))]);
    test.chat("go", "Done.").await?;
    assert_eq!(test.tool_results()[1], "saved");
    Ok(())
}

#[pi::test]
async fn plan_mode_lets_through_only_what_changes_nothing() -> Result<()> {
    let setup = Test::setup(EXTENSIONS)
        .flag("plan", "true")
        .tools(["+subagent"]);
    let test = setup.start().await?;
    for (tool, arguments) in [
        ("save", json!({ "target": "a" })),
        ("pretend", json!({ "script": "make" })),
        ("silent", json!({})),
    ] {
        assert_has!(
            test.call(tool, arguments).await?.to_text(),
            "Plan mode is on"
        );
    }
    assert_eq!(test.call("look", json!({})).await?.to_text(), "looked");
    assert_eq!(
        test.call("pretend", json!({ "script": "ls" }))
            .await?
            .to_text(),
        "ls"
    );

    test.replies([
        call("subagent", json!({ "task": "Save." })),
        call("save", json!({ "target": "a" })),
        say("I could not."),
    ]);
    test.chat("go", "Done.").await?;
    assert_eq!(test.tool_results().last().unwrap(), "I could not.");
    assert!(!test.cwd().join("a").exists());
    Ok(())
}
