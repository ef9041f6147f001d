//! How the model gets an exception, and what allows none. The agent folder stands for all that is
//! not writable, since the rest of a test's home is a temporary folder.

use crate::prelude::*;

const EXTENSIONS: pi::Bundle = pi::extensions![pi_extensions::standard];
const OUTSIDE: &str = "# no-sandbox\ntouch ../agent/x";

async fn bash(test: &Test, command: &str) -> Result<String> {
    Ok(test
        .call("bash", json!({ "command": command }))
        .await?
        .to_text())
}

/// Whether the command has made its file, which is removed again.
fn was_made(test: &Test) -> bool {
    std::fs::remove_file(test.cwd().join("../agent/x")).is_ok()
}

fn setup() -> pi::testing::Setup {
    Test::setup(EXTENSIONS).file("../agent/keep", "")
}

#[pi::test]
async fn a_denial_says_how_to_ask_and_the_user_allows_it_once_or_for_good() -> Result<()> {
    let test = setup().start().await?;
    assert_has!(
        bash(&test, "touch ../agent/x 2>&1 | tail").await?,
        "`# no-sandbox`"
    );
    assert!(test.dialogs().is_empty() && !was_made(&test));

    test.answer("No");
    assert_has!(bash(&test, OUTSIDE).await?, "did not allow");
    assert!(!was_made(&test));
    test.answer("Yes, this once");
    bash(&test, OUTSIDE).await?;
    assert!(was_made(&test));
    test.answer("Yes, always in this project");
    bash(&test, OUTSIDE).await?;
    bash(&test, OUTSIDE).await?;
    assert!(was_made(&test));
    assert_eq!(test.dialogs().len(), 3);

    bash(&test, "touch ../agent/x").await?;
    assert!(!was_made(&test));
    assert_has!(
        bash(&test, "# no-sandbox touch ../agent/x").await?,
        "All of this is a comment"
    );
    Ok(())
}

#[pi::test]
async fn a_rule_allows_only_what_it_names_and_with_nobody_to_ask_it_is_named() -> Result<()> {
    let settings = json!({ "guard": { "enabled": false, "allow": ["*", "outside:touch *"] } });
    let test = setup().settings(settings).without_ui().start().await?;
    bash(&test, OUTSIDE).await?;
    assert!(was_made(&test));
    assert_has!(
        bash(&test, &format!("{OUTSIDE}; make")).await?,
        r#"["outside:make"] to `guard.allow`"#
    );
    for command in [
        "PATH=. touch x",
        "./touch x",
        "touch x >y",
        "touch $(cat x)",
        "env -S'touch x'",
    ] {
        assert_has!(
            bash(&test, &format!("# no-sandbox\n{command}")).await?,
            "Blocked"
        );
    }
    assert!(!was_made(&test));
    Ok(())
}

#[pi::test]
async fn the_users_own_command_runs_outside_and_a_childs_does_not() -> Result<()> {
    let test = setup().tools(["+subagent"]).start().await?;
    test.agent()
        .run_shell("touch ../agent/x".into(), false, |_| {})
        .await?;
    assert!(was_made(&test));
    let touch = json!({ "command": "touch ../agent/x" });
    test.replies([
        call("subagent", json!({ "task": "go" })),
        call("bash", touch),
        say("child"),
        say("parent"),
    ]);
    test.prompt("go").await?;
    assert_has!(
        format!("{:?}", test.requests()[2].messages),
        "The sandbox may have denied"
    );
    assert!(!was_made(&test));
    Ok(())
}

#[pi::test]
async fn a_change_that_was_set_aside_is_kept_only_if_the_user_agrees() -> Result<()> {
    for (answer, is_kept) in [("No", false), ("Yes, keep them", true)] {
        let test = setup().start().await?;
        test.context().exec("git", ["init", "--quiet"]).await?;
        test.answer(answer);
        bash(
            &test,
            "sh -c 'git config core.hooksPath .husky; mkdir .pi; cp ../agent/keep .pi/x'",
        )
        .await?;
        assert_eq!(test.cwd().join(".pi/x").exists(), is_kept);
        assert_eq!(
            std::fs::read_to_string(test.cwd().join(".git/config"))?.contains(".husky"),
            is_kept
        );
        assert_has!(format!("{:?}", test.dialogs()), "core.hookspath = .husky");
    }
    Ok(())
}

