//! With `--ssh HOST:FOLDER`, `read`, `write`, `edit`, `bash`, `grep`, `find`, `ls`, `!` and the
//! guard work on another host. No tool is overridden: only the environment is replaced.
//!
//! The host needs bash and GNU's coreutils and findutils, and a login without a password. Each
//! access to a file is one round trip, so `grep` in `bash` is faster than the tool on a large tree.

mod connection;
mod files;
mod processes;

use std::path::PathBuf;
use std::sync::Arc;

use pi::prelude::*;

use self::connection::Connection;
use self::files::RemoteFiles;
use self::processes::RemoteProcesses;

pi::extension!("ssh");

#[pi::flags]
struct Options {
    /// Work on another host, given as HOST or HOST:FOLDER
    ssh: Option<String>,
    /// Read this file in place of ~/.ssh/config
    ssh_config: Option<PathBuf>,
}

#[pi::on("environment_setup")]
async fn connect(setup: &mut EnvironmentSetup, options: Flags<Options>) -> Result<()> {
    let Some(target) = &options.ssh else {
        return Ok(());
    };
    let (host, folder) = target.split_once(':').unwrap_or((target, "."));
    let connection = Arc::new(Connection::new(host, options.ssh_config.as_deref())?);

    let probing = {
        let connection = connection.clone();
        let folder = folder.to_owned();
        pi::tokio::task::spawn_blocking(move || connection.variables_in(&folder))
    };
    let variables = probing.await?;
    let variables = variables.with_context(|| format!("cannot work in {target}"))?;

    let environment = &mut setup.environment;
    environment.cwd = variables.get("PWD").context("the host has no PWD")?.into();
    environment.home = variables.get("HOME").map(PathBuf::from);
    environment.files = Arc::new(RemoteFiles(connection.clone()));
    environment.processes = Arc::new(RemoteProcesses {
        connection,
        variables,
        local: environment.processes.clone(),
        local_folder: std::env::temp_dir(),
    });
    Ok(())
}
