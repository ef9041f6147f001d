//! The rules, each with its source.

use std::fmt::{self, Display};

/// A reason to refuse a request.
///
/// "Upstream" is the changelog of Pi and the package `pi-ai`. `owner/name#1` is an issue or a pull
/// request on GitHub that reports the vendor's refusal. "Unconfirmed" marks what has no source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// The body fits the types of `openai`, `@anthropic-ai/sdk`, `@google/genai` or
    /// `@aws-sdk/client-bedrock-runtime`.
    Types,
    /// Each call is followed by exactly one result. Upstream: `transform-messages.js`, and
    /// `anthropic-messages.js` for results that come first in their message.
    CallResult,
    /// A call's id is unique and legal. Upstream: each API's `normalizeToolCallId`.
    CallId,
    /// A tool's name is unique and legal. `FunctionDefinition` in `openai`, and
    /// `FunctionDeclaration` in `@google/genai`.
    ToolName,
    /// Chat completions take 1 to 128 tools. Upstream's changelog has vLLM's refusal of an empty
    /// list, which only proxies of Anthropic want, with earlier calls. More than 128 are refused
    /// by OpenAI (`zed-industries/zed#32946`) and Groq (`gsd-build/gsd-2#4376`). Bedrock needs a
    /// tool with earlier calls: `vxcontrol/pentagi#196`.
    ToolCount,
    /// A schema's root is an object, for Anthropic without a union. Upstream:
    /// `anthropic-messages.js`. For Bedrock, and Claude on it: `code-yeongyu/senpi#1947`.
    SchemaRoot,
    /// Anthropic refuses a property such as `$filter`. Upstream: `isMcpInputSchemaDeclarable`.
    PropertyName,
    /// Anthropic refuses a tuple of draft 7, by upstream's changelog. So do OpenAI's models
    /// (`advanced-security/codeql-development-mcp-server#262`, through Copilot), and OpenAI refuses
    /// an array without `items` (`sigoden/aichat#1049`).
    SchemaArray,
    /// A local `$ref` points at something. Upstream's changelog, on dropped `$defs`, records wrong
    /// arguments. Gemini refuses it (`google-gemini/gemini-cli#13326`), and so does Moonshot
    /// (`CommandCodeAI/command-code#566`). A refusal by the others is unconfirmed.
    SchemaReference,
    /// No message, text or result is blank. Upstream's changelog, on whitespace-only tool output
    /// and on empty text parts.
    Blank,
    /// An error result of Anthropic has only text. Upstream: `anthropic-messages.js`.
    ErrorImage,
    /// An image is base64 of its stated type: `Base64ImageSource` in `@anthropic-ai/sdk`. Anthropic
    /// takes 8,000 pixels a side (`anthropics/claude-code#4778`) and 5 MB (measured in
    /// `earendil-works/pi#120`, though `can1357/oh-my-pi#10633` later found 10 MB). The 20 MB of
    /// the others is unconfirmed.
    Image,
    /// Anthropic takes at most four cache marks: `tghamm/Anthropic.SDK#50`.
    CacheMarks,
    /// OpenAI's cache key has at most 64 characters. Upstream clamps it to that.
    CacheKey,
    /// The output limit is positive, and 16 or more for responses. Upstream:
    /// `openai-responses.js`.
    OutputLimit,
    /// A budget is at least 1,024 and below `max_tokens`: `ThinkingConfigEnabled` in
    /// `@anthropic-ai/sdk`. Gemini refuses a budget beside a level: copies of Google's guide
    /// to Gemini 3 (`ai.google.dev/gemini-api/docs/gemini-3`).
    ThinkingBudget,
    /// Signed thinking follows the prefix that it was signed for, unless the request allows
    /// dropping it. `BetaThinkingBlockBinding` in `@anthropic-ai/sdk`.
    ThinkingBinding,
    /// `block_binding` comes with its beta header. Upstream: `anthropic-messages.js`.
    BetaHeader,
    /// A signature is one that this API sent. `BetaThinkingBlockParam` in `@anthropic-ai/sdk`,
    /// and upstream's `google-shared.js`.
    Signature,
    /// A reasoning item precedes the item that it came with, and neither goes alone. Upstream's
    /// changelog, on "reasoning without following item", and `openai-responses-shared.js`.
    ReasoningItem,
    /// An item's id is unique, short and has its type's prefix. Upstream:
    /// `openai-responses-shared.js`.
    ItemId,
    /// From Gemini 3 on, each step of the current turn has a signature on its first call.
    /// Upstream: `google-shared.js`.
    ThoughtSignature,
}

/// A broken rule, and what broke it.
#[derive(Debug, Clone)]
pub struct Refusal {
    /// The rule.
    pub rule: Rule,
    /// The part of the request.
    pub detail: String,
}

impl Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "rule {:?}: {}", self.rule, self.detail)
    }
}

/// The refusals of one request.
#[derive(Default)]
pub(super) struct Report {
    pub refusals: Vec<Refusal>,
}

impl Report {
    pub fn refuse(&mut self, rule: Rule, detail: impl Display) {
        let detail = detail.to_string();
        self.refusals.push(Refusal { rule, detail });
    }
}
