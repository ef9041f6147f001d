//! Telling the user's changes from those of a process that a command has left running.

use std::time::Duration;

use super::wait_for;
use crate::prelude::*;

/// It wakes up all the time and writes nothing, as most servers do between requests. Once `go`
/// exists, it runs its argument.
const SERVER: &str = "import os, sys, time
os.mkdir('ready')
while not os.path.exists('go'): time.sleep(0.02)
exec(sys.argv[1])
os.mkdir('done')
time.sleep(60)";

async fn project() -> Result<Test> {
    let test = Test::setup(pi::extensions![pi_extensions::standard])
        .file("server.py", SERVER)
        .start()
        .await?;
    by_user(&test, "git init -q; git init -q inner").await?;
    Ok(test)
}

async fn by_user(test: &Test, script: &str) -> Result<()> {
    let output = test.context().exec("sh", ["-ec", script]).await?;
    assert!(output.status.success(), "{script}");
    Ok(())
}

async fn with_bang(test: &Test, command: &str) -> Result<()> {
    test.agent()
        .run_shell(command.into(), false, |_| {})
        .await?;
    Ok(())
}

async fn by_model(test: &Test, command: &str) -> Result<()> {
    test.call("bash", json!({ "command": command })).await?;
    Ok(())
}

async fn start_server(test: &Test, action: &str) -> Result<()> {
    let start = format!("python3 server.py \"{action}\" >/dev/null 2>&1 &");
    by_model(test, &format!("{start} {}", wait_for("ready"))).await?;
    settle(test).await
}

/// A `!` command comes with a comparison. Files' times may lag behind that by a few milliseconds.
async fn settle(test: &Test) -> Result<()> {
    with_bang(test, "true").await?;
    pi::tokio::time::sleep(Duration::from_millis(20)).await;
    Ok(())
}

#[pi::test]
async fn they_stay_while_a_server_waits() -> Result<()> {
    let test = project().await?;
    start_server(&test, "").await?;
    for script in [
        "git config alias.up pull",
        "echo true >inner/.git/hooks/pre-push",
        "mkdir .pi; echo {} >.pi/settings.json; echo swap >.pi/settings.json~",
        "rm .pi/settings.json~; echo '{ }' >.pi/settings.json",
        "git init -q new; git -C new config core.pager less",
    ] {
        by_user(&test, script).await?;
        settle(&test).await?;
    }
    with_bang(&test, "git config core.editor vi").await?;
    by_model(&test, "git remote add origin x").await?;
    test.agent().shutdown().await;

    assert_eq!(format!("{:?}", test.dialogs()), "[]");
    assert_lacks!(test.notices().join("\n"), "undone");
    let config = std::fs::read_to_string(test.cwd().join(".git/config"))?;
    assert!(config.contains("up = pull") && config.contains("editor = vi"));
    assert!(!test.cwd().join(".pi/settings.json~").exists());
    Ok(())
}

#[pi::test]
async fn a_removal_and_a_link_stay_while_the_process_sleeps() -> Result<()> {
    let test = project().await?;
    by_user(&test, "echo true >inner/.git/hooks/pre-push").await?;
    let sleeper =
        "python3 -c 'import os, time; os.mkdir(\"ready\"); time.sleep(60)' >/dev/null 2>&1 &";
    by_model(&test, &format!("{sleeper} {}", wait_for("ready"))).await?;
    by_user(
        &test,
        "while pgrep -r R -f 'os.mkdir..read[y]'; do sleep 0.01; done",
    )
    .await?;
    settle(&test).await?;
    by_user(
        &test,
        "cd inner/.git/hooks; rm pre-push; ln -s x pre-commit",
    )
    .await?;
    by_model(&test, "true").await?;
    assert!(test.dialogs().is_empty());
    assert!(!test.cwd().join("inner/.git/hooks/pre-push").exists());
    Ok(())
}

#[pi::test]
async fn the_servers_own_are_undone_however_it_makes_them() -> Result<()> {
    for action in [
        "open('inner/.git/hooks/pre-push', 'w').write('x')",
        "open('inner/.git/hooks/pre-push', 'w').close()",
        "os.system('cp prepared inner/.git/hooks/pre-push')",
        "import subprocess; child = subprocess.Popen(['cp', 'prepared', 'inner/.git/hooks/pre-push']); os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)",
        "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.system('cp prepared inner/.git/hooks/pre-push')",
        "os.rename('prepared', 'inner/.git/hooks/pre-push')",
        "os.symlink('prepared', 'inner/.git/hooks/pre-commit')",
        "os.remove('inner/.git/hooks/pre-push')",
    ] {
        let test = project().await?;
        by_user(
            &test,
            "echo mine >inner/.git/hooks/pre-push; echo x >prepared",
        )
        .await?;
        start_server(&test, action).await?;
        by_user(&test, &format!("touch go; {}", wait_for("done"))).await?;
        settle(&test).await?;
        let hooks = test.cwd().join("inner/.git/hooks");
        let hook = std::fs::read_to_string(hooks.join("pre-push"))?;
        assert_eq!(hook, "mine\n", "{action}");
        assert!(!hooks.join("pre-commit").is_symlink(), "{action}");
    }
    Ok(())
}

#[pi::test]
async fn a_hook_that_no_command_can_write_stays_also_during_one() -> Result<()> {
    let test = project().await?;
    let command = format!("touch ready; {}", wait_for("done"));
    let install = format!(
        "{}; echo true >.git/hooks/pre-push; touch done",
        wait_for("ready")
    );
    pi::tokio::try_join!(by_model(&test, &command), by_user(&test, &install))?;
    assert!(test.dialogs().is_empty() && test.cwd().join(".git/hooks/pre-push").exists());
    Ok(())
}
