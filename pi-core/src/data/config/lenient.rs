//! Settings as people type them, and as earlier versions of Pi wrote them.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serde_path_to_error::{Path, Segment};

use crate::plain::json;

/// Each mend takes a pass over the value, so their number is bounded.
const MAX_MENDS: usize = 100;

/// Like [`json::typed`], but a word in another letter case, and a number or a switch in quotes, read
/// as the clean ones. Only a value that the type refuses is changed.
pub fn read<T: DeserializeOwned>(value: &Value, key: &str) -> Result<T> {
    let mut mended = None;
    for _ in 0..MAX_MENDS {
        let error = match serde_path_to_error::deserialize(mended.as_ref().unwrap_or(value)) {
            Ok(typed) => return Ok(typed),
            Err(error) => error,
        };
        let Some(refused) = at(mended.get_or_insert_with(|| value.clone()), error.path()) else {
            break;
        };
        let Some(clean) = clean(refused, &error.inner().to_string()) else {
            break;
        };
        *refused = clean;
    }
    json::typed(mended.as_ref().unwrap_or(value), key)
}

fn at<'a>(mut value: &'a mut Value, path: &Path) -> Option<&'a mut Value> {
    for segment in path {
        value = match segment {
            Segment::Map { key } => value.get_mut(key)?,
            Segment::Seq { index } => value.get_mut(index)?,
            Segment::Enum { .. } | Segment::Unknown => break,
        };
    }
    Some(value)
}

/// serde's complaint about an unknown word lists the known ones, each in backticks.
fn clean(refused: &Value, complaint: &str) -> Option<Value> {
    let text = refused.as_str()?;
    let word = text.trim().to_lowercase();
    if let Some((_, expected)) = complaint.split_once("expected")
        && let Some(known) = expected
            .split('`')
            .skip(1)
            .step_by(2)
            .find(|known| known.to_lowercase() == word)
        && known != text
    {
        return Some(known.into());
    }
    match serde_json::from_str(&word) {
        Ok(scalar @ (Value::Bool(_) | Value::Number(_))) => Some(scalar),
        _ => None,
    }
}

/// Rewrites the forms that upstream Pi migrates. The file stays as it is.
pub fn migrate(settings: &mut Map<String, Value>) {
    if let Some(mode) = settings.remove("queueMode") {
        settings.entry("steeringMode").or_insert(mode);
    }
    if let Some(Value::Object(mut skills)) = settings.get("skills").cloned() {
        if let Some(is_on) = skills.remove("enableSkillCommands") {
            settings.entry("enableSkillCommands").or_insert(is_on);
        }
        settings.insert(
            "skills".into(),
            skills.remove("customDirectories").unwrap_or(json!([])),
        );
    }
    if let Some(Value::Object(retry)) = settings.get_mut("retry")
        && let Some(delay) = retry.remove("maxDelayMs")
        && let Value::Object(provider) = retry.entry("provider").or_insert(json!({}))
    {
        provider.entry("maxRetryDelayMs").or_insert(delay);
    }
}
