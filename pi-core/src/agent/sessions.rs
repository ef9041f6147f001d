//! Finds, opens or creates the session that the options ask for.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{Options, SessionChoice};
use crate::data::config::Config;
use crate::data::session::locate::{self, Saved};
use crate::data::session::{Header, Session};
use crate::plain::fs::expand_home;

/// The folder of this working folder's session files.
pub(crate) fn folder(options: &Options, config: &Config) -> Option<PathBuf> {
    match options
        .session_dir
        .as_ref()
        .or(config.core.session_dir.as_ref())
    {
        Some(chosen) => Some(config.cwd().join(expand_home(chosen))),
        None => Some(locate::folder_for(config.agent_dir()?, config.cwd())),
    }
}

/// The header and the file of a session that is about to be made.
pub(super) fn blank(
    options: &Options,
    config: &Config,
    parent: Option<&Path>,
    id: Option<&str>,
) -> (Header, Option<PathBuf>) {
    let mut header = Header::new(config.cwd(), parent);
    header.id = id.map_or(header.id, Into::into);
    let file = folder(options, config)
        .filter(|_| !options.no_session)
        .map(|folder| header.file_in(&folder));
    (header, file)
}

/// Continues a saved session, or with `--no-session` a copy of it in memory.
pub(super) fn resume(options: &Options, path: &Path) -> Result<Session> {
    if !options.no_session {
        return Session::open(path);
    }
    let saved = Session::read(path)?;
    saved.copy_all(saved.header(), None)
}

pub(super) fn first(options: &Options, config: &Config) -> Result<Session> {
    let id = options.session_id.as_deref();
    if let Some(id) = id {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        let is_legal = id.starts_with(is_edge)
            && id.ends_with(is_edge)
            && id.chars().all(|c| is_edge(c) || "._-".contains(c));
        ensure!(
            is_legal,
            "a session id has letters and digits, with `.`, `_` or `-` between them"
        );
    }
    let here = || {
        folder(options, config)
            .map(|folder| locate::in_folder(&folder))
            .unwrap_or_default()
            .into_iter()
    };
    let with_id = id.and_then(|id| {
        here().find(|saved| saved.id() == Some(id) && saved.belongs_to(config.cwd()))
    });
    let existing = match &options.session {
        SessionChoice::New => with_id.map(|saved| saved.path),
        SessionChoice::Latest => here()
            .find(|saved| saved.belongs_to(config.cwd()))
            .map(|saved| saved.path),
        SessionChoice::Open(name) => {
            let path = find(name, config, here())?;
            if path.metadata().map_or_else(
                |error| error.kind() == std::io::ErrorKind::NotFound,
                |file| file.is_file() && file.len() == 0,
            ) {
                return Session::create(
                    Header::new(config.cwd(), None),
                    (!options.no_session).then_some(path),
                );
            }
            Some(path)
        }
        SessionChoice::Fork(name) => {
            ensure!(with_id.is_none(), "a session with that id exists already");
            let source = Session::read(&find(name, config, here())?)?;
            let (header, file) = blank(options, config, source.file().as_deref(), id);
            return source.copy_all(header, file);
        }
    };
    match existing {
        Some(path) => resume(options, &path),
        None => {
            let (header, file) = blank(options, config, None, id);
            Session::create(header, file)
        }
    }
}

/// The working folder of the session that `--session` names. What fails here fails again when it is
/// opened.
pub(super) fn folder_of_named(options: &Options, start: &Path) -> Option<PathBuf> {
    let SessionChoice::Open(name) = &options.session else {
        return None;
    };
    let config = Config::load(
        start,
        options.agent_dir.as_deref(),
        false,
        &options.default_settings,
    )
    .ok()?;
    let path = find(
        name,
        &config,
        locate::in_folder(&folder(options, &config)?).into_iter(),
    )
    .ok()?;
    Saved {
        path,
        modified: std::time::UNIX_EPOCH,
    }
    .header()?
    .cwd
    .canonicalize()
    .ok()
    .filter(|cwd| cwd.is_dir())
}

/// `name` is a path, or the start of an id: of a session of this working folder, or failing that of
/// any.
fn find(name: &str, config: &Config, here: impl Iterator<Item = Saved>) -> Result<PathBuf> {
    if name.contains(['/', '\\']) || name.ends_with(".jsonl") {
        return Ok(config.cwd().join(expand_home(name)));
    }
    let is_match = |saved: &Saved| saved.id().is_some_and(|id| id.starts_with(name));
    let mut matches: Vec<_> = here.filter(is_match).collect();
    if matches.is_empty() {
        matches.extend(
            config
                .agent_dir()
                .map(locate::everywhere)
                .into_iter()
                .flatten()
                .filter(is_match),
        );
    }
    match (
        matches.iter().find(|saved| saved.id() == Some(name)),
        &matches[..],
    ) {
        (Some(only), _) | (None, [only]) => Ok(only.path.clone()),
        (None, []) => bail!("no session has an id that starts with `{name}`"),
        (None, several) => bail!(
            "{} sessions have an id that starts with `{name}`: give more of it",
            several.len()
        ),
    }
}
