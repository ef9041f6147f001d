//! Between the editor's blocks of content and ours.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, ImageContent};
use anyhow::{Context as _, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use pi::agent::Prompt;
use pi::message::Content;

/// An attached file is named where it stands, and its text follows the user's words.
pub fn read(blocks: Vec<ContentBlock>) -> Result<Prompt> {
    let mut prompt = Prompt::default();
    let mut attachments = String::new();
    for block in blocks {
        match block {
            ContentBlock::Text(text) => prompt.text += &text.text,
            ContentBlock::Image(image) => prompt.images.push(read_image(&image.data)?),
            ContentBlock::ResourceLink(link) => mention(&link.uri, &mut prompt.text),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    mention(&file.uri, &mut prompt.text);
                    let name = pi::text::escape_markup(&path_of(&file.uri));
                    attachments += &format!("\n\n<file name=\"{name}\">\n{}\n</file>", file.text);
                }
                EmbeddedResourceResource::BlobResourceContents(file) => {
                    mention(&file.uri, &mut prompt.text);
                    // The model can look at any other file with its tools.
                    prompt.images.extend(read_image(&file.blob));
                }
                _ => bail!("that kind of attachment is not supported"),
            },
            _ => bail!("only text, images and files are supported in a prompt"),
        }
    }
    prompt.text = format!("{}{attachments}", prompt.text.trim_end());
    Ok(prompt)
}

fn read_image(data: &str) -> Result<Content> {
    Content::image(
        &BASE64_STANDARD
            .decode(data)
            .context("an image is not in base64")?,
    )
    .context("an image cannot be read")
}

fn mention(uri: &str, text: &mut String) {
    if !text.is_empty() && !text.ends_with(char::is_whitespace) {
        text.push(' ');
    }
    *text += &format!("@{} ", path_of(uri));
}

/// A fragment, such as `#L3:9`, is kept.
fn path_of(uri: &str) -> String {
    match uri.strip_prefix("file://") {
        Some(path) => percent_encoding::percent_decode_str(path)
            .decode_utf8_lossy()
            .into(),
        None => uri.into(),
    }
}

pub fn block_of(content: &Content) -> ContentBlock {
    match content {
        Content::Text { text } => text.to_string().into(),
        Content::Image { data, mime_type } => {
            ContentBlock::Image(ImageContent::new(data.to_string(), mime_type.to_string()))
        }
    }
}
