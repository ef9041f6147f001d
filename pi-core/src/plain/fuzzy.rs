//! Fuzzy matching, for lists and completions.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// Returns the items whose text has the letters of each word of `query`, with the best first. An
/// exact match of the text before any tab beats any other, and items with equal scores keep their
/// order.
pub fn rank<T>(
    query: &str,
    items: impl IntoIterator<Item = T>,
    text_of: impl Fn(&T) -> &str,
) -> Vec<T> {
    let pattern = Pattern::new(
        query,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    );
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let mut buffer = Vec::new();
    let mut matches = Vec::new();
    for item in items {
        let text = text_of(&item);
        if let Some(score) = pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher) {
            let is_exact = text.split('\t').next() == Some(query);
            matches.push((is_exact, score, item));
        }
    }
    matches.sort_by_key(|&(is_exact, score, _)| std::cmp::Reverse((is_exact, score)));
    matches.into_iter().map(|(_, _, item)| item).collect()
}
