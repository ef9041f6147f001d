//! Builds the extensions that the user has dropped into a folder. They are linked statically: `pi`
//! generates a small distribution with them, has cargo build it, and runs the result in its own
//! place.

mod cache;
mod cargo;
mod cli;
mod compile;
mod crates;
mod dist;
mod dist_update;
mod doc;
mod doctor;
mod environment;
mod framework;
mod generate;
mod git;
mod guide;
mod install;
mod layout;
mod packages;
mod profile;
mod progress;
mod reload;
mod scaffold;
mod single_file;
mod stamps;
mod start;
mod tool;
mod trust;
mod update;
mod waiting;
mod watch;

use anyhow::Result;
use pi::agent::Options;
use pi::config::Config;
use pi::registry::Registry;

pub use self::cli::run_command;
pub use self::reload::attach;
#[cfg(feature = "acp")]
pub use self::reload::has_all_extensions;
pub use self::start::{Next, at_start};
use crate::{Discovery, Distribution};

/// Returns the builder's own extensions: the tool with which the agent extends itself.
pub fn extensions(distribution: &Distribution) -> pi::Bundle {
    if distribution.discovery == Discovery::Sealed {
        pi::extensions![]
    } else {
        pi::extensions![tool]
    }
}

/// Whether a configuration includes the project's own files.
#[derive(PartialEq, Eq)]
enum ProjectFiles {
    Read,
    Skip,
}

fn load_config(options: &Options, project: ProjectFiles) -> Result<Config> {
    let with_project = project == ProjectFiles::Read;
    Config::load(
        &options.working_folder()?,
        options.agent_dir.as_deref(),
        with_project,
        &options.default_settings,
    )
}

/// Keeps the credentials that the configuration names from cargo and git, for a build that comes
/// before there is an agent. The project's files are read even if it is not trusted, because they
/// can only add to what is withheld.
fn withhold_credentials(options: &Options, registry: &Registry) -> Result<()> {
    let without_project = load_config(options, ProjectFiles::Skip)?;
    environment::withhold(options.withheld_variables(registry, &without_project)?);
    if let Ok(with_project) = load_config(options, ProjectFiles::Read) {
        environment::withhold(options.withheld_variables(registry, &with_project)?);
    }
    Ok(())
}
