//! The list of sessions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pi::prelude::*;
use pi::session::Session;
use pi::session::locate::Saved;
use pi::ui::{Action, Component, Interactive, Key, Position, Step, Text, View};

use super::search::{self, Progress};
use crate::commands::one_line;
use crate::commands::picker::Picker;
use crate::numbers::{age, bytes};

const MAX_INDENT: usize = 8;

#[derive(Clone)]
pub struct Listed {
    pub saved: Saved,
    pub title: String,
    is_named: bool,
    cwd: PathBuf,
    /// The file of the session that it was forked from.
    parent: Option<String>,
}

impl Listed {
    pub fn read(saved: Saved) -> Self {
        let session = Session::read(&saved.path).ok();
        let title = session
            .as_ref()
            .and_then(Session::title)
            .unwrap_or_else(|| saved.path.display().to_string());
        let header = session.as_ref().map(Session::header);
        Self {
            saved,
            title: one_line(&title),
            is_named: session.is_some_and(|session| session.name().is_some()),
            cwd: header
                .as_ref()
                .map(|header| header.cwd.clone())
                .unwrap_or_default(),
            parent: header.and_then(|header| header.parent_session),
        }
    }
}

pub enum Request {
    Open(PathBuf),
    Rename(Listed),
    Delete(Listed),
    Reload,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Forks,
    Latest,
    Largest,
}

pub struct SessionList {
    ctx: Context,
    picker: Picker,
    /// The latest first.
    sessions: Vec<Listed>,
    search: Arc<Mutex<Progress>>,
    /// The places of the sessions in the last frame.
    shown: Vec<usize>,
    order: Order,
    pub has_all_folders: bool,
    has_only_named: bool,
    shows_paths: bool,
}

impl SessionList {
    pub fn new(ctx: Context) -> Self {
        Self {
            picker: Picker::new(ctx.ui().keymap()),
            ctx,
            sessions: Vec::new(),
            search: Arc::default(),
            shown: Vec::new(),
            order: Order::Forks,
            has_all_folders: false,
            has_only_named: false,
            shows_paths: false,
        }
    }

    /// The same session stays selected, although a new name moves it to the top.
    pub fn set_sessions(&mut self, sessions: Vec<Listed>) {
        let selected = self.selected().map(|session| session.saved.path);
        self.sessions = sessions;
        self.start_search();
        let is_selected =
            |&index: &usize| Some(&self.sessions[index].saved.path) == selected.as_ref();
        if let Some(place) = self.shown.iter().position(is_selected) {
            self.picker.list.selected = place;
        }
    }

    fn selected(&self) -> Option<Listed> {
        let index = self.shown.get(self.picker.list.selected)?;
        Some(self.sessions[*index].clone())
    }

    fn start_search(&mut self) {
        let words = self.picker.words();
        self.search = Arc::default();
        if !words.is_empty() {
            self.search = search::start(
                self.sessions
                    .iter()
                    .map(|session| session.saved.clone())
                    .collect(),
                words,
                self.ctx.clone(),
            );
        }
        self.shown = self.rows().into_iter().map(|(index, _)| index).collect();
    }

    /// The place of each session to show, and how far it is indented.
    fn rows(&self) -> Vec<(usize, usize)> {
        let words = self.picker.words();
        let is_in_title = |index: &usize| {
            let title = self.sessions[*index].title.to_lowercase();
            words.iter().all(|word| title.contains(word))
        };
        let mut indices: Vec<_> = (0..self.sessions.len()).collect();
        indices.retain(|index| is_in_title(index) || self.search.lock().matching.contains(index));
        indices.retain(|index| self.sessions[*index].is_named || !self.has_only_named);
        match self.order {
            Order::Forks if words.is_empty() => return self.with_forks_below(&indices),
            // Matches in the text arrive later, and must not move those that are there.
            Order::Forks => indices.sort_by_key(|index| !is_in_title(index)),
            Order::Largest => {
                indices.sort_by_key(|index| std::cmp::Reverse(self.sessions[*index].saved.size))
            }
            Order::Latest => {}
        }
        indices.into_iter().map(|index| (index, 0)).collect()
    }

