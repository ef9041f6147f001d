//! What the vendors' servers refuse.
//!
//! Each API has `types`, which follow its SDK, and rules for what types cannot say.

mod anthropic;
mod bedrock;
mod calls;
mod completions;
mod content;
mod google;
mod responses;
mod rule;
mod shape;
mod signatures;
mod tools;

use serde_json::{Value, json};

pub use self::rule::{Refusal, Rule};
use self::signatures::Signatures;
use crate::server::{Request, Response};

/// A wire API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// Anthropic's messages.
    Anthropic,
    /// OpenAI's chat completions.
    Completions,
    /// OpenAI's responses.
    Responses,
    /// Gemini's content generation.
    Google,
    /// Bedrock's `ConverseStream`.
    Bedrock,
}

impl Api {
    /// The API that is served at this path, if any.
    pub fn at(path: &str) -> Option<Self> {
        let path = path.split('?').next()?;
        if path.ends_with("/messages") {
            Some(Self::Anthropic)
        } else if path.ends_with("/chat/completions") {
            Some(Self::Completions)
        } else if path.ends_with("/responses") {
            Some(Self::Responses)
        } else if path.ends_with(":streamGenerateContent") || path.ends_with(":generateContent") {
            Some(Self::Google)
        } else if path.ends_with("/converse-stream") {
            Some(Self::Bedrock)
        } else {
            None
        }
    }

    /// A refusal in the vendor's form.
    pub fn refuse(self, refusal: &Refusal) -> Response {
        let message = refusal.to_string();
        let kind = "invalid_request_error";
        let body = match self {
            Self::Anthropic => {
                json!({ "type": "error", "error": { "type": kind, "message": message } })
            }
            Self::Completions | Self::Responses => {
                let error =
                    json!({ "message": message, "type": kind, "param": null, "code": null });
                json!({ "error": error })
            }
            Self::Bedrock => json!({ "message": message }),
            Self::Google => {
                let status = "INVALID_ARGUMENT";
                json!({ "error": { "code": 400, "message": message, "status": status } })
            }
        };
        Response::json(400, body)
    }
}

/// The vendors' side of a server. It knows the signatures that it has sent.
#[derive(Default)]
pub struct Vendor {
    signatures: Signatures,
}

impl Vendor {
    /// Every rule that the request breaks.
    pub fn check(&self, api: Api, request: &Request) -> Vec<Refusal> {
        let mut report = rule::Report::default();
        let body: Value = match serde_json::from_str(&request.text) {
            Ok(body) => body,
            Err(error) => {
                report.refuse(Rule::Types, error);
                return report.refusals;
            }
        };
        match api {
            Api::Anthropic => anthropic::check(request, &body, &self.signatures, &mut report),
            Api::Bedrock => bedrock::check(&body, &mut report),
            Api::Completions => completions::check(&body, &mut report),
            Api::Responses => responses::check(&body, &self.signatures, &mut report),
            Api::Google => google::check(request, &body, &self.signatures, &mut report),
        }
        report.refusals
    }

    /// Binds the signatures in a stream of events to the request that it answers.
    pub fn sign(&mut self, api: Api, request: &Request, stream: &[u8]) {
        self.signatures.record(api, request, stream);
    }
}
