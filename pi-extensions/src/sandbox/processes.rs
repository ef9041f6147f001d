//! Starts each command under the policy.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use pi::environment::{Command, Processes};
use pi::prelude::*;
use pi::process::Running;

use super::kernel::Kernel;
use super::session::{Level, Sandbox};
use super::{denial, git, leftovers};

pub struct ConfinedProcesses(pub Arc<Sandbox>);

impl Processes for ConfinedProcesses {
    fn spawn(&self, mut command: Command) -> Result<Running> {
        let sandbox = self.0.clone();
        let inner = &*self.0.inner.processes;
        let level = sandbox.take_level(&command);
        if level == Level::Outside {
            // From here on, it is known whether background processes stay quiet while this one runs.
            sandbox.supervisor.compare_between_commands();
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
        let git_settings = match command.variables.get(OsStr::new("GIT_CONFIG_COUNT")) {
            Some(count) => count.clone(),
            None => inner.variable("GIT_CONFIG_COUNT"),
        };
        for (name, value) in git::foreground_maintenance(git_settings) {
            command.variables.insert(name.into(), Some(value));
        }
        kernel
            .confine(&policy, &mut command)
            .context("cannot set up the sandbox")?;

        let spawn = || inner.spawn(command);
        let (mut running, ticket) =
            sandbox
                .supervisor
                .start(sandbox.layout(), &policy, kernel, spawn)?;
        running.on_finish(move |result| {
            let outcome = sandbox.supervisor.finish(ticket);
            let mut notes = Vec::from_iter(denial::explain(result, &policy, &sandbox));
            notes.extend(outcome.findings.note_for_model());
            if outcome.has_leftovers && !result.cancelled {
                notes.push(leftovers::note_for_model(&sandbox));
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
