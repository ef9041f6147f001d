//! A provider for a local server that speaks OpenAI's chat completions. Use it with
//! `--model my-local-llm/my-model`.

#![forbid(unsafe_code)]

use pi::prelude::*;

pi::extension!("local-provider");

#[pi::provider]
fn local() -> Provider {
    let url = std::env::var("LOCAL_LLM_URL").unwrap_or_else(|_| "http://localhost:11434/v1".into());
    Provider::new("my-local-llm")
        .name("My local LLM")
        .base_url(url)
        .api("openai-completions")
        .model(
            Model::new("my-model")
                .context_window(32_768)
                .max_tokens(4096),
        )
        // It needs no key, so it would otherwise be chosen whenever the user has none for another
        // provider.
        .by_name_only()
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn the_model_needs_no_key() -> Result<()> {
        let test = Test::start(pi::extensions![crate]).await?;
        let ctx = test.context();
        let choice = ctx.models().choose(None, "my-model")?;
        ctx.set_model(choice.model).await?;
        let model = ctx.model().context("no model is selected")?;
        assert_eq!(model.full_id(), "my-local-llm/my-model");
        assert_eq!(model.context_window, 32_768);
        Ok(())
    }
}
