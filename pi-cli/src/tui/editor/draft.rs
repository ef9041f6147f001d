//! The prompt that is being written, with its folded pastes, its images and the earlier prompts.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use pi::agent::Prompt;
use pi::message::{Content, Message};
use pi::session::Entry;
use pi::ui::Key;

use super::field::{Field, with_line_feeds};
use crate::tui::keymap::{Action, Keymap};

/// A paste beyond either is folded.
const PASTE_LINES: usize = 10;
const PASTE_BYTES: usize = 1000;
const HISTORY: usize = 500;

#[derive(Default)]
pub struct Draft {
    pub field: Field,
    /// Each marker, and what it stands for. They are kept, because undo and the history can bring a
    /// marker back.
    folded: Vec<(String, Content)>,
    history: Vec<String>,
    /// While the user looks through the history: where, and the draft that was there before.
    browsing: Option<(usize, String)>,
}

impl Draft {
    /// Adds a session's prompts to the history.
    pub fn remember(&mut self, entries: &[Arc<Entry>]) {
        let prompts = entries
            .iter()
            .filter_map(|entry| entry.message())
            .filter(|message| matches!(**message, Message::User(_)));
        let latest: Vec<_> = prompts
            .rev()
            .take(HISTORY)
            .map(|prompt| prompt.text())
            .collect();
        self.history.extend(latest.into_iter().rev());
        self.browsing = None;
    }

    pub fn key(&mut self, key: Key, keymap: &Keymap) -> bool {
        let marker = self
            .folded
            .iter()
            .find(|(marker, _)| self.field.before_cursor().ends_with(marker));
        if let Some((marker, _)) = marker.filter(|_| {
            keymap.is(key, Action::DeleteLeft) || keymap.is(key, Action::DeleteWordLeft)
        }) {
            self.field.replace_last(marker.len(), "");
            return true;
        }
        if self.field.key(key, keymap) {
            return true;
        }
        let (at, unsent) = self
            .browsing
            .take()
            .unwrap_or_else(|| (self.history.len(), self.field.text().into()));
        let step =
            isize::from(keymap.is(key, Action::Down)) - isize::from(keymap.is(key, Action::Up));
        let next = at.saturating_add_signed(step).min(self.history.len());
        if next != at {
            self.field
                .set_text(self.history.get(next).unwrap_or(&unsent));
        }
        self.browsing = Some((next, unsent)).filter(|_| next < self.history.len());
        false
    }

    /// A backslash before Enter asks for a new line, where the terminal cannot tell shift+enter.
    pub fn continue_line(&mut self) -> bool {
        let is_continued = self.field.before_cursor().ends_with('\\');
        if is_continued {
            self.field.replace_last(1, "\n");
        }
        is_continued
    }

    pub fn paste(&mut self, text: &str) {
        let text = with_line_feeds(text);
        // A file that is dropped on the terminal arrives as its path, quoted for a shell.
        let words = Some(&text)
            .filter(|text| text.len() <= PASTE_BYTES)
            .and_then(|text| shlex::split(text))
            .unwrap_or_default();
        let dropped = words
            .first()
            .filter(|_| words.len() == 1)
            .map(Path::new)
            .filter(|path| path.is_absolute());
        let shown = match (
            dropped.and_then(|path| read_image(path).ok()?),
            text.lines().count(),
        ) {
            (Some(image), _) => self.attach(image),
            (None, lines) if lines > PASTE_LINES => {
                self.fold(format!("{lines} lines"), text.into())
            }
            (None, _) if text.len() > PASTE_BYTES => {
                self.fold(format!("{} characters", text.chars().count()), text.into())
            }
            (None, _) => text,
        };
        self.field.insert(&shown);
    }

    /// The marker that attaches an image to a prompt that has it.
    pub fn attach(&mut self, image: Content) -> String {
        self.fold("image".into(), image)
    }

    fn fold(&mut self, what: String, content: Content) -> String {
        let known = self
            .folded
            .iter()
            .find(|(_, known)| *known == content)
            .map(|(marker, _)| marker.clone());
        known.unwrap_or_else(|| {
            let marker = format!("[#{} {what}]", self.folded.len() + 1);
            self.folded.push((marker.clone(), content));
            marker
        })
    }

    /// The text that stands for a prompt that comes back.
    pub fn restore(&mut self, prompt: Prompt) -> String {
        prompt
            .images
            .into_iter()
            .fold(prompt.text, |text, image| match self.attach(image) {
                marker if text.contains(&marker) => text,
                marker => format!("{text} {marker}"),
            })
    }

    /// The text with its pastes unfolded, in one pass, so that a marker inside a paste stays as it
    /// is.
    pub fn expanded(&self) -> String {
        let (mut expanded, mut rest) = (String::new(), self.field.text());
        while let Some(at) = rest.find("[#") {
            let known = self.folded.iter().find_map(|(marker, content)| {
                Some((rest[at..].strip_prefix(marker)?, content.as_text()?))
            });
            let (after, text) = known.unwrap_or((&rest[at + 2..], "[#"));
            expanded.extend([&rest[..at], text]);
            rest = after;
        }
        expanded + rest
    }

    /// The images whose markers are in the text.
    pub fn images(&self) -> Vec<Content> {
        let marked = self
            .folded
            .iter()
            .filter(|(marker, _)| self.field.text().contains(marker));
        marked
            .map(|(_, content)| content.clone())
            .filter(|content| content.as_text().is_none())
            .collect()
    }

    /// The prompt, with the images of its markers and of its `@path` words. `None` if it is blank.
    pub fn take(&mut self, cwd: &Path) -> Result<Option<Prompt>> {
        let (typed, mut prompt) = (
            self.field.text().to_owned(),
            Prompt::from(self.expanded().trim()),
        );
        if prompt.text.is_empty() {
            return Ok(None);
        }
        prompt.images = self.images();
        for mention in typed.split('@').skip(1) {
            let name = mention.strip_prefix('"').map_or_else(
                || mention.split_whitespace().next(),
                |quoted| quoted.split('"').next(),
            );
            let path = cwd.join(pi::fs::expand_home(name.unwrap_or_default()));
            prompt.images.extend(
                read_image(&path).with_context(|| format!("cannot attach {}", path.display()))?,
            );
        }
        self.history
            .extend(Some(typed).filter(|typed| self.history.last() != Some(typed)));
        self.browsing = None;
        self.field.set_text("");
        Ok(Some(prompt))
    }
}

/// `None` if there is no image at `path`.
fn read_image(path: &Path) -> Result<Option<Content>> {
    pi::fs::open_regular(path).map_or(Ok(None), |file| {
        Content::read_image(&mut std::io::BufReader::new(file))
    })
}
