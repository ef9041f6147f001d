//! Finds thinking that a server has left in the text, between `<think>` tags at its start.

use pi::provider::Reply;

use super::IN_TAGS;

pub const OPEN: &str = "<think>";
pub const CLOSE: &str = "</think>";

/// Takes a reply's text in pieces, which may be split inside a tag.
#[derive(Default)]
pub struct ThinkTags {
    place: Place,
    /// Text that may turn out to be part of a tag.
    held: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    Thinking,
    /// In the white space after the closing tag.
    Gap,
    Answer,
}

impl ThinkTags {
    /// Adds a piece to the reply, and says whether any of the answer was added.
    pub async fn add(&mut self, piece: &str, reply: &mut Reply) -> bool {
        if self.place == Place::Answer {
            reply.text(piece).await;
            return true;
        }
        self.held.push_str(piece);
        if self.place == Place::Start {
            // More white space decides nothing, and must not cost a scan of all that is held.
            if piece.trim().is_empty() {
                return false;
            }
            let start = self.held.trim_start();
            if let Some(rest) = start.strip_prefix(OPEN) {
                self.held = rest.to_owned();
                self.place = Place::Thinking;
            } else if OPEN.starts_with(start) {
                return false;
            } else {
                return self.flush(reply).await;
            }
        }
        if self.place == Place::Thinking {
            let Some((thought, rest)) = self.held.split_once(CLOSE) else {
                let certain = self.held.len() - partial_tag_bytes(&self.held);
                think(&self.held[..certain], reply).await;
                self.held.drain(..certain);
                return false;
            };
            think(thought, reply).await;
            self.held = rest.to_owned();
            self.place = Place::Gap;
        }
        self.held = self.held.trim_start().to_owned();
        self.flush(reply).await
    }

    /// Adds what was held back, and says whether that was part of the answer.
    pub async fn flush(&mut self, reply: &mut Reply) -> bool {
        let held = std::mem::take(&mut self.held);
        if held.is_empty() {
            return false;
        }
        if self.place == Place::Thinking {
            think(&held, reply).await;
            return false;
        }
        self.place = Place::Answer;
        reply.text(&held).await;
        true
    }
}

/// How many bytes at the end of `text` may be the start of the closing tag.
fn partial_tag_bytes(text: &str) -> usize {
    let mut lengths = 1..CLOSE.len();
    let length = lengths.rfind(|length| text.ends_with(&CLOSE[..*length]));
    length.unwrap_or_default()
}

async fn think(thought: &str, reply: &mut Reply) {
    if let Some(block) = reply.thinking(thought).await
        && let Some(signature) = reply.signature_mut(block)
    {
        IN_TAGS.clone_into(signature);
    }
}
