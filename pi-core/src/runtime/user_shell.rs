//! Shell commands that the user runs, with `!`, `!!` or over RPC.

use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::{HOST, Runtime};
use crate::events::{ShellFlow, UserBash};
use crate::message::{self, BashExecution, Message, ShellResult};
use crate::process::Running;

impl Runtime {
    pub async fn run_user_shell(
        self: &Arc<Self>,
        command: String,
        exclude_from_context: bool,
        mut on_output: impl FnMut(&str),
    ) -> Result<ShellResult> {
        let cancel = self.activity.user_shell_token();
        let mut event = UserBash {
            command,
            exclude_from_context,
        };
        let flow = cancel
            .run_until_cancelled(self.dispatch(&mut event))
            .await
            .context("the command was aborted")?;
        let result = match flow.context("the command did not run")? {
            ShellFlow::Handled(result) => result,
            ShellFlow::Continue => {
                self.secrets.search_project();
                self.refresh_secrets(&event.command);
                let mut running = Running::spawn(self.context(&HOST).shell(&event.command)?)?;
                while let Some(piece) = cancel
                    .run_until_cancelled(running.next())
                    .await
                    .transpose()?
                    .flatten()
                {
                    on_output(piece);
                    cancel.run_until_cancelled(self.wait_for_reader()).await;
                }
                running.stop().await;
                running.finish()
            }
        };
        let UserBash {
            command,
            exclude_from_context,
        } = event;
        let run = BashExecution {
            command,
            result: result.clone(),
            exclude_from_context,
            timestamp: message::now(),
        };
        self.add_message(Message::BashExecution(run)).await?;
        self.secure_session().await;
        Ok(result)
    }
}
