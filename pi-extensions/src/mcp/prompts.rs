//! A server's prompts as commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use pi::prelude::*;
use serde::Deserialize;

use super::content;
use super::link::Link;

#[derive(Clone, Deserialize)]
pub struct Prompt {
    pub name: String,
    description: Option<String>,
    arguments: Option<Vec<Argument>>,
}

#[derive(Clone, Deserialize)]
struct Argument {
    name: String,
    description: Option<String>,
    required: Option<bool>,
}

/// A prompt, with the way to its server.
#[derive(Clone)]
pub struct RemotePrompt {
    pub prompt: Prompt,
    pub link: Arc<Link>,
}

impl RemotePrompt {
    pub fn command(&self, name: &str) -> pi::Command {
        let mut description = self.prompt.description.clone().unwrap_or_default();
        for argument in self.prompt.arguments.iter().flatten() {
            description += &format!(" <{}>", argument.name);
        }
        let remote = self.clone();
        pi::Command::new(name, description.trim(), move |text, ctx| {
            let remote = remote.clone();
            async move {
                ctx.send_user_message(remote.fetch(&text, &ctx).await?, Delivery::FollowUp)
                    .await
            }
        })
    }

    /// `text` is what the user has typed after the command's name.
    pub async fn fetch(&self, text: &str, ctx: &Context) -> Result<pi::agent::Prompt> {
        let params =
            json!({ "name": self.prompt.name, "arguments": self.read_arguments(text, ctx).await? });
        let result = self.link.request("prompts/get", params, None).await?;
        let mut texts = Vec::new();
        let mut prompt = pi::agent::Prompt::default();
        for message in result["messages"].as_array().into_iter().flatten() {
            match content::part(&message["content"]) {
                Content::Text { text } if message["role"] == "assistant" => {
                    texts.push(format!("Assistant: {text}"))
                }
                Content::Text { text } => texts.push(text),
                image => prompt.images.push(image),
            }
        }
        prompt.text = texts.join("\n\n");
        Ok(prompt)
    }

    /// Each argument takes a word or a text in double quotes, and the last takes the rest. The user is
    /// asked for a required one that is missing.
    async fn read_arguments(&self, text: &str, ctx: &Context) -> Result<BTreeMap<&str, String>> {
        let arguments = self.prompt.arguments.as_deref().unwrap_or_default();
        let mut rest = text.trim();
        ensure!(
            rest.is_empty() || !arguments.is_empty(),
            "this prompt takes no arguments"
        );
        let mut values = BTreeMap::new();
        for (index, argument) in arguments.iter().enumerate() {
            let is_last = index + 1 == arguments.len();
            let split = match rest
                .strip_prefix('"')
                .and_then(|quoted| quoted.split_once('"'))
            {
                Some((quoted, after)) if !is_last || after.is_empty() => Some((quoted, after)),
                _ if is_last => None,
                _ => rest.split_once(char::is_whitespace),
            };
            let (value, after) = split.unwrap_or((rest, ""));
            rest = after.trim_start();
            if !value.is_empty() {
                values.insert(argument.name.as_str(), value.into());
            } else if argument.required == Some(true) {
                let asked = ctx
                    .ui()
                    .input(
                        &argument.name,
                        argument.description.clone().unwrap_or_default(),
                    )
                    .await;
                values.insert(
                    &argument.name,
                    asked.with_context(|| format!("it needs <{}>", argument.name))?,
                );
            }
        }
        Ok(values)
    }
}
