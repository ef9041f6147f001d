//! What a server returns, as content for the model.

use pi::prelude::*;

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub fn tool_output(mut result: Value) -> ToolOutput {
    let mut output = ToolOutput::default();
    if let Some(parts) = result["content"].as_array() {
        output.content = parts.iter().map(part).collect();
    }
    output.is_error = result["isError"] == true;
    output.details = result["structuredContent"].take();

    // Most servers repeat the data as text, and some only sum it up.
    let repeats_data =
        |text| pi::json::parse::<Value>(text).is_ok_and(|data| data == output.details);
    if !output.details.is_null()
        && !output
            .content
            .iter()
            .filter_map(Content::as_text)
            .any(repeats_data)
    {
        output
            .content
            .push(Content::text(output.details.to_string()));
    }
    if output.content.is_empty() {
        output.content.push(Content::text("[No output.]"));
    }
    output
}

/// Reads a block of content, or the contents of a resource.
pub fn part(block: &Value) -> Content {
    let inner = block.get("resource").unwrap_or(block);
    if let Some(text) = inner["text"].as_str() {
        return Content::text(text);
    }
    if let Some(data) = inner["data"].as_str().or(inner["blob"].as_str())
        && let Some(mime_type) = inner["mimeType"].as_str()
        && IMAGE_TYPES.contains(&mime_type)
    {
        return Content::Image {
            data: data.into(),
            mime_type: mime_type.into(),
        };
    }
    // The model cannot take any other content, so it is only told what there was.
    let kind = block["type"].as_str().unwrap_or("resource");
    let label = inner["uri"].as_str().or(inner["mimeType"].as_str());
    Content::text(format!("[{kind}: {}]", label.unwrap_or_default()))
}
