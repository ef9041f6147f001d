//! Lays out the elements of Markdown.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};

use super::table::Table;
use crate::engine::ui::{Line, Role, Span, Style, View, layout};

const MAX_RULE_WIDTH: u16 = 40;

/// Turns the parser's events into rows.
pub struct Writer<'a> {
    view: &'a View<'a>,
    pub rows: &'a mut Vec<Line<'static>>,
    /// The style within each open tag, with the innermost last.
    styles: Vec<Style>,
    /// Whether a blank row must come before the next block.
    needs_gap: bool,
    open: Open,
}

/// The elements that have begun and not ended.
#[derive(Default)]
struct Open {
    /// The margin of each quotation and list item, with the outermost first.
    margins: Vec<Margin>,
    /// The next number of each list, or `None` for one with bullets.
    lists: Vec<Option<u64>>,
    /// The URL of each link.
    links: Vec<String>,
    /// The text that has not yet been wrapped into rows.
    spans: Vec<Span<'static>>,
    table: Option<Table>,
    code: Option<CodeBlock>,
}

#[derive(Default)]
struct CodeBlock {
    language: String,
    text: String,
}

/// What goes in front of the rows of a quotation, a list item or a code block.
struct Margin {
    /// The prefix of the next row. In a list item, that is the bullet until a row has got it.
    next: Span<'static>,
    /// The prefix of the rows after that.
    later: Span<'static>,
}

impl Margin {
    fn uniform(prefix: Span<'static>) -> Self {
        Self {
            next: prefix.clone(),
            later: prefix,
        }
    }

    fn has_unused_bullet(&self) -> bool {
        self.next != self.later
    }

    fn take_prefix(&mut self) -> Span<'static> {
        std::mem::replace(&mut self.next, self.later.clone())
    }
}

impl<'a> Writer<'a> {
    /// A writer that adds to `rows`, with `style` for ordinary text.
    pub fn new(rows: &'a mut Vec<Line<'static>>, style: Style, view: &'a View<'a>) -> Self {
        Self {
            view,
            needs_gap: !rows.is_empty(),
            rows,
            styles: vec![style],
            open: Open::default(),
        }
    }

