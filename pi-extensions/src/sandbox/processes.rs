//! Starts each command under the policy.

use std::ffi::OsString;
use std::sync::Arc;

use pi::environment::{Command, Processes};
use pi::prelude::*;
use pi::process::Running;

use super::denial;
use super::kernel::Kernel;
use super::session::{Level, Sandbox};

pub struct ConfinedProcesses(pub Arc<Sandbox>);

impl Processes for ConfinedProcesses {
    fn spawn(&self, mut command: Command) -> Result<Running> {
        let sandbox = self.0.clone();
        let inner = &*self.0.inner.processes;
        let level = sandbox.take_level(&command);
        if level == Level::Outside {
            return inner.spawn(command);
        }
        let Some(kernel) = Kernel::get() else {
            ensure!(
                !sandbox.config.is_locked,
                "this distribution runs commands only in a sandbox, and this system has none"
            );
            return inner.spawn(command);
        };

        let policy = sandbox.policy(level).context("cannot set up the sandbox")?;
        for (name, value) in &policy.variables {
            command.variables.insert(name.into(), Some(value.clone()));
        }
        kernel
            .confine(&policy, &mut command)
            .context("cannot set up the sandbox")?;
        let audit = (level == Level::Writing).then(|| sandbox.start_audit(&policy, kernel));

        let mut running = inner.spawn(command)?;
        running.on_finish(move |result| {
            let mut notes = Vec::from_iter(denial::explain(result, &policy, &sandbox));
            if let Some(audit) = audit {
                notes.extend(audit.check());
            }
            for note in notes {
                result.output = format!("{}\n\n[{note}]", result.output.trim_end());
            }
        });
        Ok(running)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        self.0.inner.processes.variable(name)
    }
}
