//! Whether to build a project's extensions. This comes before any extension exists that could be
//! asked.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use pi::agent::Options;
use pi::config::{Config, PROJECT_DIR, read_json, trust};

use crate::discovery;

/// The configuration to look for extensions in, and the user's answer if they had to be asked.
pub fn config(options: &Options) -> Result<(Config, Option<bool>)> {
    let (cwd, agent_dir) = (options.working_folder()?, options.agent_dir.as_deref());
    let decided = decision(options)?;
    let answer = if decided.is_none() {
        ask(&cwd, agent_dir)?
    } else {
        None
    };
    Ok((
        Config::load(
            &cwd,
            agent_dir,
            decided.or(answer) == Some(true),
            &options.default_settings,
        )?,
        answer,
    ))
}

/// Whether to build the project's extensions. `None` if it has some, and nobody has said.
pub fn decision(options: &Options) -> Result<Option<bool>> {
    let (cwd, agent_dir) = (options.working_folder()?, options.agent_dir.as_deref());
    if !has_extensions(&cwd.join(PROJECT_DIR)) {
        return Ok(Some(false));
    }
    let saved = agent_dir
        .map(|folder| trust::saved(folder, &cwd))
        .transpose()?
        .flatten();
    let users = Config::load(&cwd, agent_dir, false, &options.default_settings)?;
    let by_default = match users.settings()["defaultProjectTrust"].as_str() {
        Some("always") => Some(true),
        Some("never") => Some(false),
        _ => None,
    };
    Ok(options
        .trust
        .or(options.trust_decisions.get(&cwd).copied())
        .or(saved)
        .or(by_default))
}

/// What cannot be read counts, so that the error shows once the project is trusted.
pub fn has_extensions(folder: &Path) -> bool {
    let is_listed = |settings: Option<serde_json::Value>| {
        settings.is_some_and(|all| all.get(discovery::SETTING).is_some())
    };
    !discovery::in_folder(&folder.join("extensions")).is_ok_and(|found| found.is_empty())
        || read_json(&folder.join("settings.json")).is_ok_and(is_listed)
}

/// `None` if there is no terminal to ask on.
fn ask(cwd: &Path, agent_dir: Option<&Path>) -> Result<Option<bool>> {
    let mut terminal: Box<dyn Write> = match std::io::stdin().is_terminal() {
        true if std::io::stderr().is_terminal() => Box::new(std::io::stderr()),
        true if std::io::stdout().is_terminal() => Box::new(std::io::stdout()),
        _ => return Ok(None),
    };
    let question = format!(
        "{} has extensions of its own. Building them runs their code.\n\
         Trust it? Type `once`, `always` or `never`; anything else is \"not now\":  ",
        cwd.display()
    );
    // What was typed ahead was meant for the editor.
    crate::platform::discard_typed_input();
    terminal
        .write_all(pi::text::printable(&question).as_bytes())
        .and_then(|()| terminal.flush())?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    let (is_trusted, remember) = match answer.trim().to_lowercase().as_str() {
        "always" => (true, true),
        "once" | "y" | "yes" => (true, false),
        "never" => (false, true),
        _ => (false, false),
    };
    agent_dir
        .filter(|_| remember)
        .map_or(Ok(()), |folder| trust::save(folder, cwd, is_trusted))?;
    Ok(Some(is_trusted))
}
