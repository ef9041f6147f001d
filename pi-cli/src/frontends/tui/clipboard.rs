//! The clipboard.

use std::fs::File;
use std::io::Write;

use anyhow::{Context as _, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use pi::message::Content;

pub enum Pasted {
    Text(String),
    Image(Content),
}

/// The system's clipboard. It stays open after its first use, because under X11 what was copied is
/// lost when it closes.
#[derive(Default)]
pub struct Clipboard(Option<arboard::Clipboard>);

impl Clipboard {
    fn open(&mut self) -> Result<&mut arboard::Clipboard> {
        let clipboard = match self.0.take() {
            Some(clipboard) => clipboard,
            None => arboard::Clipboard::new().context("this system has no clipboard to read")?,
        };
        Ok(self.0.insert(clipboard))
    }

    /// Gives the text to both the system's clipboard and the terminal. Over SSH only the terminal
    /// reaches the user's clipboard, but not every terminal supports that.
    pub fn copy(&mut self, text: &str, mut tty: &File) -> Result<()> {
        if let Ok(clipboard) = self.open() {
            let _ = clipboard.set_text(text);
        }
        let osc_52 = format!("\x1b]52;c;{}\x1b\\", BASE64_STANDARD.encode(text));
        tty.write_all(osc_52.as_bytes())?;
        Ok(())
    }

    pub fn paste(&mut self) -> Result<Pasted> {
        let clipboard = self.open()?;
        let Ok(image) = clipboard.get_image() else {
            return Ok(Pasted::Text(clipboard.get_text()?));
        };
        let width = image.width.try_into()?;
        let height = image.height.try_into()?;
        let mut png = Vec::new();
        PngEncoder::new(&mut png).write_image(
            &image.bytes,
            width,
            height,
            ExtendedColorType::Rgba8,
        )?;
        Ok(Pasted::Image(Content::image(&png)?))
    }
}
