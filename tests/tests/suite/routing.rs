//! Requests that are passed on, and virtual models.

use pi::message::StopReason;
use pi::provider::{Reply, Request, Route, RouteReason, Routing};

use crate::prelude::*;

pi::extension!("routing");

#[pi::provider]
fn providers() -> Vec<Provider> {
    let tiny = Model::new("tiny").context_window(20_000);
    vec![
        Provider::new("router").virtual_model(Model::new("auto").reasoning(), route),
        Provider::new("proxy")
            .model(tiny)
            .model(Model::new("loop"))
            .model(Model::new("itself"))
            .stream(pass_on),
    ]
}

/// Goes to the model that the last prompt names.
async fn route(routing: Routing) -> Result<Route> {
    let previous = routing
        .previous
        .as_ref()
        .map(|route| route.model.id.as_str());
    routing
        .context
        .ui()
        .notify(format!("{:?} after {previous:?}", routing.reason));
    let is_nested = routing
        .messages
        .last()
        .is_some_and(|message| message.text() == "ask");
    if routing.reason == RouteReason::Aside && !is_nested {
        return routing.to("scripted/small");
    }
    if is_nested {
        routing.context.ask("ask").await?;
    }
    let prompt = routing
        .messages
        .iter()
        .rfind(|message| matches!(***message, Message::User(_)));
    routing.to(&prompt.context("no prompt")?.text())
}

async fn pass_on(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    if request.model.id == "itself" {
        return request.send(reply).await;
    }
    if request.model.id == "loop" {
        return request.forward(request.model.clone(), reply).await;
    }
    let model = request
        .context
        .models()
        .choose(None, "scripted/scripted")?
        .model;
    request.forward(model, reply).await
}

async fn start(model: &str) -> Result<Test> {
    let setup = Test::setup(pi::extensions![self, probe]);
    setup
        .configure(|options| options.model = Some(model.into()))
        .start()
        .await
}

#[pi::test]
async fn the_router_hears_why_and_the_selection_stays_virtual() -> Result<()> {
    let test = start("router/auto").await?;
    test.replies([
        call("echo", text("a")),
        fail(TRANSIENT, "busy"),
        say("Done."),
        say("Aside.").tokens(10, 0),
    ]);
    test.prompt("scripted/scripted:high").await?;
    assert_eq!(test.context().ask("Well?").await?.model, "small");
    assert_eq!(
        test.notices(),
        [
            "Prompt after None",
            "Continuation after Some(\"scripted\")",
            "Retry(\"busy\") after Some(\"scripted\")",
            "Aside after Some(\"scripted\")",
        ]
    );
    assert_eq!(test.requests()[0].thinking, ThinkingLevel::High);

    let file = test.context().session()?.file().unwrap();
    test.context().new_session(None).await?;
    test.context().switch_session(&file).await?;
    assert_eq!(test.context().model().unwrap().full_id(), "router/auto");
    test.chat("scripted/small", "Again.").await?;
    assert_eq!(
        test.notices().pop().unwrap(),
        "Prompt after Some(\"scripted\")"
    );
    Ok(())
}

#[pi::test]
async fn the_real_models_window_decides_on_compaction() -> Result<()> {
    let test = start("router/auto").await?;
    test.replies([say("x".repeat(100_000)).tokens(0, 25_000)]);
    test.prompt("scripted/scripted").await?;
    assert!(!test.has_seen("compaction_start"));

    test.replies([
        say("Summary."),
        say("Summary."),
        say("Summary."),
        say("Summary."),
    ]);
    test.prompt("proxy/tiny").await?;
    assert!(test.has_seen("compaction_end"));
    assert_eq!(
        test.context().context_usage().unwrap().context_window,
        20_000
    );
    Ok(())
}

#[pi::test]
async fn a_circle_ends_with_an_error() -> Result<()> {
    let test = start("router/auto").await?;
    assert_has!(
        error_of(test.prompt("router/auto").await),
        "is a virtual model too"
    );
    assert_has!(
        error_of(test.prompt("nowhere").await),
        "the router of router/auto failed"
    );
    assert_has!(
        error_of(test.prompt("proxy/loop").await),
        "has been passed on 8 times"
    );
    assert_has!(error_of(test.prompt("proxy/itself").await), "to itself");
    assert_has!(error_of(test.prompt("ask").await), "name a real one");
    Ok(())
}

#[pi::test]
async fn a_forwarded_reply_streams_and_its_reasoning_goes_back() -> Result<()> {
    let test = start("proxy/tiny").await?;
    test.replies([say("One.").thinking("Hm.").tokens(1000, 500), say("Two.")]);
    test.prompt("go").await?;
    assert!(
        test.events()
            .iter()
            .any(|event| event["assistantMessageEvent"]["delta"] == "One.")
    );
    assert_eq!(test.context().session()?.stats().usage.cost.total, 0.002);

    test.prompt("more").await?;
    let sent_back = json!(test.requests()[1].messages[1]);
    assert_eq!(sent_back["content"][0]["thinking"], "Hm.");
    Ok(())
}

async fn with_token(request: &Request, reply: &mut Reply) -> Result<StopReason> {
    let mut signed = request.for_model(request.model.clone()).await?;
    signed.api_key = Some("fresh-3f9a1c77e2b04d58".into());
    signed.send_over_wire(reply).await
}

#[pi::test]
async fn a_stream_function_can_leave_the_rest_to_a_wire_api() -> Result<()> {
    let server = Server::start();
    server.play([replies::say("Through.")]);
    let base_url = server.provider("openai-completions")["baseUrl"]
        .as_str()
        .unwrap()
        .to_owned();
    let gateway = Provider::new("gateway")
        .base_url(base_url)
        .api("openai-completions")
        .model(Model::new("m"))
        .stream(with_token);
    let test = Test::setup(pi::extensions![pi_extensions::openai_completions])
        .configure(|options| {
            options.providers.push(gateway);
            options.model = Some("gateway/m".into());
        })
        .start()
        .await?;
    assert_eq!(test.prompt("go").await?, "Through.");
    assert_eq!(
        server.last().headers["authorization"],
        "Bearer fresh-3f9a1c77e2b04d58"
    );
    Ok(())
}
