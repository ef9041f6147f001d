//! Finding things by a few of their letters.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// The items whose text has the letters of each word of `query`, the best first. Equals keep their
/// order.
pub fn best<T>(
    query: &str,
    items: impl IntoIterator<Item = T>,
    text: impl Fn(&T) -> &str,
) -> Vec<T> {
    let pattern = Pattern::new(
        query,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
    );
    let (mut matcher, mut room) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let scored = items.into_iter().filter_map(|item| {
        let score = pattern.score(Utf32Str::new(text(&item), &mut room), &mut matcher)?;
        Some(((text(&item) == query, score), item))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, item)| item).collect()
}
