//! Cutting a tool's output to what a model should get at once.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::Context;
use crate::data::message::ToolOutput;
use crate::plain::process::scratch;
use crate::plain::text;

/// Which part of a long output the model gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// The first lines, as of a search or a listing.
    Start,
    /// The last lines, as of a log.
    End,
}

impl Context {
    /// A result with `output`, cut to 2,000 lines and 50 KB. If that is not all, the whole is saved
    /// in a private file until the program ends. A note names that file, and so does
    /// `fullOutputPath` in the details.
    pub fn cut_output(&self, output: &str, keep: Keep) -> Result<ToolOutput> {
        // A cut through a secret would leave a part that is too short to be recognised.
        let secret_at = |cut| self.secrets().span_at(output, cut);
        let (kept, part) = match keep {
            Keep::Start => (
                &output[..secret_at(text::end_of_head(output)).start],
                "start",
            ),
            Keep::End => (&output[secret_at(text::start_of_tail(output)).end..], "end"),
        };
        if kept.len() == output.len() {
            return Ok(ToolOutput::text(output));
        }

        let path = save(output).context("cannot save the whole output")?;
        let path = path.to_string_lossy();
        let kept = kept.trim_end_matches('\n');
        let count = output.lines().count();
        let note = format!("[This is the {part} of the output. All {count} lines are in {path}.]");
        let details = serde_json::json!({ "fullOutputPath": path });
        Ok(ToolOutput::text(format!("{kept}\n\n{note}")).details(details))
    }
}

fn save(output: &str) -> std::io::Result<PathBuf> {
    let mut file = scratch::file("output-", ".log")?;
    file.write_all(output.as_bytes())?;
    scratch::keep(file)
}
