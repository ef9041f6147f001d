//! Running other programs.

use std::ffi::{OsStr, OsString};
use std::process::Output;

use anyhow::Result;

use super::Context;
use crate::plain::environment::{Command, Environment};
use crate::plain::process;

impl Context {
    /// A command on this machine, in the working folder, without the variables that hold providers'
    /// and MCP servers' credentials. The setting `shellPassEnv` lists those to pass on all the
    /// same.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<tokio::process::Command> {
        let local = Environment::local(self.cwd());
        self.describe_command(program.as_ref().into(), &local)?
            .into_local()
    }

    /// Like [`command`](Self::command), for a script in the user's shell. Run it with
    /// [`process::Running`].
    pub fn shell(&self, script: &str) -> Result<tokio::process::Command> {
        let local = Environment::local(self.cwd());
        self.describe_script(script, &local)?.into_local()
    }

    /// Like [`shell`](Self::shell), for the [environment](Self::environment) to start.
    ///
    /// ```
    /// # async fn example(ctx: pi::Context) -> pi::Result<()> {
    /// let command = ctx.environment_shell("make test")?;
    /// let mut running = ctx.environment().processes.spawn(command)?;
    /// while running.next().await?.is_some() {}
    /// let result = running.finish();
    /// # Ok(()) }
    /// ```
    pub fn environment_shell(&self, script: &str) -> Result<Command> {
        self.describe_script(script, &self.environment())
    }

    /// Runs a program on this machine to its end, with no shell. Dropping the future ends the
    /// program and its children.
    pub async fn exec(
        &self,
        program: impl AsRef<OsStr>,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Output> {
        let mut command = self.command(program)?;
        command.args(arguments);
        process::output(command).await
    }

    fn describe_command(&self, program: OsString, environment: &Environment) -> Result<Command> {
        self.live()?.services.program.steps.ensure_not_aborted()?;
        let mut command = Command::new(program, &environment.cwd);
        for (name, value) in [("AI_AGENT", "pi"), ("PI_CODING_AGENT", "true")] {
            command.variables.insert(name.into(), Some(value.into()));
        }
        for (name, value) in &self.services().program.options.command_variables {
            command.variables.insert(name.into(), Some(value.clone()));
        }
        self.models().add_secrets_to(self.secrets());
        for name in self.secrets().withheld_variables() {
            command.variables.insert(name.into(), None);
        }
        Ok(command)
    }

    fn describe_script(&self, script: &str, environment: &Environment) -> Result<Command> {
        let settings = &self.config().core;
        let shell = match &settings.shell_path {
            Some(path) => environment.expand_home(path).into(),
            None => "bash".into(),
        };
        let script = match &settings.shell_command_prefix {
            Some(prefix) => format!("{prefix}\n{script}"),
            None => script.into(),
        };
        let mut command = self.describe_command(shell, environment)?;
        command.arguments = vec!["-c".into(), script.into()];
        Ok(command)
    }
}
