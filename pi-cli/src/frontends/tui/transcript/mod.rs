//! The conversation on the screen: a list of items, each of which is laid out when it first becomes
//! visible.

mod call;
mod find;
mod item;
mod painter;
mod partial;
mod picture;
mod scrollback;
mod selection;
mod shell;
mod viewport;

use std::sync::Arc;

use pi::ToolOutput;
use pi::message::{AssistantMessage, Block, Message, ShellResult, StopReason};
use pi::provider::Delta;
use pi::session::{Entry, EntryData};
use pi::ui::{Level, Line};

use self::call::Call;
pub use self::find::Direction;
use self::find::Find;
use self::item::{Appearance, Item, Kind, markdown};
pub use self::painter::Painter;
use self::picture::Picture;
pub use self::picture::Pixels;
use self::shell::Shell;
pub use self::viewport::Scroll;
use self::viewport::{RowPosition, Viewport};

pub struct Transcript {
    /// The first item is always the header.
    items: Vec<Item>,
    /// The index of the item for each block of the reply that is streaming.
    streaming: Vec<usize>,
    appearance: Appearance,
    pub viewport: Viewport,
    find: Find,
    /// The first row that has not gone to the terminal's scrollback.
    unprinted: RowPosition,
    /// The lines of the header that say what was loaded at start-up.
    pub loaded: Vec<String>,
}

impl Default for Transcript {
    fn default() -> Self {
        let has_gap = false;
        let items = vec![Item::new(Kind::Header(Vec::new()), has_gap)];
        Self {
            items,
            streaming: Vec::new(),
            appearance: Appearance::default(),
            viewport: Viewport::default(),
            find: Find::default(),
            unprinted: RowPosition::default(),
            loaded: Vec::new(),
        }
    }
}

impl Transcript {
    pub fn replace(&mut self, entries: &[Arc<Entry>]) {
        *self = Self {
            appearance: self.appearance,
            ..Self::default()
        };
        self.add_entries(entries);
    }

    pub fn set_header(&mut self, lines: Vec<Line<'static>>) {
        *self.items[0].kind_mut() = Kind::Header(lines);
    }

    pub fn is_expanded(&self) -> bool {
        self.appearance.is_expanded
    }

    pub fn set_expanded(&mut self, is_expanded: bool) {
        self.appearance.is_expanded = is_expanded;
    }

    pub fn set_thinking_folded(&mut self, is_folded: bool) {
        self.appearance.folds_thinking = is_folded;
    }

    pub fn set_image_width(&mut self, columns: u16) {
        self.appearance.image_width = columns;
    }

    pub fn toggle_expanded(&mut self) {
        self.appearance.is_expanded = !self.appearance.is_expanded;
    }

    pub fn toggle_thinking(&mut self) {
        self.appearance.folds_thinking = !self.appearance.folds_thinking;
    }

    /// Has all items laid out again, because the theme or the keys have changed.
    pub fn restyle(&mut self) {
        self.appearance.generation += 1;
    }

    fn push(&mut self, kind: Kind) {
        // Calls that follow each other have no blank row between them.
        let previous = self.items.iter().rfind(|item| !item.kind.is_blank());
        let follows_call = previous.is_some_and(|item| matches!(item.kind, Kind::Call(_)));
        let has_gap = !(follows_call && matches!(kind, Kind::Call(_)));
        self.items.push(Item::new(kind, has_gap));
    }

    /// Adds a notice, unless it repeats the error just before it. A failure often arrives twice:
    /// from what failed, and then with more context from what had asked for it.
    pub fn notice(&mut self, level: Level, text: String) {
        if let Level::Error = level
            && let Some(last) = self.items.last()
            && let Kind::Notice(Level::Error, last_error) = &last.kind
            && text.ends_with(last_error)
        {
            return;
        }
        self.push(Kind::Notice(level, text));
    }

    /// Adds what something in the process has printed.
    pub fn add_stray(&mut self, text: &str) {
        match self.items.last_mut().map(Item::kind_mut) {
            Some(Kind::Stray(so_far)) => shell::append_bounded(so_far, text),
            _ => self.push(Kind::Stray(text.into())),
        }
    }

    pub fn add_compaction(&mut self, summary: String) {
        self.push(Kind::Summary(
            "Older messages were summarised",
            markdown(summary),
        ));
    }

    pub fn add_entries(&mut self, entries: &[Arc<Entry>]) {
        for entry in entries {
            self.add_entry(entry);
        }
    }

    pub fn add_entry(&mut self, entry: &Arc<Entry>) {
        if let EntryData::Custom { .. } = entry.data {
            self.push(Kind::Entry(entry.clone()));
            return;
        }
        match entry.message().as_deref() {
            Some(Message::BashExecution(run)) => self.push(Kind::Shell(Shell::finished(run))),
            Some(message) => self.add_message(message),
            None => {}
        }
    }

    /// Adds a finished message. The user's shell commands are left out, because `begin_shell` has
    /// added them already.
    pub fn add_message(&mut self, message: &Message) {
        self.add_text_of(message);
        if !matches!(message, Message::Custom(custom) if !custom.display) {
            for picture in Picture::all_in(message.content().unwrap_or_default()) {
                self.push(Kind::Picture(picture));
            }
        }
    }