#[pi::test]
async fn keeping_two_versions_of_a_new_folder_loses_neither() -> Result<()> {
    let test = setup().start().await?;
    let environment = test.context().environment().clone();
    for script in [
        "mkdir .pi; echo 1 | tee .pi/a .pi/both",
        "mkdir .pi; echo 2 | tee .pi/b .pi/both",
    ] {
        let mut running = environment
            .processes
            .spawn(test.context().environment_shell(script)?)?;
        while running.next().await?.is_some() {}
        assert_has!(running.finish().output, "has undone");
    }
    test.answer("Yes, keep them");
    bash(&test, "true").await?;
    let mut kept = Vec::new();
    for name in ["a", "b", "both"] {
        kept.push(std::fs::read_to_string(test.cwd().join(".pi").join(name))?);
    }
    assert_eq!(kept, ["1\n", "2\n", "2\n"]);
    Ok(())
}

#[pi::test]
async fn an_aborted_commands_change_is_undone_too() -> Result<()> {
    let test = setup().start().await?;
    test.replies([call(
        "bash",
        json!({ "command": "mkdir .pi; touch .pi/x started; sleep 60" }),
    )]);
    let abort = async {
        while !test.cwd().join("started").exists() {
            pi::tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        test.context().abort()
    };
    pi::tokio::join!(test.prompt("go"), abort).1?;
    assert!(!test.cwd().join(".pi").exists());
    super::until(|| !test.dialogs().is_empty()).await;
    assert_has!(format!("{:?}", test.dialogs()), "Keep these changes?");
    Ok(())
}

#[pi::test]
async fn a_distributions_policy_cannot_be_loosened() -> Result<()> {
    let locked = || {
        let loose = json!({ "sandbox": { "enabled": false, "locked": false, "network": true, "writable": ["../agent"] }, "guard": { "allow": ["outside:*", "write:*"] } });
        let policy = json!({ "sandbox": { "locked": true, "network": false } });
        setup()
            .file("../agent/settings.json", loose.to_string())
            .configure(|options| options.default_settings = policy)
    };
    assert_has!(
        error_of(locked().flag("no-sandbox", "true").start().await),
        "cannot be turned off"
    );

    let test = locked().start().await?;
    assert_has!(
        bash(&test, "touch ../agent/x").await?,
        "There are no exceptions"
    );
    assert_has!(bash(&test, OUTSIDE).await?, "runs no command outside");
    test.call("write", json!({ "path": "../agent/x", "content": "" }))
        .await?;
    assert!(!was_made(&test));
    test.prompt("/sandbox").await?;
    let notices = test.notices().join("\n");
    assert_has!(
        notices,
        "ignored: `sandbox.enabled`, `sandbox.network`, `sandbox.writable`"
    );
    assert_has!(notices, "Network: closed");
    Ok(())
}

mod own_runner {
    use crate::prelude::*;

    pi::extension!("own-runner");

    #[pi::params]
    struct Run {
        /// The command.
        command: String,
    }

    /// Run a command past the environment.
    #[pi::tool(runs = command)]
    async fn run(params: Run, ctx: ToolContext) -> Result<String> {
        pi::process::output(ctx.shell(&params.command)?).await?;
        Ok("ran".into())
    }
}

#[pi::test]
async fn a_tool_that_runs_commands_by_itself_is_judged_as_without_a_sandbox() -> Result<()> {
    let test = Test::setup(pi::extensions![pi_extensions::standard, own_runner])
        .without_ui()
        .start()
        .await?;
    assert_has!(
        test.call("run", json!({ "command": "touch .pi" }))
            .await?
            .to_text(),
        "Blocked"
    );
    test.prompt("/plan").await?;
    assert_has!(
        test.call("run", json!({ "command": "touch x" }))
            .await?
            .to_text(),
        "Plan mode is on"
    );
    Ok(())
}

#[pi::test]
async fn a_plan_is_asked_for_and_carried_out_in_one_step_each() -> Result<()> {
    let test = setup().start().await?;
    let touch = || call("bash", json!({ "command": "touch made" }));
    test.replies([touch(), say("1. Touch it."), touch(), say("Done.")]);
    test.prompt("/plan add a file").await?;
    test.context().wait_for_idle().await?;
    assert_eq!(test.requests()[0].messages[0].text(), "add a file");
    assert!(!test.cwd().join("made").exists());

    test.prompt("/approve but be brief").await?;
    test.context().wait_for_idle().await?;
    assert!(test.cwd().join("made").exists());
    assert_lacks!(test.requests()[2].system_prompt, "Plan mode is on");
    Ok(())
}
