//! A server's form, as one dialog for each field.

use pi::prelude::*;
use pi::serde_json::Map;
use rmcp::model::{ElicitResult, ElicitationAction};

const LEAVE_OUT: &str = "(leave it out)";

/// `request` has the params of `elicitation/create`.
pub async fn ask(server: &str, request: &Value, ctx: &Context) -> ElicitResult {
    let heading = format!(
        "The MCP server `{server}` asks: {}",
        request["message"].as_str().unwrap_or_default()
    );
    let schema = &request["requestedSchema"];
    let fields = schema["properties"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    if request["mode"] == "url" || (fields.is_empty() && !ctx.ui().confirm(&heading, "").await) {
        return ElicitResult::new(ElicitationAction::Decline);
    }

    let mut content = Map::new();
    for (name, field) in &fields {
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|names| names.contains(&json!(name)));
        let mut title = format!("{heading}\n{}", field["title"].as_str().unwrap_or(name));
        if let Some(description) = field["description"].as_str() {
            title += &format!(": {description}");
        }
        let answer = match choices(field) {
            Some(choices) => choose(&title, choices, &field["default"], is_required, ctx).await,
            None => type_in(&title, field, is_required, ctx).await,
        };
        match answer {
            None => return cancelled(),
            Some(Value::Null) => {}
            Some(value) => {
                content.insert(name.clone(), value);
            }
        }
    }
    let mut result = ElicitResult::new(ElicitationAction::Accept);
    result.content = Some(content.into());
    result
}

pub fn cancelled() -> ElicitResult {
    ElicitResult::new(ElicitationAction::Cancel)
}

/// The label and the value of each choice, if the field has a list of them.
fn choices(field: &Value) -> Option<Vec<(String, Value)>> {
    if field["type"] == "boolean" {
        return Some(vec![
            ("No".into(), false.into()),
            ("Yes".into(), true.into()),
        ]);
    }
    let mut choices = Vec::new();
    let listed = ["enum", "oneOf", "anyOf"]
        .iter()
        .find_map(|key| field[key].as_array())?;
    for (index, choice) in listed.iter().enumerate() {
        let value = choice.get("const").unwrap_or(choice);
        let labels = [&choice["title"], &field["enumNames"][index], value];
        choices.push((
            labels.into_iter().find_map(Value::as_str)?.to_owned(),
            value.clone(),
        ));
    }
    Some(choices)
}

async fn choose(
    title: &str,
    mut choices: Vec<(String, Value)>,
    default: &Value,
    is_required: bool,
    ctx: &Context,
) -> Option<Value> {
    // Not every front end can start a list at another row.
    choices.sort_by_key(|(_, value)| value != default);
    if !is_required {
        choices.push((LEAVE_OUT.into(), Value::Null));
    }
    let index = ctx
        .ui()
        .choose(title, choices.iter().map(|(label, _)| label))
        .await?;
    Some(choices.swap_remove(index).1)
}

/// Asks until the answer fits. An empty one stands for the default.
async fn type_in(title: &str, field: &Value, is_required: bool, ctx: &Context) -> Option<Value> {
    let default = &field["default"];
    let mut hint = String::new();
    if let Some(choices) = choices(&field["items"]) {
        let values: Vec<_> = choices
            .iter()
            .filter_map(|(_, value)| value.as_str())
            .collect();
        hint = format!(
            "\nAny of these, with commas between them: {}",
            values.join(", ")
        );
    }
    let placeholder = if default.is_null() {
        String::new()
    } else {
        default.to_string()
    };
    let mut problem = String::new();
    loop {
        let text = ctx
            .ui()
            .input(format!("{title}{hint}{problem}"), &placeholder)
            .await?;
        if text.is_empty() && (!default.is_null() || !is_required) {
            return Some(default.clone());
        }
        let mut value = if field["type"] == "array" {
            text.split(',').map(str::trim).collect()
        } else {
            Value::from(text)
        };
        match pi::schema::repair(field, &mut value).first() {
            Some(violation) => problem = format!("\n{violation}"),
            None => return Some(value),
        }
    }
}
