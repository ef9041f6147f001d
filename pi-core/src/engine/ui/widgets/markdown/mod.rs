//! Markdown that may still be arriving. Finished blocks keep their rows, and only the last is laid
//! out again.

mod table;
mod writer;

use pulldown_cmark::{Event, Options, Parser};

use self::writer::Writer;
use crate::engine::ui::{Component, Line, Role, Style, Text, Theme, View};

/// Markdown as the conversation shows it, with tables and highlighted code.
#[derive(Debug, Default)]
pub struct Markdown {
    source: String,
    /// How many bytes of the source belong to finished blocks.
    frozen_bytes: usize,
    /// How many rows those blocks take.
    frozen_rows: usize,
    /// What it last drew as a component.
    drawn: Option<Box<Drawn>>,
}

#[derive(Debug)]
struct Drawn {
    rows: Vec<Line<'static>>,
    width: u16,
    theme: Theme,
    source_bytes: usize,
}

impl Markdown {
    /// Markdown with this source.
    pub fn new(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            ..Self::default()
        }
    }

    /// The source so far.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Adds to the source, as while it streams in.
    pub fn push_str(&mut self, text: &str) {
        self.source.push_str(text);
    }

    /// Brings `rows` up to date, for an owner that keeps them itself. They must be empty, or as the
    /// last call with this view left them. `style` is that of ordinary text.
    pub fn update_rows(&mut self, rows: &mut Vec<Line<'static>>, style: Style, view: &View) {
        if rows.is_empty() {
            self.frozen_bytes = 0;
            self.frozen_rows = 0;
        }
        rows.truncate(self.frozen_rows);
        let tail_start = self.frozen_bytes;
        let tail = &self.source[tail_start..];
        let mut writer = Writer::new(rows, style, view);

        let options =
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        let mut depth = 0_usize;
        for (event, range) in Parser::new_ext(tail, options).into_offset_iter() {
            // All that comes before a new top-level block is finished. But until that block's first
            // line is whole, it may still turn out to be part of the one before.
            if depth == 0 && tail[range.start..].contains('\n') {
                let line_start = match tail[..range.start].rfind('\n') {
                    Some(line_feed) => line_feed + 1,
                    None => 0,
                };
                self.frozen_bytes = tail_start + line_start;
                self.frozen_rows = writer.rows.len();
            }
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                _ => {}
            }
            writer.write(event);
        }
    }
}

impl Component for Markdown {
    fn render(&mut self, view: &View) -> Text<'static> {
        let mut drawn = match self.drawn.take() {
            Some(drawn) if drawn.width == view.width && drawn.theme == *view.theme => drawn,
            _ => Box::new(Drawn {
                rows: Vec::new(),
                width: view.width,
                theme: view.theme.clone(),
                source_bytes: 0,
            }),
        };
        if drawn.source_bytes != self.source.len() {
            drawn.source_bytes = self.source.len();
            self.update_rows(&mut drawn.rows, view.theme.style(Role::Text), view);
        }
        self.drawn.insert(drawn).rows.clone().into()
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::engine::ui::Color;

    const SAMPLE: &str = "# Title\nSome **bold** [link](u).\n\n\
        1. one\n   - inner item that wraps\n2. two\n\n\
        | 名前 | n |\n|---|--:|\n| a | 100 |\n\n> quoted\n\n\
        ---\n```rust\nfn open() {\n\n    1";

    fn texts(rows: &[Line]) -> Vec<String> {
        rows.iter()
            .map(|row| row.to_string().trim_end().into())
            .collect()
    }

    fn whole(source: &str, view: &View) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        Markdown::new(source).update_rows(&mut rows, Style::new(), view);
        rows
    }

    #[test]
    fn blocks_are_laid_out() {
        let expected = "Title\n\nSome bold link (u).\n\n\
            1. one\n   • inner item that\n     wraps\n2. two\n\n\
            名前    n\n────  ───\na     100\n\n│ quoted\n\n\
            ────────────────────\n\n  fn open() {\n\n      1";
        assert_eq!(
            texts(&whole(SAMPLE, &View::new(20, 99, &Theme::default()))).join("\n"),
            expected
        );
    }

    #[test]
    fn streaming_gives_the_rows_of_the_whole_at_every_step() {
        let colour_of = |role| anyhow::Ok(Style::new().fg(Color::Indexed(role as u8)));
        let theme = Theme::new(colour_of).unwrap();
        for width in [1, 7, 40] {
            let view = View::new(width, 99, &theme);
            let mut markdown = Markdown::default();
            let mut rows = Vec::new();
            for character in SAMPLE.chars() {
                markdown.source.push(character);
                markdown.update_rows(&mut rows, Style::new(), &view);
                assert_eq!(
                    rows,
                    whole(&markdown.source, &view),
                    "{:?}",
                    markdown.source
                );
            }
            assert!(markdown.frozen_bytes > SAMPLE.len() / 2);
        }
    }
}
