//! The assignments in a `.env` or `.envrc` file.
//!
//! The dotenv crates fill in variables and stop at the first line that they do not know. Masking
//! needs each value as it is written, from any dialect.

/// Each name with its value, without the quotes. Assignments that are commented out count: they
/// hold last month's key.
pub fn assignments(text: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        let rest_of_file = &text[line_start..];
        line_start += line.len();
        let Some(separator) = line.find(['=', ':']) else {
            continue;
        };
        let name = line[..separator]
            .trim()
            .trim_start_matches(['#', ' '])
            .trim_start_matches("export ")
            .trim()
            .trim_matches('"');
        let is_name = name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "_.-".contains(character));
        let is_comment = line.trim_start().starts_with('#') && line[separator..].starts_with(':');
        if !name.is_empty() && is_name && !is_comment {
            let after_separator = rest_of_file[separator + 1..].trim_start_matches([' ', '\t']);
            found.push((name, value_at(after_separator)));
        }
    }
    found
}

/// The value that `text` starts with. One in quotes may span lines.
fn value_at(text: &str) -> &str {
    if let Some(quote @ ('"' | '\'' | '`')) = text.chars().next()
        && let Some(length) = length_until(quote, &text[1..])
    {
        return &text[1..=length];
    }
    let line = text.lines().next().unwrap_or_default();
    let comment = line.find(" #").or(line.find("\t#")).unwrap_or(line.len());
    line[..comment].trim()
}

fn length_until(quote: char, text: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (index, character) in text.char_indices() {
        if character == quote && !is_escaped {
            return Some(index);
        }
        is_escaped = quote == '"' && character == '\\' && !is_escaped;
    }
    None
}
