//! What all content passes on its way into the session and out to a model: secrets are masked, and
//! images made fit.

use std::sync::Arc;

use anyhow::{Result, bail};
use parking_lot::Mutex;
use serde_json::Value;

use super::Services;
use super::batch::Access;
use crate::data::message::{Content, Message, ToolOutput, image};
use crate::data::secrets::masks_in;
use crate::data::session::EntryData;
use crate::engine::registry::InstalledTool;
use crate::plain::json;

/// The messages of the conversation's last request, each with what was sent for it. Every request
/// repeats them.
#[derive(Default)]
pub struct SanitizedCache {
    secrets_version: u64,
    messages: Vec<(Arc<Message>, Arc<Message>)>,
}

#[derive(Clone, Copy)]
pub struct Sanitizer<'a> {
    services: &'a Services,
}

impl<'a> Sanitizer<'a> {
    pub fn new(services: &'a Services) -> Self {
        Self { services }
    }

    /// An extension's own data is not masked: no model sees it, and the extension has to get it
    /// back as it was.
    pub fn mask_entry(self, data: &mut EntryData) {
        let secrets = &self.services.secrets;
        match data {
            EntryData::CustomMessage(custom) => {
                self.mask_content(&mut custom.content);
            }
            EntryData::Compaction(compaction) => {
                secrets.mask_string(&mut compaction.summary);
            }
            EntryData::BranchSummary(branch) => {
                secrets.mask_string(&mut branch.summary);
            }
            _ => {}
        }
    }

    /// Learns the secrets as they are now. `text` is about to be run or shown, and may name more
    /// credential files.
    pub fn refresh_secrets(self, text: &str) {
        self.services.models.add_secrets_to(&self.services.secrets);
        self.services.secrets.note_mentioned_files(text);
        self.services.secrets.read_project_files();
    }

    pub fn mask_output(self, output: &mut ToolOutput) {
        self.mask_content(&mut output.content);
        self.services.secrets.mask_json(&mut output.details);
    }

    fn mask_content(self, content: &mut [Content]) -> bool {
        let mut has_changed = false;
        for part in content {
            if let Content::Text { text } = part {
                has_changed |= self.services.secrets.mask_string(text);
            }
        }
        has_changed
    }

    /// A model's own words stay as they are: it knows no secret that it was not shown, and its
    /// reasoning is signed.
    fn mask_message(self, message: &mut Message) -> bool {
        let secrets = &self.services.secrets;
        let mut has_changed = false;
        if let Some(content) = message.content_mut() {
            has_changed |= self.mask_content(content);
        }
        match message {
            Message::ToolResult(result) => {
                has_changed |= secrets.mask_json(&mut result.details);
                if let Some(arguments) = &mut result.arguments {
                    has_changed |= secrets.mask_json(arguments);
                }
            }
            Message::Custom(custom) => has_changed |= secrets.mask_json(&mut custom.details),
            Message::BashExecution(run) => {
                has_changed |= secrets.mask_string(&mut run.command);
                has_changed |= secrets.mask_string(&mut run.result.output);
            }
            Message::BranchSummary(summary) | Message::CompactionSummary(summary) => {
                has_changed |= secrets.mask_string(&mut summary.summary);
            }
            _ => {}
        }
        has_changed
    }

    /// Replaces each image with one that providers take, or with a note. Says whether it changed
    /// any.
    pub async fn fit_images(self, content: &mut [Content]) -> bool {
        let mut has_changed = false;
        for part in content.iter_mut().filter(|part| image::is_unchecked(part)) {
            let Content::Image { data, .. } = part.clone() else {
                continue;
            };
            let fitting = tokio::task::spawn_blocking(move || image::from_base64(&data));
            *part = match fitting.await.map_err(Into::into).flatten() {
                Ok(fitted) => fitted,
                Err(error) => {
                    let warning = format!("an image is left out: {error:#}");
                    self.services.warn(warning);
                    Content::text(format!("[An image is left out: {error:#}]"))
                }
            };
            has_changed = true;
        }
        has_changed
    }

    /// A message that needs no change is shared, and not copied.
    pub async fn message(self, message: Arc<Message>) -> Arc<Message> {
        if message.as_assistant().is_some() {
            return message;
        }
        let mut copy = Message::clone(&message);
        let mut has_changed = self.mask_message(&mut copy);
        if let Some(content) = copy.content_mut() {
            has_changed |= self.fit_images(content).await;
        }
        if has_changed { Arc::new(copy) } else { message }
    }

    /// The messages to send. They may come from an older session, a `context` handler or a side
    /// question.
    pub async fn request(
        self,
        messages: &[Arc<Message>],
        cache: &Mutex<SanitizedCache>,
    ) -> Vec<Arc<Message>> {
        let secrets_version = self.services.secrets.version();
        let last = std::mem::take(&mut *cache.lock());
        let mut known = last.messages;
        if last.secrets_version != secrets_version {
            known.clear();
        }
        let unchanged = known
            .iter()
            .zip(messages)
            .take_while(|((old, _), new)| Arc::ptr_eq(old, new))
            .count();
        known.truncate(unchanged);
        for message in &messages[unchanged..] {
            known.push((message.clone(), self.message(message.clone()).await));
        }
        let sanitized = known.iter().map(|(_, sent)| sent.clone()).collect();
        *cache.lock() = SanitizedCache {
            secrets_version,
            messages: known,
        };
        sanitized
    }

    /// The arguments to run a tool with. A mask must never end up in a file in place of its value.
    /// So it gets its value back where the file that is written already holds that, and any other
    /// call that may change something is refused.
    pub fn unmask(self, tool: &InstalledTool, mut input: Value) -> Result<Value> {
        let mut masks: Vec<String> = Vec::new();
        for text in json::strings_mut(&mut input) {
            masks.extend(masks_in(text).map(String::from));
        }
        if masks.is_empty() || !Access::of(tool.declaration()).may_change_files() {
            return Ok(input);
        }
        let environment = self.services.environment();
        let mut files = Vec::new();
        if let Some(declaration) = tool.declaration() {
            let effects = declaration.effects(&input, &environment.cwd)?;
            if effects.runs.is_empty() {
                for path in &effects.writes {
                    files.push(environment.files.read_text(path).unwrap_or_default());
                }
            }
        }
        let is_in_files =
            |text: &str| !files.is_empty() && files.iter().all(|file| file.contains(text));
        masks.sort();
        masks.dedup();
        for mask in masks {
            let first_file = files.first().map_or("", String::as_str);
            match self.services.secrets.value_in(first_file, &mask) {
                Some(value) if is_in_files(&value) => {
                    for text in json::strings_mut(&mut input) {
                        *text = text.replace(&mask, &value);
                    }
                }
                _ if is_in_files(&mask) => {}
                _ => bail!(
                    "The call did not run: {mask} is a mask, and not the secret's value. \
                     It can be used only to rewrite a file that holds that value already. \
                     Otherwise edit around it, or have the program read the variable from its file."
                ),
            }
        }
        Ok(input)
    }
}
