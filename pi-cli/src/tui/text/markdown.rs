//! Markdown that may still be arriving. Finished blocks keep their rows, and only the last is laid
//! out again.

use pi::ui::{Line, Role, Span, Style, View};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::highlight::Highlighter;
use super::table::Table;

#[derive(Default)]
pub struct Markdown {
    pub source: String,
    /// How much of the source, and how many rows, are finished.
    frozen: (usize, usize),
    highlighter: Highlighter,
}

impl From<String> for Markdown {
    fn from(source: String) -> Self {
        Self {
            source,
            ..Self::default()
        }
    }
}

impl Markdown {
    /// Brings `rows` up to date. They must be as the last call left them, or empty.
    pub fn render(&mut self, rows: &mut Vec<Line<'static>>, style: Style, view: &View) {
        if rows.is_empty() {
            (self.frozen, self.highlighter) = Default::default();
        }
        let (start, mut depth) = (self.frozen.0, 0_usize);
        rows.truncate(self.frozen.1);
        let (tail, needs_gap) = (&self.source[start..], !rows.is_empty());
        let mut writer = Writer {
            view,
            rows,
            highlighter: &mut self.highlighter,
            styles: vec![style],
            needs_gap,
            open: Open::default(),
        };
        let options =
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        for (event, range) in Parser::new_ext(tail, options).into_offset_iter() {
            // Until its first line is whole, a block may still turn out to be part of the one
            // before.
            if depth == 0 && tail[range.start..].contains('\n') {
                self.frozen = (
                    start + tail[..range.start].rfind('\n').map_or(0, |end| end + 1),
                    writer.rows.len(),
                );
            }
            depth = depth + usize::from(matches!(event, Event::Start(_)))
                - usize::from(matches!(event, Event::End(_)));
            writer.write(event);
        }
    }
}

struct Writer<'a> {
    view: &'a View<'a>,
    rows: &'a mut Vec<Line<'static>>,
    highlighter: &'a mut Highlighter,
    styles: Vec<Style>,
    needs_gap: bool,
    open: Open,
}

