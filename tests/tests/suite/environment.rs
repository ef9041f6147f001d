//! Extensions that wrap the environment. `examples/ssh` tests one that replaces it.

use std::ffi::OsString;
use std::sync::Arc;

use pi::environment::{Command, Processes};
use pi::process::Running;

use crate::prelude::*;

/// Has each command print a tag first.
struct Tagged {
    tag: &'static str,
    inner: Arc<dyn Processes>,
}

impl Tagged {
    fn wrap(tag: &'static str, setup: &mut EnvironmentSetup) {
        let inner = setup.environment.processes.clone();
        setup.environment.processes = Arc::new(Self { tag, inner });
    }
}

impl Processes for Tagged {
    fn spawn(&self, mut command: Command) -> Result<Running> {
        let program = std::mem::replace(&mut command.program, "sh".into());
        let prefix = [
            "-c".into(),
            r#"echo "$0"; exec "$@""#.into(),
            self.tag.into(),
            program,
        ];
        command.arguments.splice(..0, prefix);
        self.inner.spawn(command)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        self.inner.variable(name)
    }
}

mod first {
    use super::*;

    pi::extension!("first");

    #[pi::on("environment_setup")]
    fn wrap(setup: &mut EnvironmentSetup) {
        Tagged::wrap("first", setup);
    }
}

mod second {
    use super::*;

    pi::extension!("second");

    #[pi::on("environment_setup")]
    fn wrap(setup: &mut EnvironmentSetup, ctx: Context) -> Result<()> {
        ensure!(!ctx.cwd().join("broken").exists(), "the sandbox is missing");
        Tagged::wrap("second", setup);
        Ok(())
    }
}

const EXTENSIONS: pi::Bundle = pi::extensions![pi_extensions::standard, first, second];

#[pi::test]
async fn each_wraps_the_one_before_it_for_bash_and_for_the_user() -> Result<()> {
    let test = Test::start(EXTENSIONS).await?;
    let result = test.call("bash", json!({ "command": "echo own" })).await?;
    assert_eq!(result.to_text(), "first\nsecond\nown");

    let result = test
        .agent()
        .run_shell("echo own".into(), false, |_| {})
        .await?;
    assert_eq!(result.output, "first\nsecond\nown\n");

    let long = format!("# {}\necho own", "x".repeat(200_000));
    let result = test.call("bash", json!({ "command": long })).await?;
    assert_eq!(result.to_text(), "first\nsecond\nown");
    Ok(())
}

#[pi::test]
async fn a_wrapped_command_is_asked_about_once_as_the_model_wrote_it() -> Result<()> {
    let test = Test::start(EXTENSIONS).await?;
    test.answer("Yes, this once");
    let result = test
        .call("bash", json!({ "command": "git reset --hard" }))
        .await?;
    assert_has!(result.to_text(), "second");

    let [dialog] = &test.dialogs()[..] else {
        bail!("not one dialog")
    };
    let shown = format!("{dialog:?}");
    assert_has!(shown, "$ git reset --hard");
    assert_lacks!(shown, "exec");
    Ok(())
}

#[pi::test]
async fn no_session_begins_without_its_environment() -> Result<()> {
    let started = Test::setup(EXTENSIONS).file("broken", "").start().await;
    assert_has!(error_of(started), "the sandbox is missing");

    let test = Test::start(EXTENSIONS).await?;
    std::fs::write(test.cwd().join("broken"), "")?;
    assert_has!(
        error_of(test.context().reload().await),
        "the sandbox is missing"
    );
    let result = test.call("bash", json!({ "command": "true" })).await?;
    assert_eq!(result.to_text(), "first\nsecond");
    Ok(())
}
