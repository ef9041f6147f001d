//! Measures, wraps and clips text in terminal cells. Whatever is wrapped or clipped here comes out
//! without control characters.

mod pane;

use std::borrow::Cow;
use std::ops::Range;

use ratatui_core::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

pub use self::pane::Pane;
use super::{Line, Role, Span, Style, Text, View};
use crate::plain::text::printable;

const TAB: &str = "    ";

/// Returns the cells that plain text takes.
pub fn cells(text: &str) -> usize {
    text.graphemes(true).map(grapheme_cells).sum()
}

fn grapheme_cells(grapheme: &str) -> usize {
    match grapheme {
        "\t" => TAB.len(),
        control if control.starts_with(char::is_control) => 0,
        other => other.cell_width().into(),
    }
}

/// Returns the cells that a line takes.
pub fn width(line: &Line) -> usize {
    line.spans.iter().map(|span| cells(&span.content)).sum()
}

/// Drops the colour codes that programs print, and makes other control characters visible. Line
/// feeds stay.
fn clean(text: Cow<'static, str>) -> Cow<'static, str> {
    if !text.contains(|c: char| c.is_control() && c != '\n') {
        return text;
    }
    let mut pieces = text.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        // A colour code has only digits and semicolons before its final `m`.
        let after_parameters = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        if let Some(rest) = after_parameters.strip_prefix('m') {
            plain.push_str(rest);
        } else {
            plain.push_str("\x1b[");
            plain.push_str(piece);
        }
    }
    printable(&plain).replace('\t', TAB).into()
}

/// Returns the bytes of each row that `text` takes. Rows break at line feeds, and where they can
/// after a space or around a wide character. One space may hang past the width.
pub(crate) fn rows(text: &str, width: usize) -> impl Iterator<Item = Range<usize>> {
    let mut next_start = Some(0);
    std::iter::from_fn(move || {
        let start = next_start?;
        let (end, next) = find_row_end(text, start, width);
        next_start = next;
        Some(start..end)
    })
}

/// Returns where the row that begins at `start` ends, and where the next begins if there is one.
fn find_row_end(text: &str, start: usize, width: usize) -> (usize, Option<usize>) {
    let mut used = 0;
    let mut last_break = None;
    // A break within the indentation would leave a row with nothing but spaces.
    let mut is_in_indent = true;
    for (offset, grapheme) in text[start..].grapheme_indices(true) {
        let before = start + offset;
        let after = before + grapheme.len();
        if grapheme.ends_with('\n') {
            return (before, Some(after));
        }

        let cells = grapheme_cells(grapheme);
        let is_wide = cells == 2;
        let is_space = grapheme == " ";
        // The first grapheme always goes in, so that every row makes progress.
        if offset > 0 {
            if is_wide {
                last_break = Some(before);
            }
            let limit = if is_space { width + 1 } else { width };
            if used + cells > limit {
                let end = last_break.unwrap_or(before);
                return (end, Some(end));
            }
        }

        used += cells;
        if !is_space {
            is_in_indent = false;
        }
        if is_wide || (is_space && !is_in_indent) {
            last_break = Some(after);
        }
    }
    (text.len(), None)
}

/// Returns the first visible row of a window of `height` onto `count` rows. The window moves as
/// little as possible from `first` to show `row`, and does not pass the end.
pub(crate) fn scroll_to(row: usize, first: usize, height: usize, count: usize) -> usize {
    let first = first.min(count.saturating_sub(height));
    let earliest = (row + 1).saturating_sub(height);
    first.clamp(earliest, row)
}

/// Returns the line's spans, cleaned and with the line's style applied, and their joined text.
fn cleaned(line: Line<'static>) -> (Vec<Span<'static>>, String) {
    let spans: Vec<_> = line
        .spans
        .into_iter()
        .map(|span| Span::styled(clean(span.content), line.style.patch(span.style)))
        .collect();
    let text = spans.iter().map(|span| &*span.content).collect();
    (spans, text)
}

/// Cuts spans at ranges of their joined text, which must come in order.
fn cut(
    spans: &[Span<'static>],
    ranges: impl IntoIterator<Item = Range<usize>>,
) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    // The span that is being cut, and where it starts in the joined text.
    let mut index = 0;
    let mut span_start = 0;
    for range in ranges {
        let mut line = Line::default();
        while let Some(span) = spans.get(index) {
            let span_end = span_start + span.content.len();
            let from = range.start.clamp(span_start, span_end) - span_start;
            let to = range.end.clamp(span_start, span_end) - span_start;
            if from < to {
                line.push_span(Span::styled(span.content[from..to].to_owned(), span.style));
            }
            if span_end > range.end {
                // The rest of this span belongs to a later range.
                break;
            }
            index += 1;
            span_start = span_end;
        }
        lines.push(line);
    }
    lines
}

/// Like [`wrap`], for each line of `text`.
pub fn wrap_text(text: Text<'static>, width: u16) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    for mut line in text.lines {
        line.style = text.style.patch(line.style);
        rows.extend(wrap(line, width));
    }
    rows
}