    pub fn write(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                match &mut self.open.code {
                    Some(code) => code.text.push_str(&text),
                    None => self.add_text(&text, Style::new()),
                }
            }
            Event::Code(code) => self.add_text(&code, self.view.theme.style(Role::Code)),
            // A soft break is kept as a line break, because models do not wrap their text by hand.
            Event::SoftBreak | Event::HardBreak => self.add_text("\n", Style::new()),
            Event::TaskListMarker(is_done) => {
                self.add_text(if is_done { "[x] " } else { "[ ] " }, Style::new())
            }
            Event::Rule => {
                self.begin_block();
                let rule = "─".repeat(self.room().min(MAX_RULE_WIDTH).into());
                self.emit(self.view.span(Role::BorderMuted, rule).into());
                self.needs_gap = true;
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        if starts_block(&tag) {
            self.begin_block();
        }
        let style = self.style().patch(tag_style(&tag, self.view));
        self.styles.push(style);

        match tag {
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.open.links.push(dest_url.into_string());
            }
            Tag::BlockQuote(_) => {
                let bar = self.view.span(Role::BorderMuted, "│ ");
                self.open.margins.push(Margin::uniform(bar));
            }
            Tag::List(first_number) => self.open.lists.push(first_number),
            Tag::Item => self.start_item(),
            Tag::CodeBlock(kind) => {
                let mut code = CodeBlock::default();
                if let CodeBlockKind::Fenced(info) = kind {
                    code.language = info.split([' ', ',']).next().unwrap_or_default().into();
                }
                self.open.code = Some(code);
            }
            Tag::Table(alignments) => {
                // The heading has no `TableRow` tag, so its row is there from the start.
                let rows = vec![Vec::new()];
                self.open.table = Some(Table { alignments, rows });
            }
            Tag::TableRow => {
                if let Some(table) = &mut self.open.table {
                    table.rows.push(Vec::new());
                }
            }
            _ => {}
        }
    }

    fn start_item(&mut self) {
        let mut bullet = String::from("• ");
        if let Some(Some(number)) = self.open.lists.last_mut() {
            bullet = format!("{number}. ");
            *number += 1;
        }
        let indent = " ".repeat(layout::cells(&bullet));
        self.open.margins.push(Margin {
            next: self.view.span(Role::ListBullet, bullet),
            later: indent.into(),
        });
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => {
                self.flush();
                self.needs_gap = true;
            }
            TagEnd::Item => self.end_margin(),
            TagEnd::BlockQuote(_) => {
                self.end_margin();
                self.need_gap_outside_lists();
            }
            TagEnd::List(_) => {
                self.open.lists.pop();
                self.need_gap_outside_lists();
            }
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::CodeBlock => self.end_code_block(),
            TagEnd::TableCell => {
                if let Some(table) = &mut self.open.table
                    && let Some(row) = table.rows.last_mut()
                {
                    row.push(std::mem::take(&mut self.open.spans).into());
                }
            }
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    /// Within a list item, a nested list or a quotation is not followed by a blank row.
    fn need_gap_outside_lists(&mut self) {
        if self.open.lists.is_empty() {
            self.needs_gap = true;
        }
    }

    /// Ends a list item or a quotation.
    fn end_margin(&mut self) {
        let margin = self.open.margins.last();
        if self.open.spans.is_empty() && margin.is_some_and(Margin::has_unused_bullet) {
            // An empty item still gets a row for its bullet.
            self.emit(Line::default());
        } else {
            self.flush();
        }
        self.open.margins.pop();
    }

    /// Adds the URL after a link's text, unless that text is the URL.
    fn end_link(&mut self) {
        let Some(url) = self.open.links.pop() else {
            return;
        };
        let last_span = self.open.spans.last();
        let is_shown = last_span.is_some_and(|span| span.content == url);
        if !is_shown {
            self.add_text(&format!(" ({url})"), self.view.theme.style(Role::LinkUrl));
        }
    }

    fn end_code_block(&mut self) {
        let code = self.open.code.take().unwrap_or_default();
        self.open.margins.push(Margin::uniform(Span::raw("  ")));
        for line in self.view.code(&code.language, &code.text) {
            self.emit(line);
        }
        self.open.margins.pop();
        self.needs_gap = true;
    }

    fn end_table(&mut self) {
        if let Some(table) = self.open.table.take() {
            for line in table.render(self.room(), self.view) {
                self.emit(line);
            }
        }
        self.needs_gap = true;
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn add_text(&mut self, text: &str, style: Style) {
        let style = self.style().patch(style);
        self.open.spans.push(Span::styled(text.to_owned(), style));
    }

    /// Returns the margins that fit in half of the width, so that deep nesting leaves room for
    /// text.
    fn shown_margins(&self) -> &[Margin] {
        let mut used = 0;
        for (index, margin) in self.open.margins.iter().enumerate() {
            used += margin.next.width();
            if used > usize::from(self.view.width / 2) {
                return &self.open.margins[..index];
            }
        }
        &self.open.margins
    }

    /// Returns the width that the margins leave.
    fn room(&self) -> u16 {
        let margins = self.shown_margins().iter();
        let used: usize = margins.map(|margin| margin.next.width()).sum();
        self.view.width - used as u16
    }

    /// Wraps `line`, and adds its rows with the margins in front.
    fn emit(&mut self, line: Line<'static>) {
        let margin_count = self.shown_margins().len();
        for wrapped in layout::wrap(line, self.room()) {
            let mut row = Line::default();
            for margin in &mut self.open.margins[..margin_count] {
                row.push_span(margin.take_prefix());
            }
            row.extend(wrapped.spans);
            self.rows.push(row);
        }
    }

    /// Emits the text that has gathered, if there is any.
    fn flush(&mut self) {
        let mut spans = std::mem::take(&mut self.open.spans);
        if let Some(last) = spans.last_mut() {
            last.content = last.content.trim_end().to_owned().into();
            self.emit(spans.into());
        }
    }

    /// Ends the text so far, and leaves a blank row if a block came before.
    fn begin_block(&mut self) {
        self.flush();
        if self.needs_gap {
            self.needs_gap = false;
            let margins = self.shown_margins().iter();
            let row = margins.map(|margin| margin.later.clone()).collect();
            self.rows.push(row);
        }
    }
}

fn starts_block(tag: &Tag) -> bool {
    matches!(
        tag,
        Tag::Paragraph
            | Tag::Heading { .. }
            | Tag::BlockQuote(_)
            | Tag::CodeBlock(_)
            | Tag::HtmlBlock
            | Tag::Item
            | Tag::Table(_)
    )
}

/// Returns what a tag adds to the style of the text around it.
fn tag_style(tag: &Tag, view: &View) -> Style {
    match tag {
        Tag::Heading {
            level: HeadingLevel::H1,
            ..
        } => view.theme.style(Role::Heading).bold().underlined(),
        Tag::Heading { .. } => view.theme.style(Role::Heading).bold(),
        Tag::Strong | Tag::TableHead => Style::new().bold(),
        Tag::Emphasis => Style::new().italic(),
        Tag::Strikethrough => Style::new().crossed_out(),
        Tag::Link { .. } | Tag::Image { .. } => view.theme.style(Role::Link).underlined(),
        Tag::BlockQuote(_) => view.theme.style(Role::Quote),
        _ => Style::new(),
    }
}
