//! Text in cells. Whatever is wrapped or clipped here comes out without control characters.

mod highlight;
mod markdown;
mod pane;
mod table;

use std::borrow::Cow;
use std::ops::Range;

use pi::ratatui_core::buffer::CellWidth;
use pi::ui::{Line, Role, Span, Text, View};
use unicode_segmentation::UnicodeSegmentation;

pub use self::markdown::Markdown;
pub use self::pane::Pane;

/// The empty columns at each side of the screen.
pub const MARGIN: u16 = 1;
const TAB: &str = "    ";

/// The cells that plain text takes.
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
        match piece
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')
            .strip_prefix('m')
        {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", piece]),
        }
    }
    pi::text::printable(&plain).replace('\t', TAB).into()
}

/// The rows that `text` takes. They break at line feeds, and where they can after a space or around
/// a wide character. One space may hang past the width.
pub fn rows(text: &str, width: usize) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let (start, mut used, mut last_break) = (next.take()?, 0, None);
        for (at, grapheme) in text[start..]
            .grapheme_indices(true)
            .map(|(at, grapheme)| (start + at, grapheme))
        {
            if grapheme.ends_with('\n') {
                next = Some(at + grapheme.len());
                return Some(start..at);
            }
            let cells = grapheme_cells(grapheme);
            last_break = if cells == 2 && at > start {
                Some(at)
            } else {
                last_break
            };
            if at > start && used + cells > width + usize::from(grapheme == " ") {
                next = Some(last_break.unwrap_or(at));
                return next.map(|end| start..end);
            }
            used += cells;
            let is_indent = grapheme == " "
                && used == at + 1 - start
                && text[start..at].bytes().all(|byte| byte == b' ');
            last_break = if (grapheme == " " && !is_indent) || cells == 2 {
                Some(at + grapheme.len())
            } else {
                last_break
            };
        }
        Some(start..text.len())
    })
}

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
fn cut(spans: &[Span<'static>], ranges: impl Iterator<Item = Range<usize>>) -> Vec<Line<'static>> {
    let (mut rest, mut offset) = (spans, 0);
    let row = |range: Range<usize>| {
        let mut line = Line::default();
        while let [span, later @ ..] = rest {
            let end = offset + span.content.len();
            let [from, to] = [range.start, range.end].map(|at| at.clamp(offset, end) - offset);
            line.extend(
                (from < to).then(|| Span::styled(span.content[from..to].to_owned(), span.style)),
            );
            if end > range.end {
                break;
            }
            (rest, offset) = (later, end);
        }
        line
    };
    ranges.map(row).collect()
}

pub fn wrap(line: Line<'static>, width: u16) -> Vec<Line<'static>> {
    let ((spans, text), width) = (cleaned(line), width.max(1).into());
    let without_hanging = |row: Range<usize>| {
        row.start
            ..row.end
                - usize::from(text[row.clone()].ends_with(' ') && cells(&text[row.clone()]) > width)
    };
    cut(&spans, rows(&text, width).map(without_hanging))
}

/// As much of the first row as fits, with an ellipsis if that is not all.
pub fn clip(line: Line<'static>, width: u16) -> Line<'static> {
    let (spans, text) = cleaned(line);
    let fitting = |room: usize| {
        let mut used = 0;
        let mut graphemes = text.grapheme_indices(true);
        graphemes
            .find(|(_, grapheme)| {
                used += grapheme_cells(grapheme);
                used > room || *grapheme == "\n"
            })
            .map(|(at, _)| at)
    };
    if fitting(width.into()).is_none() {
        return spans.into();
    }
    let end = fitting(usize::from(width).saturating_sub(1)).unwrap_or_default();
    let mut line = cut(&spans, std::iter::once(0..end))
        .pop()
        .unwrap_or_default();
    let style = line.spans.last().map(|span| span.style).unwrap_or_default();
    line.extend((width > 0).then(|| Span::styled("…", style)));
    line
}

/// The lines of a component, within its view.
pub fn fit(text: Text<'static>, view: &View) -> Vec<Line<'static>> {
    let (height, count) = (usize::from(view.height), text.lines.len());
    let kept = if count > height {
        height.saturating_sub(1).max(1)
    } else {
        count
    };
    let lines = text.lines.into_iter().take(kept).map(|line| {
        clip(
            Line {
                style: text.style.patch(line.style),
                ..line
            },
            view.width,
        )
    });
    lines
        .chain((kept < count && kept < height).then(|| clip(more(view, count - kept), view.width)))
        .collect()
}

pub fn more(view: &View, count: usize) -> Line<'static> {
    view.span(Role::Dim, format!("… {count} more lines")).into()
}

pub fn pad(mut line: Line<'static>, to: u16) -> Line<'static> {
    line.push_span(" ".repeat(usize::from(to).saturating_sub(width(&line))));
    line
}

pub fn prefixed(prefix: Span<'static>, mut line: Line<'static>) -> Line<'static> {
    line.spans.insert(0, prefix);
    line
}

/// One line with a part at each side. The right one may take two thirds.
pub fn spread(left: Line<'static>, right: Line<'static>, total: u16) -> Line<'static> {
    let right = clip(right, total - total / 3);
    let room = total - width(&right) as u16;
    let mut line = pad(
        clip(
            left,
            if room < total {
                room.saturating_sub(1)
            } else {
                room
            },
        ),
        room,
    );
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
            let span = |rng: &mut fastrand::Rng| {
                Span::raw(
                    (0..rng.u8(..8))
                        .map(|_| PIECES[rng.usize(..13)])
                        .collect::<String>(),
                )
            };
            let (line, room) = (
                Line::from_iter([span(&mut rng), span(&mut rng), span(&mut rng)]),
                rng.u16(2..12),
            );
            for row in wrap(line.clone(), room).into_iter().chain([
                clip(line.clone(), room),
                spread(line.clone(), line.clone(), room),
            ]) {
                assert!(
                    width(&row) <= room.into() && !row.to_string().contains(char::is_control),
                    "{line:?} at {room}: {row:?}"
                );
            }
        }
    }
}