    /// Each family stands where its latest session would.
    fn with_forks_below(&self, indices: &[usize]) -> Vec<(usize, usize)> {
        // A file's name has its session's id, and stays when the folder moves.
        let places: HashMap<_, _> = indices
            .iter()
            .map(|&index| (self.sessions[index].saved.path.file_name(), index))
            .collect();
        let parent_of = |index: usize| {
            let parent = Path::new(self.sessions[index].parent.as_ref()?);
            places.get(&parent.file_name()).copied()
        };
        let mut family_ranks = HashMap::new();
        let mut lineages = Vec::new();
        for &index in indices {
            let mut lineage = vec![index];
            // Files that name each other would never end.
            while let Some(parent) = parent_of(lineage[0])
                && !lineage.contains(&parent)
            {
                lineage.insert(0, parent);
            }
            let rank = *family_ranks.entry(lineage[0]).or_insert(index);
            lineages.push((rank, lineage, index));
        }
        lineages.sort();
        lineages
            .into_iter()
            .map(|(_, lineage, index)| (index, lineage.len() - 1))
            .collect()
    }

    fn describe(&self, session: &Listed, depth: usize) -> (String, String) {
        let indent = if depth == 0 {
            String::new()
        } else {
            format!("{}└ ", "  ".repeat(depth.min(MAX_INDENT) - 1))
        };
        let mut details = format!(
            "{:>7}  {}",
            bytes(session.saved.size),
            age(session.saved.modified.elapsed().unwrap_or_default())
        );
        if self.shows_paths {
            details = session.saved.path.display().to_string();
        } else if self.has_all_folders {
            details += &format!(" · {}", session.cwd.display());
        }
        (format!("{indent}{}", session.title), details)
    }

    fn finish(&mut self, request: Request) -> Step<(Request, Self)> {
        let empty = Self::new(self.ctx.clone());
        Step::Done((request, std::mem::replace(self, empty)))
    }
}

impl Component for SessionList {
    fn render(&mut self, view: &View) -> Text<'static> {
        let rows = self.rows();
        self.shown = rows.iter().map(|(index, _)| *index).collect();
        let rows: Vec<_> = rows
            .into_iter()
            .map(|(index, depth)| self.describe(&self.sessions[index], depth))
            .collect();
        let mut status = vec![if self.has_all_folders {
            "all folders"
        } else {
            "this folder"
        }];
        status.extend(self.has_only_named.then_some("named"));
        status.push(match self.order {
            _ if self.search.lock().is_running => "searching…",
            Order::Forks => "with forks",
            Order::Latest => "latest first",
            Order::Largest => "largest first",
        });
        let keys = [
            (Action::Complete, "folders"),
            (Action::SessionSort, "sort"),
            (Action::SessionNamed, "named"),
            (Action::SessionRename, "rename"),
            (Action::SessionDelete, "delete"),
        ];
        self.picker.render(&rows, &status.join(" · "), &keys, view)
    }
}

impl Interactive for SessionList {
    type Output = (Request, Self);

    fn key(&mut self, key: Key) -> Step<Self::Output> {
        let mut actions = vec![
            Action::Confirm,
            Action::Complete,
            Action::SessionSort,
            Action::SessionNamed,
            Action::SessionPath,
            Action::SessionRename,
            Action::SessionDelete,
        ];
        if self.picker.query.text().is_empty() {
            actions.push(Action::SessionDeleteIfIdle);
        }
        match (self.picker.action(key, &actions), self.selected()) {
            (Some(Action::Complete), _) => {
                self.has_all_folders = !self.has_all_folders;
                return self.finish(Request::Reload);
            }
            (Some(Action::SessionSort), _) => {
                self.order = match self.order {
                    Order::Forks => Order::Latest,
                    Order::Latest => Order::Largest,
                    Order::Largest => Order::Forks,
                };
            }
            (Some(Action::SessionNamed), _) => self.has_only_named = !self.has_only_named,
            (Some(Action::SessionPath), _) => self.shows_paths = !self.shows_paths,
            (Some(Action::Confirm), Some(session)) => {
                return self.finish(Request::Open(session.saved.path));
            }
            (Some(Action::SessionRename), Some(session)) => {
                return self.finish(Request::Rename(session));
            }
            (Some(_), Some(session)) => return self.finish(Request::Delete(session)),
            (Some(_), None) => {}
            (None, _)
                if self
                    .picker
                    .list
                    .key(key, &self.picker.keymap, self.shown.len()) => {}
            (None, _) if self.picker.query.edit(key) => {
                self.picker.list.selected = 0;
                self.start_search();
            }
            (None, _) => return Step::Ignored,
        }
        Step::Handled
    }

    fn paste(&mut self, text: &str) {
        self.picker.query.paste(text);
        self.start_search();
    }

    fn cursor(&self) -> Option<Position> {
        self.picker.cursor
    }
}
