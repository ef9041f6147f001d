//! The rules for text and images.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::ImageReader;
use serde_json::Value;

use super::Api;
use super::rule::{Report, Rule};
use super::shape::{list, text};

/// Refuses a blank string, an empty list, and a list with a blank text part.
pub fn check_not_blank(content: &Value, place: &str, report: &mut Report) {
    let is_blank = |value: &Value| value.as_str().is_some_and(|text| text.trim().is_empty());
    let is_empty = content.is_null() || content.as_array().is_some_and(Vec::is_empty);
    let has_blank_part = list(content).iter().any(|part| is_blank(&part["text"]));
    if is_empty || is_blank(content) || has_blank_part {
        report.refuse(Rule::Blank, format!("{place} is blank or has blank text"));
    }
}

pub fn check_cache_key(body: &Value, report: &mut Report) {
    if text(&body["prompt_cache_key"]).chars().count() > 64 {
        report.refuse(Rule::CacheKey, "`prompt_cache_key` is too long");
    }
}

pub fn check_output_limit(limit: &Value, least: u64, report: &mut Report) {
    if limit.as_u64().is_some_and(|limit| limit < least) {
        report.refuse(Rule::OutputLimit, format!("{limit} is below {least}"));
    }
}

pub fn check_image_url(api: Api, url: &Value, report: &mut Report) {
    let Some(inline) = text(url).strip_prefix("data:") else {
        return;
    };
    let (mime_type, data) = inline.split_once(";base64,").unwrap_or_default();
    check_image(api, mime_type, data, report);
}

pub fn check_image(api: Api, mime_type: &str, data: &str, report: &mut Report) {
    if let Some(fault) = image_fault(api, mime_type, data) {
        report.refuse(Rule::Image, format!("an `{mime_type}` {fault}"));
    }
}

fn image_fault(api: Api, mime_type: &str, data: &str) -> Option<&'static str> {
    if !["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&mime_type) {
        return Some("is not supported");
    }
    let megabytes = if api == Api::Anthropic { 5 } else { 20 };
    if data.len() > megabytes << 20 {
        return Some("has too many bytes");
    }
    let Ok(bytes) = BASE64_STANDARD.decode(data) else {
        return Some("is not base64");
    };
    let format = match image::guess_format(&bytes) {
        Ok(format) if format.to_mime_type() == mime_type => format,
        _ => return Some("holds something else"),
    };
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    if api == Api::Anthropic
        && let Ok((width, height)) = reader.into_dimensions()
        && width.max(height) > 8000
    {
        return Some("has a side of more than 8,000 pixels");
    }
    None
}
