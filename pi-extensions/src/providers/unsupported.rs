//! Tells a user who comes from upstream Pi that a provider or a login of theirs cannot be used.

use pi::prelude::*;

/// Upstream's providers that we lack, each with the nearest way in.
const MISSING: [(&str, &str); 5] = [
    (
        "github-copilot",
        "the same models are sold by their makers, and through `openrouter`",
    ),
    (
        "google-ai-ultra",
        "use `google`, with a key in GEMINI_API_KEY",
    ),
    (
        "openai-codex",
        "sign in with ChatGPT: `/login openai`, or `auth login openai --browser`",
    ),
    (
        "radius",
        "use another gateway, such as `openrouter` or `vercel-ai-gateway`",
    ),
    ("typesafe", "it has no models for a conversation"),
];

#[pi::on("session_start")]
fn explain(start: &SessionStart, ctx: Context) {
    if start.reason != SessionReason::Startup {
        return;
    }
    // Upstream shares these files, so they are no fault while another model is in use.
    let models = ctx.models();
    let has_usable_model = ctx.model().is_some_and(|model| {
        model.provider != "offline" && models.has_credentials(&model.provider)
    });

    let mut providers = models.with_saved_credentials();
    if let Some(default) = ctx.config().settings()["defaultProvider"].as_str()
        && !providers.iter().any(|id| id == default)
    {
        providers.push(default.into());
    }
    for id in providers {
        if let Some(advice) = advice_for(&id, &ctx) {
            if has_usable_model {
                ctx.ui().warn_once(advice);
            } else {
                ctx.ui().warn(advice);
            }
        }
    }
}

fn advice_for(id: &str, ctx: &Context) -> Option<String> {
    let models = ctx.models();
    let Some(provider) = models.provider(id) else {
        let (_, way_in) = MISSING.iter().find(|(missing, _)| *missing == id)?;
        return Some(format!(
            "upstream Pi's provider `{id}` cannot be used here: {way_in}"
        ));
    };
    if !models.has_saved_login(id) || models.has_credentials(id) {
        return None;
    }
    let name = provider.display_name();
    Some(format!(
        "your login to {name} works only in upstream Pi: set an API key in the environment, or \
         save one with `/logout {id}` and `/login {id}`"
    ))
}
