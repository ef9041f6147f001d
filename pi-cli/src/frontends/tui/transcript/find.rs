//! Finds text among the rows of the conversation. Items are laid out only as far as the next match.

use std::ops::Range;

use pi::ui::{Line, Style, layout};

use super::viewport::{RowPosition, Scroll};
use super::{Painter, Transcript};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Earlier,
    Later,
}

#[derive(Default)]
pub struct Find {
    query: String,
    current: Option<RowPosition>,
    /// These are taken in the next frame, when rows can be laid out.
    pending_steps: Vec<Direction>,
}

impl Find {
    /// The bytes of each match in a row's text. Letter case does not count.
    fn matches(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for (start, _) in text.char_indices() {
            let mut rest = text[start..].chars();
            if self.query.chars().all(|wanted| {
                rest.next()
                    .is_some_and(|found| found.to_lowercase().eq(wanted.to_lowercase()))
            }) {
                ranges.push(start..text.len() - rest.as_str().len());
            }
        }
        ranges
    }

    /// `None` if no search is open.
    pub fn highlighted(
        &self,
        line: &Line<'static>,
        position: RowPosition,
    ) -> Option<Line<'static>> {
        if self.query.is_empty() {
            return None;
        }
        let style = if self.current == Some(position) {
            Style::new().reversed().bold()
        } else {
            Style::new().underlined().bold()
        };
        let mut line = line.clone();
        for range in self.matches(&line.to_string()) {
            layout::restyle(&mut line, range, style);
        }
        Some(line)
    }
}

impl Transcript {
    /// Goes to the latest match. An empty query ends the search.
    pub fn search_for(&mut self, query: &str) {
        if query != self.find.query {
            self.find = Find {
                query: query.into(),
                current: None,
                pending_steps: vec![Direction::Earlier],
            };
        }
    }

    pub fn search_on(&mut self, direction: Direction) {
        self.find.pending_steps.push(direction);
    }

    pub fn has_match(&self) -> bool {
        self.find.current.is_some()
    }

    pub fn take_search_steps(&mut self, painter: &Painter) {
        for direction in std::mem::take(&mut self.find.pending_steps) {
            if !self.find.query.is_empty() {
                // Past the last match, it starts again from the other end.
                self.find.current = self
                    .next_match(self.find.current, direction, painter)
                    .or_else(|| self.next_match(None, direction, painter));
                if let Some(position) = self.find.current {
                    self.viewport.scroll(Scroll::Centre(position));
                }
            }
        }
    }

    fn next_match(
        &mut self,
        from: Option<RowPosition>,
        direction: Direction,
        painter: &Painter,
    ) -> Option<RowPosition> {
        let is_earlier = direction == Direction::Earlier;
        let in_order = |range: Range<usize>| -> Vec<usize> {
            if is_earlier {
                range.rev().collect()
            } else {
                range.collect()
            }
        };
        let items = match from {
            Some(from) if is_earlier => 0..from.item + 1,
            Some(from) => from.item..self.items.len(),
            None => 0..self.items.len(),
        };
        let query = self.find.query.to_lowercase();
        for index in in_order(items) {
            let item = self.items.get_mut(index)?;
            for row in in_order(0..item.lay_out(self.appearance, painter)) {
                let position = RowPosition { item: index, row };
                let is_beyond = from.is_none_or(|from| {
                    if is_earlier {
                        position < from
                    } else {
                        position > from
                    }
                });
                if is_beyond
                    && item
                        .row(row)
                        .is_some_and(|line| line.to_string().to_lowercase().contains(&query))
                {
                    return Some(position);
                }
            }
        }
        None
    }
}
