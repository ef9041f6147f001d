//! The tool with which the agent writes extensions for itself.

use pi::prelude::*;

pi::extension!("extend");

#[pi::params]
#[serde(rename_all = "lowercase")]
enum Action {
    Guide,
    Doc,
    Check,
    Reload,
}

#[pi::params]
struct Extend {
    action: Action,
    /// For doc, such as ctx.ask
    item: Option<String>,
}

/// For your own extensions, which are .rs files in .pi/extensions/: read the guide or an API item's
/// doc, check that they compile, or ask the user to reload.
#[pi::tool(
    builtin,
    sequential,
    parent_only,
    guideline = "To give yourself a tool, command or hook, first call extend with the action guide."
)]
async fn extend(params: Extend, ctx: ToolContext) -> Result<ToolOutput> {
    if let Action::Guide = params.action {
        return Ok(ToolOutput::text(super::guide::look_up(
            params.item.as_deref(),
        )?));
    }
    if let Action::Doc = params.action {
        let text = super::doc::look_up(params.item.as_deref())?;
        return Ok(ToolOutput::text(text));
    }
    // The user is asked, because building runs code that the model has written, and no gate sees
    // it.
    let question = match params.action {
        Action::Reload => "Build the extensions and reload them?",
        _ => "Build the extensions, to check them?",
    };
    let warning = "Their code runs with all of your rights.";
    let is_allowed = ctx.ui().confirm(question, warning).await;
    ensure!(is_allowed, "the user has not allowed it");
    let config = ctx.read_config().await?;
    let project_extensions = config
        .cwd()
        .join(pi::config::PROJECT_DIR)
        .join("extensions");
    let is_trusted = config.project_dir().is_some();
    ensure!(
        is_trusted || !project_extensions.exists(),
        "the user does not trust this project, so its extensions are not built"
    );
    if let Action::Check = params.action {
        super::reload::check(&config, &ctx).await?;
        return Ok(ToolOutput::text("They compile."));
    }
    ctx.request_reload().await?;
    let output = ToolOutput::text("They compile, and are in force from the user's next message.");
    Ok(output.terminate())
}