/// Breaks a line into rows of at most `width` cells, between words where it can, and keeps its
/// styles.
pub fn wrap(line: Line<'static>, width: u16) -> Vec<Line<'static>> {
    let (spans, text) = cleaned(line);
    let width = usize::from(width.max(1));
    let drop_hanging_space = |mut row: Range<usize>| {
        let content = &text[row.clone()];
        if content.ends_with(' ') && cells(content) > width {
            row.end -= 1;
        }
        row
    };
    cut(&spans, rows(&text, width).map(drop_hanging_space))
}

/// Returns as much of the first row as fits, with an ellipsis if that is not all.
pub fn clip(line: Line<'static>, width: u16) -> Line<'static> {
    let (spans, text) = cleaned(line);
    let width = usize::from(width);
    if fitting_bytes(&text, width) == text.len() {
        return spans.into();
    }
    if width == 0 {
        return Line::default();
    }
    let kept = 0..fitting_bytes(&text, width - 1);
    let mut line = cut(&spans, [kept]).pop().unwrap_or_default();
    let style = line.spans.last().map(|span| span.style).unwrap_or_default();
    line.push_span(Span::styled("…", style));
    line
}

/// Returns how many bytes of the first line of `text` fit in `width` cells.
fn fitting_bytes(text: &str, width: usize) -> usize {
    let mut used = 0;
    for (offset, grapheme) in text.grapheme_indices(true) {
        used += grapheme_cells(grapheme);
        if used > width || grapheme == "\n" {
            return offset;
        }
    }
    text.len()
}

/// Clips a component's lines to its view. If there are too many, the last row says how many more.
pub fn fit(text: Text<'static>, view: &View) -> Vec<Line<'static>> {
    let height = usize::from(view.height);
    let count = text.lines.len();
    let kept = if count > height {
        height.saturating_sub(1).max(1)
    } else {
        count
    };

    let mut lines = Vec::new();
    for mut line in text.lines.into_iter().take(kept) {
        line.style = text.style.patch(line.style);
        lines.push(clip(line, view.width));
    }
    if kept < count && kept < height {
        lines.push(clip(more_lines(view, count - kept), view.width));
    }
    lines
}

/// The line that says how many more there are.
pub fn more_lines(view: &View, count: usize) -> Line<'static> {
    view.span(Role::Dim, format!("… {count} more lines")).into()
}

/// Adds spaces to the end of `line` until it takes `total` cells.
pub fn pad(mut line: Line<'static>, total: u16) -> Line<'static> {
    let missing = usize::from(total).saturating_sub(width(&line));
    line.push_span(" ".repeat(missing));
    line
}

/// Returns `line` with `prefix` in front.
pub fn prefixed(prefix: Span<'static>, mut line: Line<'static>) -> Line<'static> {
    line.spans.insert(0, prefix);
    line
}

/// Adds `style` to these bytes of the line's text.
pub fn restyle(line: &mut Line<'static>, bytes: Range<usize>, style: Style) {
    let text = line.to_string();
    let start = text.floor_char_boundary(bytes.start);
    let end = text.ceil_char_boundary(bytes.end).max(start);
    let mut parts = cut(&line.spans, [0..start, start..end, end..text.len()]);
    for span in &mut parts[1].spans {
        span.style = span.style.patch(style);
    }
    line.spans = parts.into_iter().flat_map(|part| part.spans).collect();
}

/// Writes `label` into a rule near its right end, if there is room.
pub fn label_rule(rule: &mut Line<'static>, label: Line<'static>) {
    const TAIL: &str = "──";
    let (spans, text) = cleaned(rule.clone());
    let Some(room) = cells(&text).checked_sub(width(&label) + cells(TAIL) + 2) else {
        return;
    };
    let style = spans.last().map(|span| span.style).unwrap_or_default();
    let kept = 0..fitting_bytes(&text, room);
    *rule = cut(&spans, [kept]).pop().unwrap_or_default();
    rule.push_span(" ");
    rule.extend(label.spans);
    rule.push_span(Span::styled(format!(" {TAIL}"), style));
}

/// One line with a part at each side. The right one may take two thirds.
pub fn spread(left: Line<'static>, right: Line<'static>, total: u16) -> Line<'static> {
    let right = clip(right, total - total / 3);
    let room = total - width(&right) as u16;
    // If there is a right part, a space stays in front of it.
    let left_width = if room < total {
        room.saturating_sub(1)
    } else {
        room
    };
    let mut line = pad(clip(left, left_width), room);
    line.spans.extend(right.spans);
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(lines: &[Line]) -> Vec<String> {
        lines.iter().map(Line::to_string).collect()
    }

    #[test]
    fn rows_break_between_words_and_wide_characters() {
        assert_eq!(
            texts(&wrap("one two three".into(), 7)),
            ["one two", "three"]
        );
        assert_eq!(
            texts(&wrap(Span::raw("a价格价格\n  longword").into(), 6)),
            ["a价格", "价格", "  long", "word"]
        );
        assert_eq!(
            texts(&wrap(Span::raw("\x1b[1;31mred\x1b[m\t\x1b[2J").into(), 20)),
            ["red    ␛[2J"]
        );
    }

    #[test]
    fn any_text_at_any_width_stays_within_it_and_is_harmless() {
        const PIECES: [&str; 13] = [
            "a",
            " ",
            "\n",
            "\r\n",
            "\t",
            "价",
            "👩‍👩‍👧",
            "e\u{301}",
            "\x1b",
            "[",
            "1m",
            "\u{9b}",
            "\x07",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut line = Line::default();
            for _ in 0..3 {
                let pieces = (0..rng.u8(..8)).map(|_| PIECES[rng.usize(..PIECES.len())]);
                line.push_span(pieces.collect::<String>());
            }
            let room = rng.u16(2..12);

            let mut rows = wrap(line.clone(), room);
            rows.push(clip(line.clone(), room));
            rows.push(spread(line.clone(), line.clone(), room));
            for row in rows {
                assert!(
                    width(&row) <= room.into() && !row.to_string().contains(char::is_control),
                    "{line:?} at {room}: {row:?}"
                );
            }
        }
    }
}
