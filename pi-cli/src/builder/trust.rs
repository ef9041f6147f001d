//! Whether to build a project's extensions. This comes before any extension exists that could be asked.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use pi::agent::Options;
use pi::config::{Config, PROJECT_DIR, read_json, trust};

use crate::discovery;

/// The configuration to look for extensions in, and the user's answer if they had to be asked.
pub fn config(options: &Options) -> Result<(Config, Option<bool>)> {
    let (cwd, agent_dir) = (options.working_folder()?, options.agent_dir.as_deref());
    let load = |is_trusted| Config::load(&cwd, agent_dir, is_trusted, &options.default_settings);
    let users = load(false)?;
    if !has_extensions(&cwd.join(PROJECT_DIR)) {
        return Ok((users, None));
    }
    let saved = agent_dir.map(|folder| trust::saved(folder, &cwd)).transpose()?.flatten();
    let by_default = match users.settings()["defaultProjectTrust"].as_str() {
        Some("always") => Some(true),
        Some("never") => Some(false),
        _ => None,
    };
    let decided = options.trust.or(options.trust_decisions.get(&cwd).copied()).or(saved).or(by_default);
    let can_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let answer = (decided.is_none() && can_ask).then(|| ask(&cwd, agent_dir)).transpose()?;
    Ok((if decided.or(answer) == Some(true) { load(true)? } else { users }, answer))
}

/// What cannot be read counts, so that the error shows once the project is trusted.
fn has_extensions(folder: &Path) -> bool {
    let is_listed =
        |settings: Option<serde_json::Value>| settings.is_some_and(|all| all.get(discovery::SETTING).is_some());
    !discovery::in_folder(&folder.join("extensions")).is_ok_and(|found| found.is_empty())
        || read_json(&folder.join("settings.json")).is_ok_and(is_listed)
}

fn ask(cwd: &Path, agent_dir: Option<&Path>) -> Result<bool> {
    let question = format!(
        "{} has extensions of its own. Building them runs their code.\nTrust it? [y]es, [o]nce, [N]ot now, ne[v]er: ",
        cwd.display()
    );
    std::io::stderr().write_all(pi::text::printable(&question).as_bytes())?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    let (is_trusted, remember) = match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => (true, true),
        "o" | "once" => (true, false),
        "v" | "never" => (false, true),
        _ => (false, false),
    };
    agent_dir.filter(|_| remember).map_or(Ok(()), |folder| trust::save(folder, cwd, is_trusted))?;
    Ok(is_trusted)
}
