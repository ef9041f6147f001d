//! Binds keys from the settings to prompts: `{ "quick-prompts": { "alt+t": "Run the tests." } }`.

use std::collections::BTreeMap;

use pi::Command;
use pi::prelude::*;

pi::extension!("quick-prompts");

#[pi::on("session_start")]
fn bind(_: &SessionStart, prompts: Settings<BTreeMap<String, String>>, ctx: Context) -> Result<()> {
    for (key, prompt) in prompts.iter() {
        let text = prompt.clone();
        let send = move |_, ctx: CommandContext| {
            let text = text.clone();
            async move { ctx.send_user_message(text, Delivery::FollowUp).await }
        };
        ctx.add_shortcut(key.parse()?, Command::new("prompt", prompt, send))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, say};

    #[pi::test]
    async fn a_key_sends_its_prompt() -> Result<()> {
        let settings = json!({ "quick-prompts": { "alt+t": "Run the tests." } });
        let test = Test::setup(pi::extensions![super])
            .settings(settings)
            .start()
            .await?;
        test.replies([say("They pass.")]);
        test.screen()
            .press("alt+t")
            .await
            .expect("Run the tests.\nThey pass.")
            .await;
        Ok(())
    }
}
