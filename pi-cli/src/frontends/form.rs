//! A dialog as a form with one field, which is how MCP and ACP elicit an answer.

use pi::ui::{Answer, Dialog};
use serde_json::{Value, json};

/// The `message` and the `requestedSchema`. `None` for what a form must not or cannot ask.
pub fn request(dialog: &Dialog) -> Option<Value> {
    let mut message = dialog.title().to_owned();
    let field = match dialog {
        Dialog::Select { options, .. } => json!({ "type": "string", "enum": options }),
        Dialog::Confirm {
            message: details, ..
        } => {
            message = format!("{message}\n{details}");
            json!({ "type": "boolean" })
        }
        Dialog::Input {
            placeholder,
            is_secret: false,
            ..
        } => json!({ "type": "string", "description": placeholder }),
        Dialog::Editor { prefill, .. } => json!({ "type": "string", "default": prefill }),
        _ => return None,
    };
    let schema =
        json!({ "type": "object", "properties": { "answer": field }, "required": ["answer"] });
    Some(json!({ "mode": "form", "message": message.trim_end(), "requestedSchema": schema }))
}

pub fn answer(response: &Value) -> Option<Answer> {
    match &response["content"]["answer"] {
        _ if response["action"] != "accept" => None,
        Value::Bool(is_yes) => Some(Answer::Confirmed(*is_yes)),
        Value::String(text) => Some(Answer::Text(text.clone())),
        _ => None,
    }
}
