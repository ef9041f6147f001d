//! The model `fallback/any` passes each request on to the first of some models that takes it:
//!
//! ```json
//! { "fallback": { "models": ["anthropic/sonnet", "openai/gpt"] } }
//! ```

use pi::message::StopReason;
use pi::prelude::*;
use pi::provider::{Reply, Request};

pi::extension!("fallback");

#[pi::data]
struct Config {
    #[serde(default)]
    models: Vec<String>,
}

#[pi::provider]
fn fallback() -> Provider {
    let any = Model::new("any").reasoning().images();
    Provider::new("fallback")
        .model(any)
        .stream(pass_on)
        .by_name_only()
}

async fn pass_on(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let config = request.context.extract::<Settings<Config>>().await?;
    let mut result = Err(anyhow!("`fallback.models` in the settings is empty"));
    for pattern in &config.models {
        let model = request.context.models().choose(None, pattern)?.model;
        result = request.forward(model, reply).await;
        // One model cannot go on with what another has begun.
        if result.is_ok() || reply.has_begun() {
            break;
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::provider::ErrorKind;
    use pi::testing::{Test, fail, say};

    #[pi::test]
    async fn the_second_model_answers_at_its_own_price() -> Result<()> {
        let test = Test::setup(pi::extensions![super])
            .settings(json!({ "fallback": { "models": ["scripted/scripted", "scripted/small"] } }))
            .configure(|options| options.model = Some("fallback/any".into()))
            .start()
            .await?;
        test.replies([
            fail(ErrorKind::Refused, "no credit"),
            say("Here.").tokens(1_000_000, 0),
        ]);
        assert_eq!(test.prompt("Hello").await?, "Here.");

        let messages = test.context().session()?.messages();
        let reply = messages[1].as_assistant().context("no reply")?;
        assert_eq!(reply.model, "small");
        assert_eq!(reply.usage.cost.total, 0.1);
        Ok(())
    }
}
