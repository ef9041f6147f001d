//! The model `router/auto` plans on one model, and moves to another once a file has been changed:
//!
//! ```json
//! { "router": { "plan": "opus:high", "build": "haiku" } }
//! ```

use pi::prelude::*;
use pi::provider::{Route, RouteReason, Routing};

pi::extension!("router");

#[pi::data]
struct Config {
    plan: String,
    build: String,
}

#[pi::provider]
fn router() -> Provider {
    let auto = Model::new("auto").reasoning().images();
    Provider::new("router")
        .virtual_model(auto, route)
        .by_name_only()
}

async fn route(routing: Routing) -> Result<Route> {
    let config = routing.context.extract::<Settings<Config>>().await?;
    if routing.reason == RouteReason::Aside {
        return routing.to(&config.build);
    }

    let newest_first = routing.messages.iter().rev();
    let since_prompt = newest_first.take_while(|message| !matches!(***message, Message::User(_)));
    let mut results = since_prompt.filter_map(|message| message.as_tool_result());
    let has_changed =
        results.any(|result| !result.is_error && ["edit", "write"].contains(&&*result.tool_name));
    routing.to(if has_changed {
        &config.build
    } else {
        &config.plan
    })
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, call, say};

    #[pi::test]
    async fn it_moves_after_the_first_change() -> Result<()> {
        let test = Test::setup(pi::extensions![super])
            .fake_base_tools()
            .settings(
                json!({ "router": { "plan": "scripted/scripted", "build": "scripted/small" } }),
            )
            .configure(|options| options.model = Some("router/auto".into()))
            .start()
            .await?;
        test.replies([
            call("read", json!({ "path": "a" })),
            call("write", json!({ "path": "a", "content": "" })),
            say("Done."),
        ]);
        test.prompt("Empty a").await?;

        let models: Vec<_> = test
            .requests()
            .into_iter()
            .map(|request| request.model)
            .collect();
        assert_eq!(models, ["scripted", "scripted", "small"]);
        Ok(())
    }
}
