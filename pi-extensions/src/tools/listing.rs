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

    /// Adds a line that counts toward the limit, and says whether there was room for it.
    pub fn add_result(&mut self, line: &str) -> bool {
        if self.results_left == 0 {
            self.is_cut = true;
            return false;
        }
        let has_room = self.add_line(line);
        if has_room {
            self.results_left -= 1;
        }
        has_room
    }

    /// Like `add_result`, for a line that does not count toward the limit.
    pub fn add_line(&mut self, line: &str) -> bool {
        let is_too_long = self.text.len() + line.len() >= MAX_OUTPUT_BYTES;
        if self.is_cut || is_too_long {
            self.is_cut = true;
            return false;
        }
        self.text.push_str(line);
        self.text.push('\n');
        true
    }

    pub fn finish(mut self, if_empty: &str) -> String {
        if self.is_cut && self.results_left == 0 {
            return self.text + "\n[There are more. Narrow the search, or raise `limit`.]";
        }
        if self.is_cut {
            return self.text + "\n[There are more than fit in 50 KB. Narrow the search.]";
        }
        if self.text.is_empty() {
            return if_empty.into();
        }
        // The last line needs no line feed.
        self.text.pop();
        self.text
    }
}
