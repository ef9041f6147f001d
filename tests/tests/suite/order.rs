//! The calls of one reply see each other's effects in order, and otherwise run side by side.

use pi::testing::Scripted;

use crate::prelude::*;

mod outside {
    use crate::prelude::*;

    pi::extension!("outside");

    #[pi::params]
    #[serde(rename_all = "camelCase")]
    struct Target {
        file_name: String,
    }

    /// Add a line to a file.
    #[pi::tool(writes = file_name)]
    fn stamp(target: Target, ctx: Context) -> Result<()> {
        let path = ctx.cwd().join(target.file_name);
        Ok(std::fs::write(
            &path,
            std::fs::read_to_string(&path)? + "stamped\n",
        )?)
    }

    /// The same, without saying so beforehand.
    #[pi::tool]
    async fn stamp_undeclared(target: Target, ctx: ToolContext) -> Result<()> {
        let inner = (*ctx).clone();
        ctx.change_files(move || stamp(target, inner)).await
    }
}

async fn start() -> Result<Test> {
    let tools = pi::extensions![
        pi_extensions::read,
        pi_extensions::write,
        pi_extensions::bash,
        outside,
        probe
    ];
    Test::setup(tools).file("a", "original\n").start().await
}

fn bash(command: &str) -> Scripted {
    call("bash", json!({ "command": command, "timeout": 10 }))
}

fn read(test: &Test, name: &str) -> String {
    std::fs::read_to_string(test.cwd().join(name)).unwrap()
}

#[pi::test]
async fn file_calls_follow_an_earlier_command_and_precede_a_later_one() -> Result<()> {
    let test = start().await?;
    let batch = bash("sleep 0.05; mv a a.bak")
        .and_call("write", json!({ "path": "a", "content": "new" }))
        .and_call("bash", json!({ "command": "sleep 0.05; cp a b" }))
        .and_call("read", json!({ "path": "b" }))
        .and_call("bash", json!({ "command": "rm b" }));
    test.replies([batch]).chat("go", "done").await?;
    assert_eq!(
        [read(&test, "a.bak"), read(&test, "a")],
        ["original\n", "new"]
    );
    assert_eq!(test.tool_results()[3], "new");
    Ok(())
}

#[pi::test]
async fn an_extensions_tool_is_ordered_too() -> Result<()> {
    let target = json!({ "fileName": "a" });
    let relayed = json!({ "tool": "stamp", "arguments": target });
    for (tool, arguments) in [
        ("stamp", &target),
        ("stamp_undeclared", &target),
        ("relay", &relayed),
    ] {
        let test = start().await?;
        let batch = bash("sleep 0.05; echo first >a").and_call(tool, arguments.clone());
        test.replies([batch.and_call("read", json!({ "path": "a" }))])
            .chat("go", "done")
            .await?;
        assert_eq!(test.tool_results()[2], "first\nstamped\n", "{tool}");
    }
    Ok(())
}

#[pi::test]
async fn commands_run_side_by_side() -> Result<()> {
    let test = start().await?;
    let waiting = bash("until [ -e b ]; do sleep 0.01; done 2>/dev/null; echo met >&2");
    let other = json!({ "command": "git status >/dev/null 2>&1; echo other" });
    test.replies([waiting.and_call("bash", other)]);
    let end_the_wait = async {
        while test.tool_results().is_empty() {
            pi::tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        Ok(std::fs::write(test.cwd().join("b"), "")?)
    };
    pi::tokio::try_join!(test.chat("go", "done"), end_the_wait)?;
    assert_eq!(test.tool_results(), ["other", "met"]);
    Ok(())
}

#[pi::test]
async fn effects_are_read_from_the_params() -> Result<()> {
    let test = start().await?;
    let effects = test
        .context()
        .effects("stamp", &json!({ "fileName": "a" }))?
        .unwrap();
    assert_eq!(effects.writes, [test.cwd().join("a")]);
    assert_eq!(test.context().effects("echo", &text("hi"))?, None);
    Ok(())
}

#[pi::test]
async fn a_command_that_changes_files_runs_alone() -> Result<()> {
    for change in [
        "rm a",
        "echo new >a",
        "sed -i s/original/new/ a",
        "find . -name a -exec mv {} b ';'",
        "echo a | xargs rm",
        "sh -c 'echo new | tee a'",
        "sh change.sh",
        ". ./change.sh",
    ] {
        let test = start().await?;
        std::fs::write(test.cwd().join("change.sh"), "echo new >a")?;
        let batch = bash("sleep 0.1; cat a")
            .and_call(
                "bash",
                json!({ "command": format!("sleep 0.03; {change}") }),
            )
            .and_call("bash", json!({ "command": "cat a" }));
        test.replies([batch]).chat("go", "done").await?;
        assert_eq!(test.tool_results()[0], "original", "{change}");
        assert_ne!(test.tool_results()[2], "original", "{change}");
    }
    Ok(())
}