    fn add_text_of(&mut self, message: &Message) {
        match message {
            Message::Assistant(reply) => self.finish_reply(reply),
            Message::ToolResult(result) => {
                if let Some(call) = self.call_mut(&result.tool_call_id) {
                    call.finish(result);
                }
            }
            Message::User(user) => self.push(Kind::prompt(&user.content)),
            Message::Custom(custom) if custom.display => self.push(Kind::Note(custom.clone())),
            Message::CompactionSummary(summary) => self.add_compaction(summary.summary.clone()),
            Message::BranchSummary(summary) => {
                let text = markdown(&summary.summary);
                self.push(Kind::Summary("Another branch was summarised", text));
            }
            _ => {}
        }
    }

    pub fn stream(&mut self, delta: Delta) {
        match delta {
            Delta::TextStart { .. } => self.begin_block(Kind::Answer(Box::default())),
            Delta::ThinkingStart { .. } => self.begin_block(Kind::Thinking(Box::default())),
            Delta::ToolcallStart { id, tool_name, .. } => {
                self.begin_block(Kind::Call(Call::new(id, tool_name, None)));
            }
            Delta::TextDelta {
                content_index,
                delta,
            }
            | Delta::ThinkingDelta {
                content_index,
                delta,
            }
            | Delta::ToolcallDelta {
                content_index,
                delta,
            } => {
                if let Some(&index) = self.streaming.get(content_index) {
                    self.items[index].append(&delta);
                }
            }
            _ => {}
        }
    }

    fn begin_block(&mut self, kind: Kind) {
        self.streaming.push(self.items.len());
        self.push(kind);
    }

    /// The streamed items take the final content in place, which keeps the user's position among
    /// them.
    fn finish_reply(&mut self, reply: &AssistantMessage) {
        let mut streamed = std::mem::take(&mut self.streaming).into_iter();
        for block in &reply.content {
            let kind = match block {
                Block::Text { text, .. } => Kind::Answer(markdown(text)),
                Block::Thinking { thinking, .. } => Kind::Thinking(markdown(thinking)),
                Block::ToolCall(call) => Kind::Call(Call::new(
                    call.id.clone(),
                    call.name.clone(),
                    Some(call.arguments.clone()),
                )),
            };
            match streamed.next() {
                Some(index) => *self.items[index].kind_mut() = kind,
                None => self.push(kind),
            }
        }
        // Blocks that the final reply lacks are emptied. Removing them would shift the later
        // indices.
        for index in streamed {
            *self.items[index].kind_mut() = Kind::Answer(Box::default());
        }
        match reply.stop_reason {
            StopReason::Error => self.notice(
                Level::Error,
                reply.error_message.clone().unwrap_or_default(),
            ),
            StopReason::Aborted => self.notice(Level::Info, "Aborted.".into()),
            StopReason::Length => self.notice(
                Level::Warning,
                "The token limit cut the reply short.".into(),
            ),
            _ => {}
        }
    }

    /// Returns the call with this id, if it has come since the last prompt.
    fn call_mut(&mut self, id: &str) -> Option<&mut Call> {
        for item in self.items.iter_mut().rev() {
            let is_wanted = match &item.kind {
                Kind::Prompt(_) => return None,
                Kind::Call(call) => call.id == id,
                _ => false,
            };
            if is_wanted && let Kind::Call(call) = item.kind_mut() {
                return Some(call);
            }
        }
        None
    }

    pub fn start_call(&mut self, id: &str) {
        if let Some(call) = self.call_mut(id) {
            call.start();
        }
    }

    pub fn update_call(&mut self, id: &str, partial: ToolOutput) {
        if let Some(call) = self.call_mut(id) {
            call.progress(partial);
        }
    }

    /// Adds a shell command of the user's, and returns its index for the two methods below.
    pub fn begin_shell(&mut self, command: &str) -> usize {
        self.push(Kind::Shell(Shell::running(command)));
        self.items.len() - 1
    }

    pub fn append_to_shell(&mut self, index: usize, output: &str) {
        if let Some(shell) = self.shell_mut(index) {
            shell.append(output);
        }
    }

    /// `result` is `None` if the command did not run.
    pub fn finish_shell(&mut self, index: usize, result: Option<ShellResult>) {
        if let Some(shell) = self.shell_mut(index) {
            shell.finish(result.unwrap_or_default());
        }
    }

    fn shell_mut(&mut self, index: usize) -> Option<&mut Shell> {
        match self.items.get_mut(index)?.kind_mut() {
            Kind::Shell(shell) => Some(shell),
            _ => None,
        }
    }

    /// Returns the whole conversation, without the header.
    pub fn all_rows(&mut self, painter: &Painter) -> impl Iterator<Item = Line<'static>> {
        let appearance = self.appearance;
        self.items.iter_mut().skip(1).flat_map(move |item| {
            let count = item.lay_out(appearance, painter);
            (0..count).map(|row| item.row(row).cloned().unwrap_or_default())
        })
    }
}