/// What has begun and not ended.
#[derive(Default)]
struct Open {
    /// For each quotation and list item, what goes in front of its next row and of those after
    /// that.
    margins: Vec<[Span<'static>; 2]>,
    /// The next number of each list.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    spans: Vec<Span<'static>>,
    table: Option<Table>,
    /// The language and the text.
    code: Option<(String, String)>,
}

impl Writer<'_> {
    fn write(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                match &mut self.open.code {
                    Some((_, code)) => code.push_str(&text),
                    None => self.add(&text, Style::new()),
                }
            }
            Event::Code(code) => self.add(&code, self.view.theme.style(Role::Code)),
            // Models break lines where they mean to.
            Event::SoftBreak | Event::HardBreak => self.add("\n", Style::new()),
            Event::TaskListMarker(is_done) => {
                self.add(if is_done { "[x] " } else { "[ ] " }, Style::new())
            }
            Event::Rule => {
                self.gap();
                self.emit(
                    self.view
                        .span(Role::BorderMuted, "─".repeat(self.room().min(40).into()))
                        .into(),
                );
                self.needs_gap = true;
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let (view, mut style) = (self.view, Style::new());
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::BlockQuote(_)
                | Tag::CodeBlock(_)
                | Tag::HtmlBlock
                | Tag::Item
                | Tag::Table(_)
        ) {
            self.gap();
        }
        match tag {
            Tag::Heading {
                level: HeadingLevel::H1,
                ..
            } => style = view.theme.style(Role::Heading).bold().underlined(),
            Tag::Heading { .. } => style = view.theme.style(Role::Heading).bold(),
            Tag::Strong | Tag::TableHead => style = style.bold(),
            Tag::Emphasis => style = style.italic(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                style = view.theme.style(Role::Link).underlined();
                self.open.links.push(dest_url.into_string());
            }
            Tag::BlockQuote(_) => {
                style = view.theme.style(Role::Quote);
                self.open
                    .margins
                    .push(["│ "; 2].map(|bar| view.span(Role::BorderMuted, bar)));
            }
            Tag::List(first) => self.open.lists.push(first),
            Tag::Item => {
                let mark = match self.open.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".into(),
                };
                let indent = " ".repeat(super::cells(&mark));
                self.open
                    .margins
                    .push([view.span(Role::ListBullet, mark), indent.into()]);
            }
            Tag::CodeBlock(kind) => {
                let language = if let CodeBlockKind::Fenced(info) = &kind {
                    info.split([' ', ',']).next()
                } else {
                    None
                };
                self.open.code = Some((language.unwrap_or_default().into(), String::new()));
            }
            Tag::Table(alignments) => {
                self.open.table = Some(Table {
                    alignments,
                    rows: vec![Vec::new()],
                })
            }
            Tag::TableRow => self
                .open
                .table
                .iter_mut()
                .for_each(|table| table.rows.push(Vec::new())),
            _ => {}
        }
        self.styles.push(self.style().patch(style));
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.flush(),
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                let is_empty_item = self.open.spans.is_empty()
                    && self
                        .open
                        .margins
                        .last()
                        .is_some_and(|[next, later]| next != later);
                if is_empty_item {
                    self.emit(Line::default())
                } else {
                    self.flush()
                }
                self.open.margins.pop();
            }
            TagEnd::List(_) => drop(self.open.lists.pop()),
            TagEnd::Link | TagEnd::Image => {
                let shown = self.open.spans.last().map(|span| &*span.content);
                if let Some(url) = self
                    .open
                    .links
                    .pop()
                    .filter(|url| Some(url.as_str()) != shown)
                {
                    self.add(&format!(" ({url})"), self.view.theme.style(Role::LinkUrl));
                }
            }
            TagEnd::CodeBlock => {
                let (language, code) = self.open.code.take().unwrap_or_default();
                self.open.margins.push(["  "; 2].map(Span::raw));
                self.highlighter
                    .lines(&language, &code, self.view)
                    .into_iter()
                    .for_each(|line| self.emit(line));
                self.open.margins.pop();
            }
            TagEnd::TableCell => {
                if let Some(row) = self
                    .open
                    .table
                    .as_mut()
                    .and_then(|table| table.rows.last_mut())
                {
                    row.push(std::mem::take(&mut self.open.spans).into());
                }
            }
            TagEnd::Table => {
                let lines = self
                    .open
                    .table
                    .take()
                    .map(|table| table.render(self.room(), self.view));
                lines.into_iter().flatten().for_each(|line| self.emit(line));
            }
            _ => {}
        }
        self.needs_gap |= matches!(
            tag,
            TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::HtmlBlock
                | TagEnd::CodeBlock
                | TagEnd::Table
        ) || (matches!(tag, TagEnd::List(_) | TagEnd::BlockQuote(_))
            && self.open.lists.is_empty());
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn add(&mut self, text: &str, style: Style) {
        self.open
            .spans
            .push(Span::styled(text.to_owned(), self.style().patch(style)));
    }

    /// Deep nesting gets no more than half of the width.
    fn shown_margins(&self) -> usize {
        let mut used = 0;
        self.open
            .margins
            .iter()
            .take_while(|[margin, _]| {
                used += margin.width();
                used <= usize::from(self.view.width / 2)
            })
            .count()
    }

    fn room(&self) -> u16 {
        self.view.width
            - self.open.margins[..self.shown_margins()]
                .iter()
                .map(|[margin, _]| margin.width() as u16)
                .sum::<u16>()
    }

    fn emit(&mut self, line: Line<'static>) {
        let shown = self.shown_margins();
        for row in super::wrap(line, self.room()) {
            let margins = self.open.margins[..shown]
                .iter_mut()
                .map(|[next, later]| std::mem::replace(next, later.clone()));
            self.rows.push(margins.chain(row.spans).collect());
        }
    }

    fn flush(&mut self) {
        let mut spans = std::mem::take(&mut self.open.spans);
        if let Some(last) = spans.last_mut() {
            last.content = last.content.trim_end().to_owned().into();
            self.emit(spans.into());
        }
    }

    /// Ends the text so far, and leaves a blank row if a block came before.
    fn gap(&mut self) {
        self.flush();
        if std::mem::take(&mut self.needs_gap) {
            self.rows.push(
                self.open.margins[..self.shown_margins()]
                    .iter()
                    .map(|[_, later]| later.clone())
                    .collect(),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use pi::ui::Theme;

    use super::*;

    const SAMPLE: &str = "# Title\nSome **bold** [link](u).\n\n1. one\n   - inner item that wraps\n2. two\n\n\
        | 名前 | n |\n|---|--:|\n| a | 100 |\n\n> quoted\n\n---\n```rust\nfn open() {\n\n    1";

    fn texts(rows: &[Line]) -> Vec<String> {
        rows.iter()
            .map(|row| row.to_string().trim_end().into())
            .collect()
    }

    fn whole(source: &str, view: &View) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        Markdown::from(source.to_owned()).render(&mut rows, Style::new(), view);
        rows
    }

    #[test]
    fn blocks_are_laid_out() {
        let expected = "Title\n\nSome bold link (u).\n\n1. one\n   • inner item that\n     wraps\n2. two\n\n\
            名前    n\n────  ───\na     100\n\n│ quoted\n\n────────────────────\n\n  fn open() {\n\n      1";
        assert_eq!(
            texts(&whole(SAMPLE, &View::new(20, 99, &Theme::default()))).join("\n"),
            expected
        );
    }

    #[test]
    fn streaming_gives_the_rows_of_the_whole_at_every_step() {
        let theme = crate::tui::theme::system();
        for width in [1, 7, 40] {
            let (view, mut markdown, mut rows) = (
                View::new(width, 99, &theme),
                Markdown::default(),
                Vec::new(),
            );
            for character in SAMPLE.chars() {
                markdown.source.push(character);
                markdown.render(&mut rows, Style::new(), &view);
                assert_eq!(
                    rows,
                    whole(&markdown.source, &view),
                    "{:?}",
                    markdown.source
                );
            }
            assert!(markdown.frozen.0 > SAMPLE.len() / 2);
        }
    }
}
