//! Sets variables for every command of the model and of `!`:
//! `{ "command-variables": { "CI": "1" } }`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use pi::environment::{Command, Processes};
use pi::prelude::*;
use pi::process::Running;

pi::extension!("command-variables");

type Variables = Settings<BTreeMap<String, String>>;

struct WithVariables {
    inner: Arc<dyn Processes>,
    variables: Variables,
}

impl Processes for WithVariables {
    fn spawn(&self, mut command: Command) -> Result<Running> {
        for (name, value) in self.variables.iter() {
            command = command.variable(name, value);
        }
        self.inner.spawn(command)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        match self.variables.get(name) {
            Some(value) => Some(value.into()),
            None => self.inner.variable(name),
        }
    }
}

#[pi::on("environment_setup")]
fn wrap(setup: &mut EnvironmentSetup, variables: Variables) {
    let inner = setup.environment.processes.clone();
    setup.environment.processes = Arc::new(WithVariables { inner, variables });
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn a_command_gets_them() -> Result<()> {
        let settings = json!({ "command-variables": { "STAGE": "blue" } });
        let test = Test::setup(pi::extensions![super])
            .settings(settings)
            .start()
            .await?;
        test.screen()
            .write("!echo on $STAGE\n")
            .await
            .expect("on blue")
            .await;
        Ok(())
    }
}
