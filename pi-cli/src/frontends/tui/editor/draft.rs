//! The prompt that is being written, with its folded pastes, its images and the earlier prompts.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use pi::agent::Prompt;
use pi::message::{Content, Message};
use pi::session::Entry;
use pi::text::with_line_feeds;
use pi::ui::widgets::TextField;
use pi::ui::{Action, Key, Keymap};

/// A paste with more lines or bytes than these is folded: the editor shows a marker in its place.
const MAX_PASTE_LINES: usize = 10;
const MAX_PASTE_BYTES: usize = 1000;
const MAX_REMEMBERED_PROMPTS: usize = 500;

pub struct Draft {
    pub field: TextField,
    /// Each marker, and what it stands for. They are kept, because undo and the history can bring a
    /// marker back.
    folded: Vec<(String, Content)>,
    history: Vec<String>,
    browsing: Option<Browsing>,
    /// The session, until the prompts of the other ones have been wanted.
    pub session: Option<pi::Context>,
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            field: TextField::default().multiline(),
            folded: Vec::new(),
            history: Vec::new(),
            session: None,
            browsing: None,
        }
    }
}

/// The state while the user looks through the history.
struct Browsing {
    /// The index of the prompt that is shown.
    index: usize,
    /// The text that was in the editor before, which comes back after the newest prompt.
    unsent: String,
}

impl Draft {
    /// Adds a session's prompts to the history.
    pub fn remember(&mut self, entries: &[Arc<Entry>]) {
        let mut newest_first = Vec::new();
        for entry in entries.iter().rev() {
            if newest_first.len() == MAX_REMEMBERED_PROMPTS {
                break;
            }
            if let Some(message) = entry.message()
                && let Message::User(_) = *message
            {
                newest_first.push(message.text());
            }
        }
        self.history.extend(newest_first.into_iter().rev());
        self.browsing = None;
    }

    /// Returns whether the key has edited the text or moved the cursor. Recalling a prompt does not
    /// count, so that no completions open over it.
    pub fn key(&mut self, key: Key, keymap: &Keymap) -> bool {
        for action in keymap.actions(key) {
            if self.apply(action) {
                return true;
            }
        }
        key.typed().is_some() && self.field.edit(key)
    }

    /// Like [`key`](Self::key), for one action.
    pub fn apply(&mut self, action: Action) -> bool {
        let deletes_left = matches!(action, Action::DeleteLeft | Action::DeleteWordLeft);
        if deletes_left && let Some(length) = self.marker_before_cursor() {
            self.field.replace_last(length, "");
            return true;
        }
        if self.field.apply(action) {
            return true;
        }
        match action {
            Action::Up | Action::HistoryPrevious => self.recall_older(),
            Action::Down | Action::HistoryNext => self.recall_newer(),
            _ => {}
        }
        false
    }

    /// Returns the length of the marker that ends at the cursor, if there is one.
    fn marker_before_cursor(&self) -> Option<usize> {
        let before = self.field.before_cursor();
        for (marker, _) in &self.folded {
            if before.ends_with(marker) {
                return Some(marker.len());
            }
        }
        None
    }

    fn recall_older(&mut self) {
        let index = self
            .browsing
            .as_ref()
            .map_or(self.history.len(), |browsing| browsing.index);
        if index == 0
            && let Some(context) = self.session.take()
        {
            let mut earlier = super::earlier::prompts(&context, MAX_REMEMBERED_PROMPTS);
            earlier.retain(|prompt| !self.history.contains(prompt));
            if let Some(browsing) = &mut self.browsing {
                browsing.index = earlier.len();
            }
            self.history.splice(..0, earlier);
        }
        if self.history.is_empty() {
            return;
        }
        let browsing = self.browsing.get_or_insert_with(|| Browsing {
            index: self.history.len(),
            unsent: self.field.text().into(),
        });
        if browsing.index > 0 {
            browsing.index -= 1;
            self.field.set_text(&self.history[browsing.index]);
        }
    }

    fn recall_newer(&mut self) {
        let Some(browsing) = &mut self.browsing else {
            return;
        };
        browsing.index += 1;
        if let Some(prompt) = self.history.get(browsing.index) {
            self.field.set_text(prompt);
        } else {
            self.field.set_text(&browsing.unsent);
            self.browsing = None;
        }
    }

    /// Replaces a backslash before the cursor by a line feed, and returns whether there was one.
    /// That is how a new line is typed in a terminal that cannot tell shift+enter from enter.
    pub fn continue_line(&mut self) -> bool {
        let is_continued = self.field.before_cursor().ends_with('\\');
        if is_continued {
            self.field.replace_last(1, "\n");
        }
        is_continued
    }

