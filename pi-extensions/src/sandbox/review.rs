//! Tells the user of the changes that an audit has set aside, and lets them keep those.

use pi::prelude::*;
use pi::ui::{Grant, Permission};

use super::audit::SetAside;
use super::session::Sandbox;

/// Returns whether the user has put the changes back.
pub async fn ask(sandbox: &Sandbox, ctx: &Context) -> Result<bool> {
    if !ctx.has_ui() || sandbox.config.is_locked {
        report(sandbox, ctx);
        return Ok(false);
    }
    let changes = std::mem::take(&mut *sandbox.set_aside.lock());
    if changes.is_empty() {
        return Ok(false);
    }
    let list: Vec<_> = changes.iter().map(SetAside::to_string).collect();
    let question = format!(
        "Keep these changes?\nA command has changed what runs outside the sandbox. That is undone for now.\n\n{}",
        list.join("\n")
    );
    let permission = Permission::new(question, "No").choice("Yes, keep them", Grant::Once);
    if ctx.ui().permission(permission).await == 0 {
        return Ok(false);
    }
    sandbox.change_with_consent(|| changes.iter().try_for_each(SetAside::put_back))?;
    Ok(true)
}

pub fn report(sandbox: &Sandbox, ctx: &Context) {
    let changes = std::mem::take(&mut *sandbox.set_aside.lock());
    for change in changes {
        ctx.ui().warn(format!(
            "the sandbox has undone a command's change to {change}"
        ));
    }
}
