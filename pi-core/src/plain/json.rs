//! JSON as other programs write it.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

const ESCAPE_LENGTH: usize = r"\uXXXX".len();

/// Replaces each escape for half a surrogate pair with one for U+FFFD.
/// JavaScript writes those after cutting a string inside an emoji, and serde refuses them.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(rest) = json.as_bytes().get(at..)
        && let Some(distance) = memchr::memchr(b'\\', rest)
    {
        at += distance;
        let next = at + ESCAPE_LENGTH;
        match escaped_unit(json, at) {
            // A high surrogate and a low one make a whole pair.
            Some(0xD800..=0xDBFF) if matches!(escaped_unit(json, next), Some(0xDC00..=0xDFFF)) => {
                at = next + ESCAPE_LENGTH;
            }
            Some(0xD800..=0xDFFF) => {
                mended.to_mut().replace_range(at..next, "\\ufffd");
                at = next;
            }
            // The escaped character is skipped too, because it may be a backslash.
            _ => at += 2,
        }
    }
    mended
}

/// The UTF-16 code unit of the `\uXXXX` escape that starts at byte `at`, if one does.
fn escaped_unit(json: &str, at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_LENGTH)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

/// Parses JSON that JavaScript may have written.
pub fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(&mend_surrogates(json))
}

/// Parses JSON that a model wrote. Models put real line breaks and tabs inside strings, where they
/// have one meaning.
pub(crate) fn parse_from_model(json: &str) -> serde_json::Result<Value> {
    let first_error = match parse(json) {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };
    // The first error is the one to report, because its position is in the model's own text.
    parse(&escape_controls_in_strings(json)).map_err(|_| first_error)
}

fn escape_controls_in_strings(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    let mut is_in_string = false;
    let mut follows_backslash = false;
    for character in json.chars() {
        match character {
            _ if follows_backslash => escaped.push(character),
            '\n' if is_in_string => escaped.push_str("\\n"),
            '\r' if is_in_string => escaped.push_str("\\r"),
            '\t' if is_in_string => escaped.push_str("\\t"),
            '"' => {
                is_in_string = !is_in_string;
                escaped.push(character);
            }
            _ => escaped.push(character),
        }
        follows_backslash = character == '\\' && !follows_backslash;
    }
    escaped
}

/// Deserialises `value`, with an error that names the key at fault. `prefix` is the key of `value`
/// itself, if any.
pub fn typed<T: DeserializeOwned>(value: &Value, prefix: &str) -> anyhow::Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = format!("{prefix}.{}", error.path());
        match path.trim_matches('.') {
            "" => anyhow::anyhow!("{}", error.inner()),
            path => anyhow::anyhow!("`{path}`: {}", error.inner()),
        }
    })
}

/// Merges `overlay` into `base`: objects key by key, and anything else by replacing it.
pub fn merge(base: &mut Value, overlay: &Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, overlay) => *base = overlay.clone(),
    }
}

/// Every string value in `value`, at any depth.
pub(crate) fn strings_mut(value: &mut Value) -> Vec<&mut String> {
    let mut strings = Vec::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => strings.push(text),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.values_mut()),
            _ => {}
        }
    }
    strings
}

/// For `deserialize_with` on fields of minor importance, such as timestamps. A value of the wrong
/// type becomes the default, so that the record that holds it can still be read.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    input: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(input)?).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let parsed: String = parse(r#""\ud83d \ud83e\udd80 \\ud83d \udd80\ud83d""#).unwrap();
        assert_eq!(parsed, "\u{fffd} 🦀 \\ud83d \u{fffd}\u{fffd}");
    }
}
