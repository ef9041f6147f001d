//! Deciding whether a project is trusted, before anything of its own is read.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::config::{Config, DefaultTrust, trust};
use crate::events::{ProjectTrust, Trust};
use crate::runtime::{HOST, Runtime, Shared};
use crate::session::{Header, Session};
use crate::ui::{Grant, Mode, Permission};

/// The configuration for `cwd`, with the project's part if it is trusted.
pub async fn load_config(shared: &Arc<Shared>, cwd: &Path) -> Result<Config> {
    let options = &shared.options;
    let load = |is_trusted| {
        Config::load(
            cwd,
            options.agent_dir.as_deref(),
            is_trusted,
            &options.default_settings,
        )
    };
    if let Some(is_trusted) = options
        .trust
        .or_else(|| shared.trusted.lock().get(cwd).copied())
    {
        return load(is_trusted);
    }
    // A project that has nothing to decide about is not trusted: it may get something later.
    if !trust::is_needed(cwd) {
        return load(false);
    }
    let provisional = Runtime::new(
        shared,
        load(false)?,
        Session::create(Header::new(cwd, None), None)?,
    )?;
    let decided = decide(&provisional).await;
    provisional.retire();
    let (is_trusted, remember) = decided?;
    if let Some(agent_dir) = options.agent_dir.as_ref().filter(|_| remember) {
        trust::save(agent_dir, cwd, is_trusted)?;
    }
    shared.trusted.lock().insert(cwd.into(), is_trusted);
    load(is_trusted)
}

/// Whether to trust the project, and whether to save that.
async fn decide(runtime: &Arc<Runtime>) -> Result<(bool, bool)> {
    let cwd = runtime.config.cwd();
    match runtime
        .dispatch(&mut ProjectTrust { cwd: cwd.into() })
        .await
    {
        Ok(Trust::Undecided) => {}
        Ok(Trust::Yes { remember }) => return Ok((true, remember)),
        Ok(Trust::No { remember }) => return Ok((false, remember)),
        Err(_) => return Ok((false, false)),
    }
    if let Some(saved) = runtime
        .config
        .agent_dir()
        .map(|folder| trust::saved(folder, cwd))
        .transpose()?
        .flatten()
    {
        return Ok((saved, false));
    }
    let context = runtime.context(&HOST);
    match runtime.config.core.default_project_trust {
        DefaultTrust::Always => Ok((true, false)),
        DefaultTrust::Never => Ok((false, false)),
        DefaultTrust::Ask if context.mode() == Mode::Tui => {
            let question = format!(
                "Trust {}?\nIt has settings, prompts, links or extensions of its own, which can run code and read your files.",
                cwd.display()
            );
            let permission = Permission::new(question, "Not now")
                .choice("Trust it this time", Grant::Once)
                .choice("Trust it", Grant::Always)
                .choice("Never", Grant::Nothing);
            Ok(match context.ui().permission(permission).await {
                1 => (true, false),
                2 => (true, true),
                3 => (false, true),
                _ => (false, false),
            })
        }
        DefaultTrust::Ask => {
            runtime.warn(format!(
                "{} is not trusted, so its own settings and resources are not used; `--approve` trusts it",
                cwd.display()
            ));
            Ok((false, false))
        }
    }
}
