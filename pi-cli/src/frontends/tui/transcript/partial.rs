//! The arguments of a call that the model is still writing.

use serde_json::Value;

/// Reads the start of a JSON object, up to its last value that has begun.
pub fn parse(start: &str) -> Option<Value> {
    let mut closers = String::new();
    let mut is_in_string = false;
    // Where an unfinished escape begins, and how many more characters it needs.
    let mut escape: Option<(usize, usize)> = None;
    // The end of the last whole member, and what was open there.
    let mut last_whole = (0, String::new());
    for (index, character) in start.char_indices() {
        match (character, escape) {
            ('u', Some((begin, 1))) if begin + 1 == index => escape = Some((begin, 4)),
            (_, Some((_, 1))) => escape = None,
            (_, Some((begin, left))) => escape = Some((begin, left - 1)),
            ('\\', None) => escape = Some((index, 1)),
            ('"', None) => is_in_string = !is_in_string,
            _ if is_in_string => {}
            ('{', None) => closers.insert(0, '}'),
            ('[', None) => closers.insert(0, ']'),
            ('}' | ']', None) if !closers.is_empty() => {
                closers.remove(0);
            }
            (',', None) => last_whole = (index, closers.clone()),
            _ => {}
        }
        if closers.len() > MAX_NESTING {
            return None;
        }
    }
    let end = escape.map_or(start.len(), |(begin, _)| begin);
    let quote = if is_in_string { "\"" } else { "" };
    let whole = pi::json::parse(&format!("{}{quote}{closers}", &start[..end]));
    whole
        .or_else(|_| pi::json::parse(&format!("{}{}", &start[..last_whole.0], last_whole.1)))
        .ok()
}

const MAX_NESTING: usize = 64;

/// The string that has begun last, which is the one that is growing.
pub fn last_text(value: &Value) -> Option<&str> {
    match value {
        Value::String(text) => Some(text),
        Value::Array(items) => items.iter().rev().find_map(last_text),
        Value::Object(fields) => fields
            .iter()
            .rev()
            .filter(|(key, _)| *key != "path")
            .find_map(|(_, field)| last_text(field)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_start_after_the_first_value_gives_the_path_and_a_start_of_the_text() {
        let whole = r#"{"path":"a.rs","edits":[{"n":true,"newText":"x\n\"y\" \u00e9, {z}"}]}"#;
        for end in r#"{"path":"a.rs"#.len()..=whole.len() {
            let value = parse(&whole[..end]).unwrap();
            assert_eq!(value["path"], "a.rs");
            assert!("x\n\"y\" é, {z}".starts_with(last_text(&value).unwrap_or_default()));
        }
    }
}
