//! Finds, opens or creates the session that the options ask for.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{Options, SessionChoice};
use crate::data::config::Config;
use crate::data::session::locate::{self, Saved};
use crate::data::session::{Header, Session};
use crate::plain::fs::expand_home;

/// The folder of this working folder's session files.
pub(crate) fn folder(options: &Options, config: &Config) -> Option<PathBuf> {
    let in_settings = config.core.session_dir.as_ref();
    match options.session_dir.as_ref().or(in_settings) {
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
    if let Some(id) = id {
        header.id = id.into();
    }
    if options.no_session {
        return (header, None);
    }
    let file = folder(options, config).map(|folder| header.file_in(&folder));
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
    let mut with_id = None;
    if let Some(id) = id {
        check_id(id)?;
        with_id = saved_here(options, config)
            .into_iter()
            .find(|saved| saved.id() == Some(id) && saved.belongs_to(config.cwd()));
    }
    let existing = match &options.session {
        SessionChoice::New => with_id.map(|saved| saved.path),
        SessionChoice::Latest => saved_here(options, config)
            .into_iter()
            .find(|saved| saved.belongs_to(config.cwd()))
            .map(|saved| saved.path),
        SessionChoice::Open(name) => {
            let path = find(name, config, saved_here(options, config))?;
            if is_missing_or_empty(&path) {
                let file = if options.no_session { None } else { Some(path) };
                return Session::create(Header::new(config.cwd(), None), file);
            }
            Some(path)
        }
        SessionChoice::Fork(name) => {
            ensure!(with_id.is_none(), "a session with that id exists already");
            let path = find(name, config, saved_here(options, config))?;
            let source = Session::read(&path)?;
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

fn check_id(id: &str) -> Result<()> {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    let is_legal = id.starts_with(is_alphanumeric)
        && id.ends_with(is_alphanumeric)
        && id.chars().all(|c| is_alphanumeric(c) || "._-".contains(c));
    ensure!(
        is_legal,
        "a session id has letters and digits, with `.`, `_` or `-` between them"
    );
    Ok(())
}

/// The files in this working folder's session folder, the latest first.
pub(super) fn saved_here(options: &Options, config: &Config) -> Vec<Saved> {
    match folder(options, config) {
        Some(folder) => locate::in_folder(&folder),
        None => Vec::new(),
    }
}

fn is_missing_or_empty(path: &Path) -> bool {
    match path.metadata() {
        Ok(file) => file.is_file() && file.len() == 0,
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}

/// The working folder of the session that `--session` names. What fails here fails again when it is
/// opened.
pub(super) fn folder_of_named(options: &Options, start: &Path) -> Option<PathBuf> {
    let SessionChoice::Open(name) = &options.session else {
        return None;
    };
    let config = options.load_untrusted_config(start).ok()?;
    let here = locate::in_folder(&folder(options, &config)?);
    let saved = Saved {
        path: find(name, &config, here).ok()?,
        modified: std::time::UNIX_EPOCH,
        size: 0,
    };
    let cwd = saved.header()?.cwd.canonicalize().ok()?;
    if cwd.is_dir() { Some(cwd) } else { None }
}

/// `name` is a path, or the start of an id: of a session of this working folder, or failing that of
/// any.
fn find(name: &str, config: &Config, here: Vec<Saved>) -> Result<PathBuf> {
    if name.contains(['/', '\\']) || name.ends_with(".jsonl") {
        return Ok(config.cwd().join(expand_home(name)));
    }
    let is_match = |saved: &Saved| saved.id().is_some_and(|id| id.starts_with(name));
    let mut matches = here;
    matches.retain(is_match);
    if matches.is_empty()
        && let Some(agent_dir) = config.agent_dir()
    {
        matches = locate::everywhere(agent_dir);
        matches.retain(is_match);
    }
    if let Some(exact) = matches.iter().find(|saved| saved.id() == Some(name)) {
        return Ok(exact.path.clone());
    }
    match matches.as_slice() {
        [only] => Ok(only.path.clone()),
        [] => bail!("no session has an id that starts with `{name}`"),
        several => bail!(
            "{} sessions have an id that starts with `{name}`: give more of it",
            several.len()
        ),
    }
}
