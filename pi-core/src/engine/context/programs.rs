//! Running other programs.

use std::ffi::OsStr;
use std::process::Output;

use anyhow::Result;
use tokio::process::Command;

use super::Context;
use crate::plain::fs::expand_home;
use crate::plain::process;

impl Context {
    /// A command in the working folder, without the variables that hold providers' and MCP servers'
    /// credentials. The setting `shellPassEnv` lists those to pass on all the same.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        self.live()?.services.program.steps.ensure_not_aborted()?;
        let mut command = Command::new(program);
        command
            .current_dir(self.cwd())
            .env("AI_AGENT", "pi")
            .env("PI_CODING_AGENT", "true");
        self.models().add_secrets_to(self.secrets());
        for name in self.secrets().withheld_variables() {
            command.env_remove(name);
        }
        Ok(command)
    }

    /// Like [`command`](Self::command), for a script in the user's shell. Run it with
    /// [`process::Running`].
    pub fn shell(&self, script: &str) -> Result<Command> {
        let core = &self.config().core;
        let mut command = self.command(
            core.shell_path
                .as_ref()
                .map_or_else(process::default_shell, expand_home),
        )?;
        let script = match &core.shell_command_prefix {
            Some(prefix) => format!("{prefix}\n{script}"),
            None => script.into(),
        };
        command.arg("-c").arg(process::script_argument(script)?);
        Ok(command)
    }

    /// Runs a program to its end, with no shell. Dropping the future ends the program and its
    /// children.
    pub async fn exec(
        &self,
        program: impl AsRef<OsStr>,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Output> {
        let mut command = self.command(program)?;
        command.args(arguments);
        process::output(command).await
    }
}
