//! The addresses on the clouds' own domains. A proxy on loopback answers for those hosts.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Sender, channel};

use oauth2::url::Url;

use super::{BEARER, CLAUDE, GEMINI, ask, stand_in};
use crate::https::{Head, Identity, Received};
use crate::prelude::*;

const GEMINI_METHOD: &str = "publishers/google/models/gemini-4-argon:streamGenerateContent?alt=sse";

/// Accepts one tunnel, reads the request inside it, and refuses that. Nothing is passed on.
fn serve(listener: &TcpListener, identity: &Identity, heads: &Sender<Head>) -> Result<()> {
    let (mut tunnel, _) = listener.accept()?;
    Head::read(&mut BufReader::new(&tunnel))?;
    tunnel.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;

    let Received { head, mut stream } = identity.receive(tunnel)?;
    heads.send(head)?;
    stream.write_all(b"HTTP/1.1 410 Gone\r\ncontent-length: 0\r\n\r\n")?;
    Ok(stream.flush()?)
}

/// Sends one prompt, and checks that its request goes to `expected`.
fn expect_url(
    world: &World,
    model: &str,
    variables: &[(&str, &str)],
    expected: &str,
) -> Result<Head> {
    let url = Url::parse(expected)?;
    let host = url.host_str().context("no host")?;
    let identity = Identity::new(host)?;
    world.file("roots.pem", &identity.certificate);
    world.settings(json!({ "retry": { "enabled": false } }));

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let proxy = format!("http://{}", listener.local_addr()?);
    let (sender, heads) = channel();
    std::thread::spawn(move || serve(&listener, &identity, &sender));

    let mut variables = variables.to_vec();
    variables.push(("HTTPS_PROXY", &proxy));
    variables.push(("SSL_CERT_FILE", "roots.pem"));
    let error = ask(world, model, &variables).failed();
    let Ok(head) = heads.try_recv() else {
        bail!("no request came for {expected}: {error}");
    };
    assert_eq!(head.url(), expected);
    Ok(head)
}

fn configure(world: &World, provider: &str, entry: Value) {
    let models = json!({ "providers": { provider: entry } });
    world.file("../agent/models.json", models.to_string());
}

#[test]
fn each_form_of_an_azure_address_leads_to_the_api() -> Result<()> {
    let world = world();
    let key = ("AZURE_OPENAI_API_KEY", "azure-key-77");
    let usual = "/openai/v1/responses?api-version=v1";
    for (host, given, expected) in [
        ("ours.openai.azure.com", "", usual),
        ("ours.cognitiveservices.azure.com", "/openai/", usual),
        ("ours.services.ai.azure.com", "/openai/v1", usual),
        (
            "ours.openai.azure.com",
            "/openai/v1/responses?api-version=preview",
            usual,
        ),
        (
            "ours.openai.azure.com",
            "/own",
            "/own/responses?api-version=v1",
        ),
        (
            "gateway.invalid",
            "/openai",
            "/openai/responses?api-version=v1",
        ),
        (
            "gateway.invalid",
            "/v1?api-version=preview",
            "/v1/responses?api-version=preview",
        ),
    ] {
        let base_url = format!("https://{host}{given}");
        let variables = [key, ("AZURE_OPENAI_BASE_URL", &base_url)];
        let expected = format!("https://{host}{expected}");
        expect_url(&world, "azure/gpt-6.2-sol", &variables, &expected)?;
    }

    let variables = [key, ("AZURE_OPENAI_RESOURCE_NAME", "ours")];
    let expected = "https://ours.openai.azure.com/openai/v1/chat/completions";
    expect_url(&world, "azure/deepseek-v4-pro", &variables, expected)?;
    Ok(())
}

