//! Saving and removing providers' credentials.

use pi::model::Credential;
use pi::prelude::*;

/// Save a provider's API key, or log in to it
#[pi::command(complete = complete)]
async fn login(provider: String, ctx: CommandContext) -> Result<()> {
    let models = ctx.models();
    let id = if provider.is_empty() {
        let mut all = providers(&ctx);
        let Some(index) = ctx
            .ui()
            .choose(
                "Log in to",
                all.iter()
                    .map(|one| format!("{}\t{}", one.value, one.description)),
            )
            .await
        else {
            return Ok(());
        };
        all.swap_remove(index).value
    } else {
        provider
    };
    if log_in(&id, false, &ctx).await?
        && ctx.model().is_none_or(|model| model.provider == "offline")
    {
        models.discover(&id, &ctx).await?;
        ctx.set_model(models.choose(Some(&id), "")?.model).await?;
    }
    Ok(())
}

/// Says whether the user went through with it.
pub(crate) async fn log_in(id: &str, by_key: bool, ctx: &Context) -> Result<bool> {
    let models = ctx.models();
    let provider = models.provider(id).with_context(|| {
        format!(
            "there is no provider `{id}`: the providers are {}",
            models.providers().join(", ")
        )
    })?;
    if provider.has_login() && !by_key {
        models.log_in(id, ctx.clone()).await?;
    } else {
        ensure!(
            ctx.has_ui(),
            "nobody is there to give a key: use `auth login {id}`"
        );
        let advice = "log out of it first, or set the key in the environment";
        ensure!(
            provider.has_login() || !models.has_saved_login(id),
            "a key would replace upstream Pi's login to `{id}`: {advice}"
        );
        let typed = ctx
            .ui()
            .secret(format!("API key for {}", provider.display_name()))
            .await;
        let Some(key) = typed
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty())
        else {
            return Ok(false);
        };
        models
            .store_credential(id, Some(Credential::literal_key(&key)))
            .await?;
    }
    ctx.ui().notify(format!(
        "Saved the credentials for {}.",
        provider.display_name()
    ));
    Ok(true)
}

/// Remove a provider's saved credentials
#[pi::command]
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

fn providers(ctx: &Context) -> Vec<Completion> {
    let (models, ids) = (ctx.models(), ctx.models().providers());
    let all = ids
        .iter()
        .filter_map(|id| models.provider(id))
        .filter(|provider| provider.id() != "offline" && !provider.discovers());
    let state = |id: &str| {
        if models.has_credentials(id) {
            " · ready"
        } else {
            ""
        }
    };
    all.map(|provider| {
        Completion::new(
            provider.id(),
            format!("{}{}", provider.display_name(), state(provider.id())),
        )
    })
    .collect()
}

fn complete(typed: &str, ctx: &Context) -> Vec<Completion> {
    crate::fuzzy::best(typed, providers(ctx), |completion| &completion.value)
}