    pub fn paste(&mut self, text: &str) {
        let text = with_line_feeds(text);
        let line_count = text.lines().count();
        let shown = if let Some(image) = dropped_image(&text) {
            self.attach(image)
        } else if line_count > MAX_PASTE_LINES {
            self.fold(&format!("{line_count} lines"), text.into())
        } else if text.len() > MAX_PASTE_BYTES {
            let label = format!("{} characters", text.chars().count());
            self.fold(&label, text.into())
        } else {
            text
        };
        self.field.insert(&shown);
    }

    /// Returns a marker for the image. A prompt that contains the marker gets the image attached.
    pub fn attach(&mut self, image: Content) -> String {
        self.fold("image", image)
    }

    /// Returns the marker that stands for `content`. The same content always gets the same marker.
    fn fold(&mut self, label: &str, content: Content) -> String {
        if let Some((marker, _)) = self.folded.iter().find(|(_, known)| *known == content) {
            return marker.clone();
        }
        let marker = format!("[#{} {label}]", self.folded.len() + 1);
        self.folded.push((marker.clone(), content));
        marker
    }

    /// Returns the text for a prompt that comes back to the editor, with a marker for each of its
    /// images.
    pub fn restore(&mut self, prompt: Prompt) -> String {
        let mut text = prompt.text;
        for image in prompt.images {
            let marker = self.attach(image);
            if !text.contains(&marker) {
                text += &format!(" {marker}");
            }
        }
        text
    }

    /// Returns the text with its pastes unfolded. This takes one pass, so that a marker inside a
    /// paste stays as it is.
    pub fn expanded(&self) -> String {
        const MARKER_START: &str = "[#";
        let mut expanded = String::new();
        let mut rest = self.field.text();
        while let Some(start) = rest.find(MARKER_START) {
            expanded += &rest[..start];
            rest = &rest[start..];
            if let Some((marker, pasted)) = self.paste_at_start(rest) {
                expanded += pasted;
                rest = &rest[marker.len()..];
            } else {
                expanded += MARKER_START;
                rest = &rest[MARKER_START.len()..];
            }
        }
        expanded + rest
    }

    /// If `text` starts with the marker of a paste, returns that marker and the pasted text.
    fn paste_at_start(&self, text: &str) -> Option<(&str, &str)> {
        let (marker, content) = self
            .folded
            .iter()
            .find(|(marker, _)| text.starts_with(marker))?;
        Some((marker, content.as_text()?))
    }

    /// Returns the images whose markers are in the text.
    pub fn images(&self) -> Vec<Content> {
        let mut images = Vec::new();
        for (marker, content) in &self.folded {
            if content.as_text().is_none() && self.field.text().contains(marker) {
                images.push(content.clone());
            }
        }
        images
    }

    /// Empties the editor and returns its prompt, with the images of its markers and of its `@path`
    /// words. Returns `None` if it is blank.
    pub fn take(&mut self, cwd: &Path) -> Result<Option<Prompt>> {
        let mut prompt = Prompt::from(self.expanded().trim());
        if prompt.text.is_empty() {
            return Ok(None);
        }
        let typed = self.field.text().to_owned();
        prompt.images = self.images();
        prompt.images.extend(mentioned_images(&typed, cwd)?);

        if self.history.last() != Some(&typed) {
            self.history.push(typed);
        }
        self.browsing = None;
        self.field.set_text("");
        Ok(Some(prompt))
    }
}

/// Reads the images that `text` names as `@path` or `@"path with spaces"`.
fn mentioned_images(text: &str, cwd: &Path) -> Result<Vec<Content>> {
    let mut images = Vec::new();
    for mention in text.split('@').skip(1) {
        let name = match mention.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => mention.split_whitespace().next(),
        };
        let path = cwd.join(pi::fs::expand_home(name.unwrap_or_default()));
        let image =
            read_image(&path).with_context(|| format!("cannot attach {}", path.display()))?;
        if let Some(image) = image {
            images.push(image);
        }
    }
    Ok(images)
}

/// Reads an image that was dropped on the terminal. It arrives as a paste of its absolute path,
/// quoted for a shell.
fn dropped_image(pasted: &str) -> Option<Content> {
    if pasted.len() > MAX_PASTE_BYTES {
        return None;
    }
    let words = shlex::split(pasted)?;
    let [word] = &words[..] else { return None };
    let path = Path::new(word);
    if !path.is_absolute() {
        return None;
    }
    read_image(path).ok().flatten()
}

/// Returns `None` if there is no image at `path`.
fn read_image(path: &Path) -> Result<Option<Content>> {
    let Ok(file) = pi::fs::open_regular(path) else {
        return Ok(None);
    };
    Content::read_image(&mut std::io::BufReader::new(file))
}
