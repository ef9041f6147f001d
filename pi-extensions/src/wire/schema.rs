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
    pi::schema::children_mut(schema).for_each(rewrite);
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
    let patterns = keywords
        .get("patternProperties")
        .and_then(Value::as_object)
        .filter(|patterns| patterns.len() == 1);
    if let Some(values) = patterns.and_then(|patterns| patterns.get("^.*$")).cloned() {
        keywords.shift_remove("patternProperties");
        keywords.insert("additionalProperties".into(), values);
    }
}
