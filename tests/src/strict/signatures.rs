//! The signatures that the server has sent, and what they are bound to.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::Api;
use super::shape::{list, text};
use crate::server::Request;

#[derive(Default)]
pub struct Signatures {
    /// Anthropic's, with their prefixes. A prepared response may be played more than once.
    pub thinking: HashMap<String, HashSet<u64>>,
    /// Gemini's.
    pub thoughts: HashSet<String>,
    /// The ids of OpenAI's items that came after reasoning, with the id of that reasoning.
    pub reasoning_of: HashMap<String, String>,
}

impl Signatures {
    pub fn record(&mut self, api: Api, request: &Request, stream: &[u8]) {
        match api {
            Api::Anthropic => self.record_thinking(request, &events(stream)),
            Api::Responses => self.record_reasoning(&events(stream)),
            Api::Google => self.record_thoughts(&events(stream)),
            Api::Completions | Api::Bedrock => {}
        }
    }

    fn record_thinking(&mut self, request: &Request, events: &[Value]) {
        let mut by_block: HashMap<Option<u64>, String> = HashMap::new();
        for event in events {
            let signature = by_block.entry(event["index"].as_u64()).or_default();
            signature.push_str(text(&event["content_block"]["signature"]));
            signature.push_str(text(&event["content_block"]["data"]));
            signature.push_str(text(&event["delta"]["signature"]));
        }
        by_block.retain(|_, signature| !signature.is_empty());
        if by_block.is_empty() {
            return;
        }
        let body = request.json();
        let mut prefix = Prefix::new(&body);
        for message in list(&body["messages"]) {
            prefix.add(message);
        }
        for signature in by_block.into_values() {
            self.thinking
                .entry(signature)
                .or_default()
                .insert(prefix.digest());
        }
    }

    fn record_reasoning(&mut self, events: &[Value]) {
        let mut reasoning = None;
        for event in events {
            if event["type"] != "response.output_item.done" {
                continue;
            }
            let id = text(&event["item"]["id"]).to_owned();
            if event["item"]["type"] == "reasoning" {
                reasoning = Some(id);
            } else if let Some(reasoning) = reasoning.take() {
                self.reasoning_of.insert(id, reasoning);
            } else {
                self.reasoning_of.remove(&id);
            }
        }
    }

    fn record_thoughts(&mut self, events: &[Value]) {
        for event in events {
            for part in list(&event["candidates"][0]["content"]["parts"]) {
                if let Some(signature) = part["thoughtSignature"].as_str() {
                    self.thoughts.insert(signature.into());
                }
            }
        }
    }
}

fn events(stream: &[u8]) -> Vec<Value> {
    let mut events = Vec::new();
    for line in String::from_utf8_lossy(stream).lines() {
        if let Some(data) = line.strip_prefix("data:")
            && let Ok(event) = serde_json::from_str(data)
        {
            events.push(event);
        }
    }
    events
}

/// A digest of an Anthropic request up to some message. Cache marks do not count.
pub struct Prefix(DefaultHasher);

impl Prefix {
    pub fn new(body: &Value) -> Self {
        let mut prefix = Self(DefaultHasher::new());
        prefix.add_content(&body["system"]);
        prefix.add_content(&body["tools"]);
        prefix
    }

    pub fn add(&mut self, message: &Value) {
        message["role"].hash(&mut self.0);
        self.add_content(&message["content"]);
    }

    pub fn digest(&self) -> u64 {
        self.0.finish()
    }

    fn add_content(&mut self, content: &Value) {
        if content.is_string() {
            self.add_content(&json!([{ "type": "text", "text": content }]));
        }
        for block in list(content).iter().filter_map(Value::as_object) {
            let mut fields: Vec<_> = block.iter().collect();
            fields.sort_by_key(|(name, _)| *name);
            for (name, value) in fields {
                match name.as_str() {
                    "cache_control" => {}
                    "content" => self.add_content(value),
                    _ => (name, value).hash(&mut self.0),
                }
            }
        }
    }
}
