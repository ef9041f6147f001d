//! Tool schemas in the dialect that providers take.

use pi::prelude::*;

/// Rewrites TypeBox's two non-standard habits for JSON Schema 2020-12, which Anthropic checks
/// schemas against.
pub fn standard(schema: &Value) -> Value {
    let mut schema = schema.clone();
    rewrite(&mut schema);
    schema
}

fn rewrite(schema: &mut Value) {
    for child in pi::schema::children_mut(schema) {
        rewrite(child);
    }
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    if let Some(Value::Array(members)) = keywords.get("items").cloned() {
        if keywords.shift_remove("additionalItems") == Some(false.into()) {
            keywords.insert("maxItems".into(), members.len().into());
            // OpenAI refuses an array without `items`.
            keywords.insert("items".into(), json!({ "anyOf": members }));
        } else {
            keywords.insert("items".into(), json!({}));
        }
        keywords.insert("prefixItems".into(), members.into());
    }
    // Grammar-based servers know `additionalProperties` and not `patternProperties`.
    if let Some(Value::Object(patterns)) = keywords.get("patternProperties")
        && patterns.len() == 1
        && let Some(values) = patterns.get("^.*$").cloned()
    {
        keywords.shift_remove("patternProperties");
        keywords.insert("additionalProperties".into(), values);
    }
}
