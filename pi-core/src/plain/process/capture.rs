//! Keeps the end of a command's output in memory, and its start in a file.

use std::io::{self, Write};

use tempfile::NamedTempFile;

use super::{ShellResult, scratch};
use crate::plain::text::{MAX_OUTPUT_BYTES, head, start_of_tail};

const MAX_SPILL_BYTES: usize = 64 << 20;
/// When the text in memory grows past this, all but its last `KEPT_BYTES` move to the file.
const MAX_MEMORY_BYTES: usize = 4 * MAX_OUTPUT_BYTES;
const KEPT_BYTES: usize = 2 * MAX_OUTPUT_BYTES;

/// Takes a text and the place where it would be cut, and returns the place to cut it at.
pub type MoveCut = dyn Fn(&str, usize) -> usize + Send + Sync;

pub struct Capture {
    pub move_cut: Box<MoveCut>,
    decoder: encoding_rs::Decoder,
    /// The output that has not gone to the file yet, or at least its end.
    text: String,
    latest_from: usize,
    spill: Option<io::Result<NamedTempFile>>,
    dropped_bytes: usize,
}

impl Default for Capture {
    fn default() -> Self {
        Self {
            move_cut: Box::new(|_, cut| cut),
            decoder: encoding_rs::UTF_8.new_decoder_without_bom_handling(),
            text: String::new(),
            latest_from: 0,
            spill: None,
            dropped_bytes: 0,
        }
    }
}

impl Capture {
    /// Adds bytes that may end inside a character, and says whether they gave any text.
    pub fn push(&mut self, bytes: &[u8], is_last: bool) -> bool {
        if self.text.len() > MAX_MEMORY_BYTES {
            let cut = self.text.len() - KEPT_BYTES;
            self.move_to_file(self.text.floor_char_boundary(cut));
        }
        self.latest_from = self.text.len();
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        self.text.reserve(room.unwrap_or_default());
        // With that much room, the decoder takes all of the input.
        let _ = self
            .decoder
            .decode_to_string(bytes, &mut self.text, is_last);
        !self.latest().is_empty()
    }

    pub fn latest(&self) -> &str {
        &self.text[self.latest_from..]
    }

    /// As many whole lines from the end as a tool may return, or the end of a line that is longer
    /// than that.
    pub fn tail(&self) -> &str {
        let text = self.text.as_str();
        let cut = (self.move_cut)(text, start_of_tail(text));
        &text[text.ceil_char_boundary(cut)..]
    }

    fn move_to_file(&mut self, count: usize) {
        let room = MAX_SPILL_BYTES.saturating_sub(self.dropped_bytes);
        let spill = self
            .spill
            .get_or_insert_with(|| scratch::file("output-", ".log"));
        if let Ok(file) = spill
            && let Err(error) = file.write_all(head(&self.text[..count], room).as_bytes())
        {
            *spill = Err(error);
        }
        self.dropped_bytes = self.dropped_bytes.saturating_add(count);
        self.text.drain(..count);
    }

    pub fn finish(mut self) -> ShellResult {
        let output = self.tail().to_owned();
        let truncated = self.dropped_bytes > 0 || output.len() < self.text.len();
        if truncated {
            self.move_to_file(self.text.len());
        }
        let full_output_path = match self.spill {
            Some(Ok(file)) => scratch::keep(file).ok(),
            _ => None,
        };
        ShellResult {
            output,
            truncated,
            full_output_path,
            ..ShellResult::default()
        }
    }
}
