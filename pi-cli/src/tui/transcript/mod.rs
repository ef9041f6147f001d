//! The conversation on the screen: a list of items, each of which is laid out when it first becomes
//! visible.

mod call;
mod item;
mod painter;
mod selection;
mod shell;
mod viewport;

use std::sync::Arc;

use pi::message::{AssistantMessage, Block, Message, StopReason};
use pi::provider::Delta;
use pi::session::{Entry, EntryData};
use pi::ui::{Level, Line};

use self::call::Call;
use self::item::{Item, Kind, Look};
pub use self::painter::Painter;
use self::shell::Shell;
pub use self::viewport::Scroll;
use self::viewport::Viewport;

pub struct Transcript {
    /// The first is the header.
    items: Vec<Item>,
    /// The item of each block of the reply that is streaming.
    streaming: Vec<usize>,
    look: Look,
    pub viewport: Viewport,
}

impl Default for Transcript {
    fn default() -> Self {
        let items = vec![Item::new(Kind::Header(Vec::new()), false)];
        Self {
            items,
            streaming: Vec::new(),
            look: Look::default(),
            viewport: Viewport::default(),
        }
    }
}

impl Transcript {
    pub fn replace(&mut self, entries: &[Arc<Entry>]) {
        *self = Self {
            look: self.look,
            ..Self::default()
        };
        entries.iter().for_each(|entry| self.add_entry(entry));
    }

    pub fn set_header(&mut self, lines: Vec<Line<'static>>) {
        *self.items[0].change() = Kind::Header(lines);
    }

    pub fn is_expanded(&self) -> bool {
        self.look.is_expanded
    }

    pub fn set_expanded(&mut self, is_expanded: bool) {
        self.look.is_expanded = is_expanded;
    }

    pub fn set_thinking_folded(&mut self, is_folded: bool) {
        self.look.folds_thinking = is_folded;
    }

    pub fn toggle_expanded(&mut self) {
        self.look.is_expanded ^= true;
    }

    pub fn toggle_thinking(&mut self) {
        self.look.folds_thinking ^= true;
    }

    /// The theme or the keys have changed.
    pub fn restyle(&mut self) {
        self.look.generation += 1;
    }

    fn push(&mut self, kind: Kind) -> usize {
        // Calls that follow each other stand together.
        let previous = self.items.iter().rfind(|item| !item.kind.is_blank());
        let has_gap = !matches!(
            (previous.map(|item| &item.kind), &kind),
            (Some(Kind::Call(_)), Kind::Call(_))
        );
        self.items.push(Item::new(kind, has_gap));
        self.items.len() - 1
    }

    /// A failure often arrives twice: from what failed, and from what had asked for it.
    pub fn notice(&mut self, level: Level, text: String) {
        let last = self.items.last().map(|item| &item.kind);
        if !matches!((level, last), (Level::Error, Some(Kind::Notice(Level::Error, last))) if text.ends_with(last))
        {
            self.push(Kind::Notice(level, text));
        }
    }

    /// Adds what something in the process has printed.
    pub fn add_stray(&mut self, text: &str) {
        match self.items.last_mut().map(Item::change) {
            Some(Kind::Stray(so_far)) => shell::append_bounded(so_far, text),
            _ => drop(self.push(Kind::Stray(text.into()))),
        }
    }

    pub fn add_compaction(&mut self, summary: String) {
        self.push(Kind::Summary(
            "Older messages were summarised",
            summary.into(),
        ));
    }

    pub fn add_entry(&mut self, entry: &Arc<Entry>) {
        match (&entry.data, entry.message().as_deref()) {
            (EntryData::Custom { .. }, _) => {
                self.push(Kind::Entry(entry.clone()));
            }
            (_, Some(Message::BashExecution(run))) => {
                self.push(Kind::Shell(Shell::finished(run)));
            }
            (_, Some(message)) => self.add_message(message),
            (_, None) => {}
        }
    }

    /// The user's shell commands are left out, because they are shown from when they begin.
    pub fn add_message(&mut self, message: &Message) {
        let kind = match message {
            Message::Assistant(reply) => return self.finish_reply(reply),
            Message::ToolResult(result) => {
                return self.change_call(&result.tool_call_id, |call| call.finish(result));
            }
            Message::User(user) => Kind::prompt(&user.content),
            Message::Custom(custom) if custom.display => Kind::Note(custom.clone()),
            Message::CompactionSummary(summary) => {
                return self.add_compaction(summary.summary.clone());
            }
            Message::BranchSummary(summary) => Kind::Summary(
                "Another branch was summarised",
                summary.summary.clone().into(),
            ),
            _ => return,
        };
        self.push(kind);
    }

    pub fn stream(&mut self, delta: Delta) {
        let begun = match delta {
            Delta::TextStart { .. } => Kind::Answer(<_>::default()),
            Delta::ThinkingStart { .. } => Kind::Thinking(<_>::default()),
            Delta::ToolcallStart { id, tool_name, .. } => {
                Kind::Call(Call::new(id, tool_name, None))
            }
            Delta::TextDelta {
                content_index,
                delta,
            }
            | Delta::ThinkingDelta {
                content_index,
                delta,
            } => {
                return self
                    .streaming
                    .get(content_index)
                    .into_iter()
                    .for_each(|&index| self.items[index].append(&delta));
            }
            _ => return,
        };
        let index = self.push(begun);
        self.streaming.push(index);
    }

    /// The streamed items take the final content in place, which keeps the user's position among
    /// them.
    fn finish_reply(&mut self, reply: &AssistantMessage) {
        let mut streamed = std::mem::take(&mut self.streaming).into_iter();
        for block in &reply.content {
            let kind = match block {
                Block::Text { text, .. } => Kind::Answer(text.clone().into()),
                Block::Thinking { thinking, .. } => Kind::Thinking(thinking.clone().into()),
                Block::ToolCall(call) => Kind::Call(Call::new(
                    call.id.clone(),
                    call.name.clone(),
                    Some(call.arguments.clone()),
                )),
            };
            match streamed.next() {
                Some(index) => *self.items[index].change() = kind,
                None => drop(self.push(kind)),
            }
        }
        streamed.for_each(|dropped| *self.items[dropped].change() = Kind::Answer(<_>::default()));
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

    /// Changes the call with this id, if it is one of the latest reply's.
    pub fn change_call(&mut self, id: &str, change: impl FnOnce(&mut Call)) {
        let mut recent = self
            .items
            .iter_mut()
            .rev()
            .take_while(|item| !matches!(item.kind, Kind::Prompt(_)));
        if let Some(Kind::Call(call)) = recent
            .find(|item| matches!(&item.kind, Kind::Call(call) if call.id == id))
            .map(Item::change)
        {
            change(call);
        }
    }

    pub fn begin_shell(&mut self, command: &str) -> usize {
        self.push(Kind::Shell(Shell::running(command)))
    }

    pub fn change_shell(&mut self, index: usize, change: impl FnOnce(&mut Shell)) {
        if let Some(Kind::Shell(shell)) = self.items.get_mut(index).map(Item::change) {
            change(shell);
        }
    }

    /// The whole conversation, without the header.
    pub fn all_rows(&mut self, painter: &Painter) -> impl Iterator<Item = Line<'static>> {
        let look = self.look;
        self.items.iter_mut().skip(1).flat_map(move |item| {
            let count = item.lay_out(look, painter);
            (0..count).map(|row| item.row(row).cloned().unwrap_or_default())
        })
    }
}
