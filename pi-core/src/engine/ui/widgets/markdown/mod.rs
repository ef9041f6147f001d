//! Markdown that may still be arriving. Finished blocks keep their rows, and only the last is laid
//! out again.

mod table;
mod writer;

use pulldown_cmark::{Event, Options, Parser};

use self::writer::Writer;
use crate::engine::ui::{Component, Line, Role, Style, Text, Theme, View, layout};

/// A block that is longer than this, such as a list or a table, is laid out again only each time that
/// it has grown by a part. That keeps the time for streaming it linear. Meanwhile its new lines are shown
/// as they are.
const LONG_BLOCK_BYTES: usize = 8 << 10;
const GROWTH_DIVISOR: usize = 16;

/// Markdown as the conversation shows it, with tables and highlighted code.
#[derive(Debug, Default)]
pub struct Markdown {
    source: String,
    /// How many bytes of the source belong to finished blocks.
    frozen_bytes: usize,
    /// How many rows those blocks take.
    frozen_rows: usize,
    /// How much of the source there was when the last block was laid out, and at the last call.
    laid_out_bytes: usize,
    seen_bytes: usize,
    /// The bytes and the rows up to the last whole line that is shown as it is, after that block.
    plain_end: (usize, usize),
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
        let block_bytes = self.laid_out_bytes.saturating_sub(self.frozen_bytes);
        let growth = self.source.len() - self.laid_out_bytes;
        let is_growing =
            self.source.len() > std::mem::replace(&mut self.seen_bytes, self.source.len());
        if is_growing
            && !rows.is_empty()
            && block_bytes > LONG_BLOCK_BYTES
            && growth < block_bytes / GROWTH_DIVISOR
        {
            self.add_plain_lines(rows, style, view);
        } else {
            self.lay_out_tail(rows, style, view);
            self.laid_out_bytes = self.source.len();
            // The rest of an unfinished line waits for the next layout.
            self.plain_end = (self.source.len(), rows.len());
        }
    }

    fn add_plain_lines(&mut self, rows: &mut Vec<Line<'static>>, style: Style, view: &View) {
        let (start, row_count) = self.plain_end;
        rows.truncate(row_count);
        let mut end = start;
        for line in self.source[start..].split_inclusive('\n') {
            if end == 0 || self.source[..end].ends_with('\n') {
                rows.extend(layout::wrap(
                    Line::styled(line.trim_end().to_owned(), style),
                    view.width,
                ));
            }
            end += line.len();
            if line.ends_with('\n') {
                self.plain_end = (end, rows.len());
            }
        }
    }

    fn lay_out_tail(&mut self, rows: &mut Vec<Line<'static>>, style: Style, view: &View) {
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
        if drawn.source_bytes != self.source.len() || self.laid_out_bytes != self.source.len() {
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
    fn a_long_list_or_table_is_laid_out_a_bounded_number_of_times() {
        let theme = Theme::default();
        let view = View::new(40, 99, &theme);
        for (start, line) in [
            ("", "- an **item**\n"),
            ("| a | b |\n|---|---|\n", "| one | two |\n"),
        ] {
            let mut markdown = Markdown::new(start.to_owned() + &line.repeat(1000));
            let mut rows = Vec::new();
            let mut layouts = std::collections::HashSet::new();
            for _ in 0..2000 {
                markdown.push_str(line);
                markdown.update_rows(&mut rows, Style::new(), &view);
                layouts.insert(markdown.laid_out_bytes);
            }
            assert!(layouts.len() < 25 && rows.len() >= 3000);
            markdown.update_rows(&mut rows, Style::new(), &view);
            assert_eq!(rows, whole(&markdown.source, &view));
        }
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
