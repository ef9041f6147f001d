//! The built-in providers, which work from their usual environment variables.
//!
//! `scripts/update-models.py` writes the lists of models in `data/`. Each is parsed only if its provider is used.

use pi::prelude::*;

pi::extension!("providers");

macro_rules! providers {
    ($(($id:literal, $name:literal, $api:literal, $url:literal, $key:literal),)*) => {
        vec![$(
            Provider::new($id).name($name).api($api).base_url($url).api_key($key).catalogue(|| {
                serde_json::from_str(include_str!(concat!("data/", $id, ".json"))).expect("a test parses each list")
            })
        ),*]
    };
}

#[pi::provider]
fn built_in() -> Vec<Provider> {
    providers![
        ("anthropic", "Anthropic", "anthropic-messages", "https://api.anthropic.com", "$ANTHROPIC_API_KEY"),
        ("openai", "OpenAI", "openai-responses", "https://api.openai.com/v1", "$OPENAI_API_KEY"),
    ]
}
