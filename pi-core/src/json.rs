//! JSON as other programs write it.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Replaces each escape for half a surrogate pair with one for U+FFFD.
/// JavaScript writes those after cutting a string inside an emoji, and serde refuses them.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(found) = json.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) => 12,
            Some(0xD800..=0xDFFF) => {
                mended.to_mut().replace_range(at + 2..at + 6, "fffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

/// Parses JSON that JavaScript may have written.
pub fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(&mend_surrogates(json))
}

/// Deserialises `value`, with an error that names the key at fault. `prefix` is the key of `value` itself, if any.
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

/// For `deserialize_with` on bookkeeping, where an odd value should not cost the record that holds it.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(input: D) -> Result<T, D::Error> {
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