#[test]
fn a_vertex_token_goes_to_the_project_in_its_location() -> Result<()> {
    let world = world();
    stand_in(&world, "gcloud", "echo made-up-5d1e90c7ab");
    for (location, host) in [
        ("global", "aiplatform.googleapis.com"),
        ("us", "aiplatform.us.rep.googleapis.com"),
        ("eu", "aiplatform.eu.rep.googleapis.com"),
        ("us-east5", "us-east5-aiplatform.googleapis.com"),
    ] {
        let variables = [
            ("GOOGLE_CLOUD_PROJECT", "work"),
            ("GOOGLE_CLOUD_LOCATION", location),
            ("GOOGLE_CLOUD_QUOTA_PROJECT", "payer"),
        ];
        let expected =
            format!("https://{host}/v1/projects/work/locations/{location}/{GEMINI_METHOD}");
        let head = expect_url(&world, GEMINI, &variables, &expected)?;
        assert_eq!(head.header("authorization"), "Bearer made-up-5d1e90c7ab");
        assert_eq!(head.header("x-goog-user-project"), "payer");
    }
    Ok(())
}

#[test]
fn a_vertex_key_goes_to_no_project() -> Result<()> {
    let variables = [
        ("GOOGLE_CLOUD_API_KEY", "vertex-key-3"),
        ("GOOGLE_CLOUD_PROJECT", "work"),
        ("GOOGLE_CLOUD_LOCATION", "eu"),
    ];
    let expected = format!("https://aiplatform.googleapis.com/v1/{GEMINI_METHOD}");
    expect_url(&world(), GEMINI, &variables, &expected)?;
    Ok(())
}

#[test]
fn bedrock_takes_its_region_from_the_model_a_variable_or_the_profile() -> Result<()> {
    let world = world();
    stand_in(&world, "aws", "echo ap-south-1");
    let path = "model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse-stream";
    for (variable, domain) in [
        (("UNRELATED", "1"), "us-east-1.amazonaws.com"),
        (
            ("AWS_DEFAULT_REGION", "eu-west-1"),
            "eu-west-1.amazonaws.com",
        ),
        (("AWS_REGION", "cn-north-1"), "cn-north-1.amazonaws.com.cn"),
        (("AWS_PROFILE", "work"), "ap-south-1.amazonaws.com"),
    ] {
        let expected = format!("https://bedrock-runtime.{domain}/{path}");
        expect_url(&world, CLAUDE, &[BEARER, variable], &expected)?;
    }
    Ok(())
}

#[test]
fn the_region_in_an_arn_decides_the_host_and_the_signature() -> Result<()> {
    let world = world();
    let arn = "arn:aws:bedrock:ap-south-1:123456789012:application-inference-profile/a1";
    configure(
        &world,
        "amazon-bedrock",
        json!({ "models": [{ "id": arn }] }),
    );
    let variables = [
        ("AWS_ACCESS_KEY_ID", "AKIAMADEUP"),
        ("AWS_SECRET_ACCESS_KEY", "made-up-9f31c07be2d8"),
        ("AWS_REGION", "eu-west-1"),
    ];
    let id = arn.replace(':', "%3A").replace('/', "%2F");
    let expected =
        format!("https://bedrock-runtime.ap-south-1.amazonaws.com/model/{id}/converse-stream");
    let model = format!("amazon-bedrock/{arn}");
    let head = expect_url(&world, &model, &variables, &expected)?;
    assert_has!(
        head.header("authorization"),
        "/ap-south-1/bedrock/aws4_request"
    );
    Ok(())
}

#[test]
fn the_region_in_an_arn_cannot_change_the_domain() {
    let world = world();
    let arn = "arn:aws:bedrock:other.invalid/:123456789012:inference-profile/a1";
    configure(
        &world,
        "amazon-bedrock",
        json!({ "models": [{ "id": arn }] }),
    );
    let error = ask(&world, &format!("amazon-bedrock/{arn}"), &[BEARER]).failed();
    assert_has!(error, "the region in the model's ARN may have only");
    assert_eq!(world.server.connection_count(), 0);
}
