//! Saving and removing providers' credentials.

use pi::model::Credential;
use pi::prelude::*;
use pi::ui::Mode;

/// How the user gives their credentials.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoginMethod {
    /// The provider's usual way.
    Usual,
    Key,
    Browser,
}

/// Save a provider's API key, or log in to it
#[pi::command(builtin, complete = complete)]
async fn login(provider: String, ctx: CommandContext) -> Result<()> {
    let chosen = if provider.is_empty() {
        pick_provider(&ctx).await
    } else {
        Some(provider)
    };
    let Some(id) = chosen else { return Ok(()) };
    let Some(method) = pick_method(&id, &ctx).await else {
        return Ok(());
    };
    let is_saved = log_in(&id, method, &ctx).await?;

    let lacks_real_model = ctx.model().is_none_or(|model| model.provider == "offline");
    if is_saved && lacks_real_model {
        let models = ctx.models();
        models.discover(&id, &ctx).await?;
        let choice = models.choose(Some(&id), "")?;
        ctx.set_model(choice.model).await?;
    }
    Ok(())
}

async fn pick_provider(ctx: &Context) -> Option<String> {
    let providers = providers(ctx);
    let rows = providers
        .iter()
        .map(|provider| format!("{}\t{}", provider.value, provider.description));
    let index = ctx.ui().choose("Log in to", rows).await?;
    Some(providers[index].value.clone())
}

/// On the screen, the user chooses where a provider takes both a key and a login.
async fn pick_method(id: &str, ctx: &Context) -> Option<LoginMethod> {
    let provider = ctx.models().provider(id);
    let takes_both =
        provider.is_some_and(|provider| provider.has_login() && provider.prefers_key());
    if !takes_both || ctx.mode() != Mode::Tui {
        return Some(LoginMethod::Usual);
    }
    let options = ["With an API key", "In the browser"];
    let methods = [LoginMethod::Key, LoginMethod::Browser];
    let index = ctx.ui().choose("Log in", options).await?;
    Some(methods[index])
}

/// Runs the provider's login, or asks for a key. Returns `false` if the user gave no key.
pub(crate) async fn log_in(id: &str, method: LoginMethod, ctx: &Context) -> Result<bool> {
    let models = ctx.models();
    let provider = models.provider(id).with_context(|| {
        let known = models.providers().join(", ");
        format!("there is no provider `{id}`: the providers are {known}")
    })?;
    let name = provider.display_name();
    let uses_browser = match method {
        LoginMethod::Usual => !provider.prefers_key(),
        LoginMethod::Key => false,
        LoginMethod::Browser => true,
    };
    if uses_browser {
        models.log_in(id, ctx.clone()).await?;
    } else {
        ensure!(
            ctx.has_ui(),
            "nobody is there to give a key: use `auth login {id}`"
        );
        ensure!(
            provider.has_login() || !models.has_saved_login(id),
            "a key would replace upstream Pi's login to `{id}`: \
             log out of it first, or set the key in the environment"
        );
        let answer = ctx.ui().secret(format!("API key for {name}")).await;
        let key = answer.as_deref().unwrap_or_default().trim();
        if key.is_empty() {
            return Ok(false);
        }
        let credential = Credential::literal_key(key);
        models.store_credential(id, Some(credential)).await?;
    }
    ctx.ui()
        .notify(format!("Saved the credentials for {name}."));
    Ok(true)
}

/// Remove a provider's saved credentials
#[pi::command(builtin)]
pub(crate) async fn logout(provider: String, ctx: CommandContext) -> Result<()> {
    let saved = ctx.models().with_saved_credentials();
    ensure!(
        !saved.is_empty() || !provider.is_empty(),
        "no credentials are saved"
    );
    let chosen = if provider.is_empty() {
        ctx.ui().select("Log out of", &saved).await
    } else {
        Some(provider)
    };
    let Some(id) = chosen else { return Ok(()) };
    if !saved.contains(&id) {
        ctx.ui()
            .notify(format!("No credentials are saved for {id}."));
        return Ok(());
    }
    ctx.models().store_credential(&id, None).await?;
    ctx.ui().notify(format!(
        "Removed the saved credentials for {id}. Keys in the environment and in models.json stay."
    ));
    Ok(())
}

/// Lists the providers that take credentials, which local servers and `offline` do not.
fn providers(ctx: &Context) -> Vec<Completion> {
    let models = ctx.models();
    let mut completions = Vec::new();
    for id in models.providers() {
        let Some(provider) = models.provider(&id) else {
            continue;
        };
        if provider.id() == "offline" || provider.discovers() {
            continue;
        }
        let mut description = provider.display_name().to_string();
        if models.has_credentials(provider.id()) {
            description += " · ready";
        }
        completions.push(Completion::new(provider.id(), description));
    }
    completions
}

fn complete(typed: &str, ctx: &Context) -> Vec<Completion> {
    pi::text::rank(typed, providers(ctx), |completion| &completion.value)
}
