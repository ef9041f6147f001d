//! Lines of results, up to a limit.

use pi::text::MAX_OUTPUT_BYTES;

pub struct Listing {
    text: String,
    results_left: usize,
    is_cut: bool,
}

impl Listing {
    pub fn new(limit: usize) -> Self {
        Self {
            text: String::new(),
            results_left: limit,
            is_cut: false,
        }
    }

    /// Adds a line, which counts toward the limit if it `is_result`, and says whether there was
    /// room for it.
    pub fn add(&mut self, line: &str, is_result: bool) -> bool {
        self.is_cut |= (is_result && self.results_left == 0)
            || self.text.len() + line.len() >= MAX_OUTPUT_BYTES;
        if !self.is_cut {
            self.results_left -= usize::from(is_result);
            self.text.push_str(line);
            self.text.push('\n');
        }
        !self.is_cut
    }

    pub fn finish(mut self, if_empty: &str) -> String {
        match (self.is_cut, self.results_left) {
            (true, 0) => self.text + "\n[There are more. Narrow the search, or raise `limit`.]",
            (true, _) => self.text + "\n[There are more than fit in 50 KB. Narrow the search.]",
            (false, _) => self
                .text
                .pop()
                .map_or_else(|| if_empty.into(), |_| self.text),
        }
    }
}
