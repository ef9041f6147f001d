//! As much of a terminal as programs' output needs: colours, and moves that redraw a progress bar.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};

use super::{Color, Line, Modifier, Span, Style};

/// A move cannot lead further right, so a few bytes never make a huge line.
const MAX_MOVED_COLUMN: usize = 200;

pub fn render(text: &str, plain: Style) -> Vec<Line<'static>> {
    let mut screen = Screen {
        rows: Vec::new(),
        row: 0,
        column: 0,
        style: plain,
        plain,
    };
    let mut parser = Parser::<DefaultCharAccumulator>::new();
    for byte in text.bytes() {
        // A sequence that is never ended, as in a binary file, must not swallow all the rest.
        if byte == b'\n' {
            parser = Parser::<DefaultCharAccumulator>::new();
        }
        parser.advance(&mut screen, byte);
    }
    let mut lines = Vec::new();
    for row in &screen.rows {
        let runs = row.chunk_by(|a, b| a.1 == b.1);
        lines.push(
            runs.map(|run| {
                Span::styled(run.iter().map(|cell| cell.0).collect::<String>(), run[0].1)
            })
            .collect(),
        );
    }
    lines
}

struct Screen {
    rows: Vec<Vec<(char, Style)>>,
    row: usize,
    column: usize,
    style: Style,
    plain: Style,
}

impl Screen {
    fn current_row(&mut self) -> &mut Vec<(char, Style)> {
        if self.row >= self.rows.len() {
            self.rows.resize(self.row + 1, Vec::new());
        }
        &mut self.rows[self.row]
    }

    fn erase_in_row(&mut self, part: u16) {
        let column = self.column;
        let blank = (' ', self.plain);
        let Some(row) = self.rows.get_mut(self.row) else {
            return;
        };
        match part {
            0 => row.truncate(column),
            1 => row
                .iter_mut()
                .take(column + 1)
                .for_each(|cell| *cell = blank),
            _ => row.clear(),
        }
    }

    /// Applies the codes of "select graphic rendition".
    fn set_style(&mut self, params: &Params) {
        let mut params = params.iter();
        while let Some(param) = params.next() {
            let style = self.style;
            self.style = match param[0] {
                0 => self.plain,
                1 => style.add_modifier(Modifier::BOLD),
                2 => style.add_modifier(Modifier::DIM),
                3 => style.add_modifier(Modifier::ITALIC),
                4 if param.get(1) != Some(&0) => style.add_modifier(Modifier::UNDERLINED),
                7 => style.add_modifier(Modifier::REVERSED),
                22 => style.remove_modifier(Modifier::BOLD | Modifier::DIM),
                23 => style.remove_modifier(Modifier::ITALIC),
                4 | 24 => style.remove_modifier(Modifier::UNDERLINED),
                27 => style.remove_modifier(Modifier::REVERSED),
                code @ 30..=37 => style.fg(Color::Indexed(code as u8 - 30)),
                code @ 40..=47 => style.bg(Color::Indexed(code as u8 - 40)),
                code @ 90..=97 => style.fg(Color::Indexed(code as u8 - 90 + 8)),
                code @ 100..=107 => style.bg(Color::Indexed(code as u8 - 100 + 8)),
                38 => Style {
                    fg: extended_colour(param, &mut params),
                    ..style
                },
                48 => Style {
                    bg: extended_colour(param, &mut params),
                    ..style
                },
                39 => Style {
                    fg: self.plain.fg,
                    ..style
                },
                49 => Style {
                    bg: self.plain.bg,
                    ..style
                },
                _ => style,
            };
        }
    }
}

/// Reads `5;INDEX` or `2;R;G;B`, which may also be joined by colons.
fn extended_colour<'a>(
    param: &[u16],
    following: &mut impl Iterator<Item = &'a [u16]>,
) -> Option<Color> {
    let mut numbers = param[1..].to_vec();
    if numbers.is_empty() {
        numbers.push(following.next()?[0]);
        let count = if numbers[0] == 5 { 1 } else { 3 };
        numbers.extend(following.take(count).map(|param| param[0]));
    }
    match numbers[..] {
        [5, index] => Some(Color::Indexed(index as u8)),
        [2, .., red, green, blue] => Some(Color::Rgb(red as u8, green as u8, blue as u8)),
        _ => None,
    }
}

impl Perform for Screen {
    fn print(&mut self, character: char) {
        let column = self.column;
        let cell = (character, self.style);
        let blank = (' ', self.plain);
        let row = self.current_row();
        if column >= row.len() {
            row.resize(column + 1, blank);
        }
        row[column] = cell;
        self.column += 1;
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' => {
                self.current_row();
                self.row += 1;
                self.column = 0;
            }
            b'\r' => self.column = 0,
            b'\t' => self.print('\t'),
            b'\x08' => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: u8) {
        if !intermediates.is_empty() {
            return;
        }
        let first = params.iter().next().map_or(0, |param| param[0]);
        let count = usize::from(first.max(1));
        match action {
            b'm' => self.set_style(params),
            b'K' => self.erase_in_row(first),
            b'A' => self.row = self.row.saturating_sub(count),
            b'B' => self.row = self.rows.len().min(self.row + count),
            b'C' => self.column = self.column.max(MAX_MOVED_COLUMN.min(self.column + count)),
            b'D' => self.column = self.column.saturating_sub(count),
            b'G' => self.column = MAX_MOVED_COLUMN.min(count - 1),
            b'F' => {
                self.row = self.row.saturating_sub(count);
                self.column = 0;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_state_and_its_colours_are_left() {
        let printed = "10%\r100%\r\na 1\nb 1\n\x1b[2Aa 2\x1b[K\n\n\x1b]0;title\x07\x1b[2Jh\x1b[01;38;5;9m\x1b[Kel\x1b[m\x1b[Klo\n\x1b]open\nend";
        let lines = render(printed, Style::new());
        assert_eq!(
            lines.iter().map(Line::to_string).collect::<Vec<_>>(),
            ["100%", "a 2", "b 1", "hello", "", "end"]
        );
        assert_eq!(
            lines[3].spans[1],
            Span::styled("el", Style::new().fg(Color::Indexed(9)).bold())
        );
    }
}
