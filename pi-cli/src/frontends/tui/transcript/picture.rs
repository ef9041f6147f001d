//! An image in the conversation. Its rows are coloured half blocks, which every terminal can show, and
//! which scroll like text. `graphics` lays the real pixels over them where the terminal can do that.

use std::io::Cursor;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageFormat, ImageReader};
use pi::message::Content;
use pi::ui::{Color, Line, Span, Style};

use crate::frontends::tui::theme::for_terminal;

/// About how many pixels a cell has.
const CELL_WIDTH: u32 = 10;
const CELL_HEIGHT: u32 = 2 * CELL_WIDTH;
const MAX_ROWS: u32 = 18;

pub struct Picture {
    /// The file, in base 64.
    data: Arc<str>,
    /// What the terminal is sent, as of the last layout.
    pub pixels: Option<Arc<Pixels>>,
}

pub struct Pixels {
    /// A PNG file, in base 64.
    pub png: String,
    pub columns: u16,
    pub rows: u16,
}

impl Picture {
    pub fn all_in(content: &[Content]) -> impl Iterator<Item = Self> {
        content.iter().filter_map(|part| match part {
            Content::Image { data, .. } => Some(Self {
                data: data.clone(),
                pixels: None,
            }),
            Content::Text { .. } => None,
        })
    }

    /// No rows if there is no room, or the file cannot be decoded.
    pub fn render(&mut self, max_columns: u16) -> Vec<Line<'static>> {
        self.pixels = None;
        let Some(image) = self.decode(max_columns.into()) else {
            return Vec::new();
        };
        let columns = image.width().div_ceil(CELL_WIDTH);
        let rows = image.height().div_ceil(CELL_HEIGHT);
        let mut png = Cursor::new(Vec::new());
        if image.write_to(&mut png, ImageFormat::Png).is_ok() {
            self.pixels = Some(Arc::new(Pixels {
                png: BASE64_STANDARD.encode(png.into_inner()),
                columns: columns as u16,
                rows: rows as u16,
            }));
        }

        let small = image.thumbnail_exact(columns, 2 * rows).into_rgb8();
        let colour = |x, y| {
            let [red, green, blue] = small.get_pixel(x, y).0;
            for_terminal(Color::Rgb(red, green, blue))
        };
        let cell = |x, y| {
            Span::styled(
                "▀",
                Style::new().fg(colour(x, 2 * y)).bg(colour(x, 2 * y + 1)),
            )
        };
        (0..rows)
            .map(|y| (0..columns).map(|x| cell(x, y)).collect())
            .collect()
    }

    fn decode(&self, max_columns: u32) -> Option<DynamicImage> {
        if max_columns == 0 {
            return None;
        }
        let file = Cursor::new(BASE64_STANDARD.decode(self.data.as_bytes()).ok()?);
        let image = ImageReader::new(file)
            .with_guessed_format()
            .ok()?
            .decode()
            .ok()?;
        let width = max_columns * CELL_WIDTH;
        let height = MAX_ROWS * CELL_HEIGHT;
        if image.width() <= width && image.height() <= height {
            return Some(image);
        }
        Some(image.thumbnail(width, height))
    }
}
