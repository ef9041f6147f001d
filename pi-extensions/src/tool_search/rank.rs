//! Which tools match a query. A word counts for more the fewer tools have it, and most in a tool's
//! name.

use std::collections::HashSet;
use std::sync::Arc;

use pi::Tool;

const NAME_WEIGHT: f64 = 3.0;

struct Document {
    name: HashSet<String>,
    text: HashSet<String>,
}

impl Document {
    fn new(tool: &Tool) -> Self {
        let mut text = words(tool.description());
        if let Some(namespace) = tool.namespace() {
            text.extend(words(&namespace.name));
            text.extend(words(&namespace.description));
        }
        for (field, schema) in tool.schema()["properties"]
            .as_object()
            .into_iter()
            .flatten()
        {
            text.extend(words(field));
            text.extend(words(schema["description"].as_str().unwrap_or_default()));
        }
        Self {
            name: words(tool.name()),
            text,
        }
    }

    fn weight(&self, word: &str) -> f64 {
        if self.name.contains(word) {
            NAME_WEIGHT
        } else if self.text.contains(word) {
            1.0
        } else {
            0.0
        }
    }
}

/// The tools that have any word of `query`, with the best first. If it names tools, it gets only
/// those.
pub fn matches<'a>(query: &str, tools: &'a [Arc<Tool>]) -> Vec<&'a Tool> {
    let tools: Vec<&Tool> = tools.iter().map(AsRef::as_ref).collect();
    if let Some(named) = named_tools(query, &tools) {
        return named;
    }

    let documents: Vec<_> = tools.iter().map(|tool| Document::new(tool)).collect();
    let mut query: Vec<_> = words(query).into_iter().collect();
    // Sums of floats depend on their order, and equal tools must rank the same each time.
    query.sort();
    let mut scores = vec![0.0; tools.len()];
    for word in &query {
        let weights: Vec<_> = documents
            .iter()
            .map(|document| document.weight(word))
            .collect();
        let count = weights.iter().filter(|weight| **weight > 0.0).count();
        let rarity = (1.0 + tools.len() as f64 / count.max(1) as f64).ln();
        for (score, weight) in scores.iter_mut().zip(weights) {
            *score += weight * rarity;
        }
    }

    let mut ranked: Vec<_> = scores
        .into_iter()
        .zip(tools)
        .filter(|(score, _)| *score > 0.0)
        .collect();
    ranked.sort_by(|(first, _), (second, _)| second.total_cmp(first));
    ranked.into_iter().map(|(_, tool)| tool).collect()
}

fn named_tools<'a>(query: &str, tools: &[&'a Tool]) -> Option<Vec<&'a Tool>> {
    let mut named = Vec::new();
    for name in query.split([' ', ',']).filter(|name| !name.is_empty()) {
        named.push(*tools.iter().find(|tool| tool.name() == name)?);
    }
    Some(named)
}

/// The words of `text` in lower case and without their endings. `createIssue` is two.
fn words(text: &str) -> HashSet<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in text.chars() {
        if follows_lower_case && character.is_uppercase() {
            spaced.push(' ');
        }
        follows_lower_case = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }

    let mut words = HashSet::new();
    for word in spaced.split(|character: char| !character.is_alphanumeric()) {
        if !word.is_empty() {
            words.insert(stem(word).to_owned());
        }
    }
    words
}

/// Makes `close`, `closes`, `closed` and `closing` the same word.
fn stem(word: &str) -> &str {
    const MIN_STEM_BYTES: usize = 3;
    for ending in ["ing", "es", "ed", "e", "s"] {
        if let Some(stem) = word.strip_suffix(ending)
            && stem.len() >= MIN_STEM_BYTES
        {
            return stem;
        }
    }
    word
}
