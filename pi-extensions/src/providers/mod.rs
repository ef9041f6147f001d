//! The built-in providers, which work from their usual environment variables.
//!
//! `scripts/update-models.py` writes the lists of models in `data/`, and names their source.
//! Each is parsed only if its provider is used.

use pi::prelude::*;

pi::extension!("providers");

macro_rules! providers {
    ($(($id:literal, $name:literal, $api:literal, $url:literal, $key:literal),)*) => {
        vec![$(
            Provider::new($id).name($name).api($api).base_url($url).api_key($key).catalogue(|| {
                let json = include_str!(concat!("data/", $id, ".json"));
                serde_json::from_str(json).expect("a test parses each list")
            })
        ),*]
    };
}

#[pi::provider]
fn built_in() -> Vec<Provider> {
    providers![
        (
            "anthropic",
            "Anthropic",
            "anthropic-messages",
            "https://api.anthropic.com",
            "$ANTHROPIC_API_KEY"
        ),
        (
            "openai",
            "OpenAI",
            "openai-responses",
            "https://api.openai.com/v1",
            "$OPENAI_API_KEY"
        ),
        (
            "google",
            "Google",
            "google-generative-ai",
            "https://generativelanguage.googleapis.com/v1beta",
            "$GEMINI_API_KEY"
        ),
        (
            "openrouter",
            "OpenRouter",
            "openai-completions",
            "https://openrouter.ai/api/v1",
            "$OPENROUTER_API_KEY"
        ),
        (
            "deepseek",
            "DeepSeek",
            "openai-completions",
            "https://api.deepseek.com",
            "$DEEPSEEK_API_KEY"
        ),
        (
            "groq",
            "Groq",
            "openai-completions",
            "https://api.groq.com/openai/v1",
            "$GROQ_API_KEY"
        ),
        (
            "xai",
            "xAI",
            "openai-responses",
            "https://api.x.ai/v1",
            "$XAI_API_KEY"
        ),
        (
            "mistral",
            "Mistral",
            "openai-completions",
            "https://api.mistral.ai/v1",
            "$MISTRAL_API_KEY"
        ),
        (
            "together",
            "Together",
            "openai-completions",
            "https://api.together.ai/v1",
            "$TOGETHER_API_KEY"
        ),
        (
            "cerebras",
            "Cerebras",
            "openai-completions",
            "https://api.cerebras.ai/v1",
            "$CEREBRAS_API_KEY"
        ),
        (
            "moonshotai",
            "Moonshot",
            "openai-completions",
            "https://api.moonshot.ai/v1",
            "$MOONSHOT_API_KEY"
        ),
        (
            "zai",
            "Z.ai",
            "openai-completions",
            "https://api.z.ai/api/coding/paas/v4",
            "$ZAI_API_KEY"
        ),
    ]
}
