//! The clipboard.

use std::fs::File;

use anyhow::{Context as _, Result};
use crossterm::clipboard::CopyToClipboard;
use pi::message::Content;

pub enum Pasted {
    Text(String),
    Image(Content),
}

/// Kept once it is open, because under X11 what was copied lasts only as long.
#[derive(Default)]
pub struct Clipboard(Option<arboard::Clipboard>);

impl Clipboard {
    fn open(&mut self) -> Result<&mut arboard::Clipboard> {
        let known = self
            .0
            .take()
            .map_or_else(arboard::Clipboard::new, Ok)
            .context("this system has no clipboard to read")?;
        Ok(self.0.insert(known))
    }

    /// Only the terminal reaches the user's clipboard over SSH, and not every terminal offers that.
    /// So both get it.
    pub fn copy(&mut self, text: &str, mut tty: &File) -> Result<()> {
        let _ = self.open().map(|clipboard| clipboard.set_text(text));
        Ok(crossterm::execute!(
            tty,
            CopyToClipboard::to_clipboard_from(text)
        )?)
    }

    pub fn paste(&mut self) -> Result<Pasted> {
        let clipboard = self.open()?;
        let Ok(image) = clipboard.get_image() else {
            return Ok(Pasted::Text(clipboard.get_text()?));
        };
        let mut file = Vec::new();
        let mut encoder =
            png::Encoder::new(&mut file, image.width.try_into()?, image.height.try_into()?);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(&image.bytes)?;
        Content::image(&file).map(Pasted::Image)
    }
}
