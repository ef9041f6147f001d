//! The built-in logins, against a local authorisation server.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use oauth2::url::{Url, form_urlencoded};
use oauth2::{PkceCodeChallenge, PkceCodeVerifier};
use pi_extensions::logins::{ChatGpt, OpenRouter};
use pi_tests::screen::Terminal;
use pi_tests::world::{Running, finish};

use crate::prelude::*;

type Query = HashMap<String, String>;

async fn start(provider: Provider) -> Result<Test> {
    let provider = provider.api("openai-responses").model(Model::new("m"));
    // With a user, the login would open a real browser.
    let setup = Test::setup(pi::extensions![]).without_ui();
    setup
        .configure(|options| options.providers.push(provider))
        .start()
        .await
}

/// The parameters of the page that the user is sent to.
async fn login_page(test: &Test) -> Query {
    test.until(|test| !test.notices().is_empty()).await;
    let url = Url::parse(test.notices()[0].trim_start_matches("Log in at ")).unwrap();
    url.query_pairs().into_owned().collect()
}

/// Gets `address` as a browser would, and returns the status.
async fn visit(address: String) -> String {
    let visiting = pi::tokio::task::spawn_blocking(move || {
        let url = Url::parse(&address).unwrap();
        let mut stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
        let target = format!("{}?{}", url.path(), url.query().unwrap());
        write!(stream, "GET {target} HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response.split(' ').nth(1).unwrap().to_owned()
    });
    visiting.await.unwrap()
}

fn challenge_of(verifier: &str) -> String {
    let verifier = PkceCodeVerifier::new(verifier.into());
    PkceCodeChallenge::from_code_verifier_sha256(&verifier)
        .as_str()
        .into()
}

#[pi::test]
async fn openrouter_gives_a_key_for_the_code_and_the_verifier() -> Result<()> {
    let server = Server::start();
    server.play([Response::json(200, json!({ "key": "sk-or-issued" }))]);
    let test = start(Provider::new("router").oauth(OpenRouter::at(&server.url))).await?;
    let ctx = test.context();

    let browser = async {
        let page = login_page(&test).await;
        let callback = &page["callback_url"];
        assert_eq!(visit(format!("{callback}x?code=stray")).await, "404");
        assert_eq!(visit(format!("{callback}?code=granted")).await, "200");
        page
    };
    let (login, page) =
        pi::tokio::join!(ctx.models().log_in("router", Context::clone(&ctx)), browser);
    login?;

    let sent = server.last().json();
    assert_eq!(sent["code"], "granted");
    assert_eq!(
        challenge_of(sent["code_verifier"].as_str().unwrap()),
        page["code_challenge"]
    );
    assert_eq!(
        ctx.models().api_key("router").await?.unwrap(),
        "sk-or-issued"
    );
    Ok(())
}

fn tokens(access: &str, lifetime: u64) -> Response {
    let scope = "openid chatgpt.tokens.use.direct";
    let issued = json!({ "access_token": access, "refresh_token": "next", "expires_in": lifetime, "scope": scope });
    Response::json(200, issued)
}

#[pi::test]
async fn chatgpt_registers_a_client_and_renews_with_it() -> Result<()> {
    let server = Server::start();
    server.play([tokens("first", 1), tokens("second", 3600)]);
    let test = start(Provider::new("gpt").oauth(ChatGpt::at(&server.url, 0))).await?;
    let ctx = test.context();

    let browser = async {
        let page = login_page(&test).await;
        let back = format!(
            "{}?code=granted&client_id=ours&state=",
            page["redirect_uri"]
        );
        assert_eq!(visit(format!("{back}forged")).await, "404");
        assert_eq!(visit(format!("{back}{}", page["state"])).await, "200");
        page
    };
    let (login, page) = pi::tokio::join!(ctx.models().log_in("gpt", Context::clone(&ctx)), browser);
    login?;
    assert_eq!(page["client_id"], "dynamic_agent_client");
    assert!(page["ext_agent_host_id"].starts_with("urn:uuid:"));
    assert_eq!(ctx.models().api_key("gpt").await?.unwrap(), "second");

    let form = |index: usize| -> Query {
        form_urlencoded::parse(server.requests()[index].text.as_bytes())
            .into_owned()
            .collect()
    };
    assert_eq!(
        challenge_of(&form(0)["code_verifier"]),
        page["code_challenge"]
    );
    assert_eq!(form(0)["client_id"], "ours");
    assert_eq!(form(1)["client_id"], "ours");
    assert_eq!(form(1)["refresh_token"], "next");
    assert_eq!(
        ctx.models().of("gpt")[0].compat["supportsMaxOutputTokens"],
        false
    );
    Ok(())
}

#[pi::test]
async fn a_refusal_in_the_browser_ends_the_login_and_saves_nothing() -> Result<()> {
    let server = Server::start();
    let test = start(Provider::new("gpt").oauth(ChatGpt::at(&server.url, 0))).await?;
    let ctx = test.context();
    let browser = async {
        let page = login_page(&test).await;
        visit(format!(
            "{}?error=access_denied&state={}",
            page["redirect_uri"], page["state"]
        ))
        .await
    };
    let (login, _) = pi::tokio::join!(ctx.models().log_in("gpt", Context::clone(&ctx)), browser);
    assert_has!(error_of(login), "access_denied");
    assert!(ctx.models().with_saved_credentials().is_empty());
    Ok(())
}

#[test]
fn a_piped_key_is_still_saved_for_a_provider_that_also_has_a_login() {
    let world = world();
    let arguments = ["auth", "login", "openai"];
    finish(&mut world.command_after("exec <<<sk-piped", &arguments)).ok();
    assert_has!(world.read("../agent/auth.json"), "sk-piped");
}

/// Installs a stand-in for a browser, which only writes its arguments to `opened`.
fn install_browser(world: &World, name: &str) -> String {
    let path = world.file(
        format!("../bin/{name}"),
        "#!/bin/sh\necho \"$@\" > opened\n",
    );
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path.display().to_string()
}

/// Waits for the stand-in to run, and returns its arguments.
fn opened(world: &World) -> String {
    assert!(eventually(|| world.read("opened").ends_with('\n')));
    world.read("opened").trim().into()
}

#[test]
fn the_login_opens_the_users_browser() {
    // Only stand-ins are on the PATH, so no real browser can start.
    let script = "PATH=$PWD/../bin; exec 2>/dev/null";
    let login = ["auth", "login", "openrouter", "--browser"];
    for (browser, before_address) in [
        ("BIN/my browser", ""),
        ("missing:other --new-tab", "--new-tab "),
        ("other --app=%s", "--app="),
        ("", ""),
    ] {
        let world = world();
        for name in ["my browser", "other", "xdg-open", "open"] {
            install_browser(&world, name);
        }
        let bin = world.cwd.join("../bin").display().to_string();
        let mut command = world.command_after(script, &login);
        command.env("DISPLAY", "none");
        command.env("BROWSER", browser.replace("BIN", &bin));
        let _login = Running::new(&mut command);

        let arguments = opened(&world);
        let expected = format!("{before_address}https://openrouter.ai/auth?callback_url=");
        assert!(arguments.starts_with(&expected), "{arguments}");
        assert!(
            arguments.ends_with("&code_challenge_method=S256"),
            "{arguments}"
        );
        assert_eq!(arguments.matches("https://").count(), 1);
    }
}

#[test]
fn the_login_on_the_screen_also_copies_the_address() {
    let mut world = world();
    let browser = install_browser(&world, "browser");
    world.variables.push(("BROWSER".into(), browser.into()));
    let mut terminal = Terminal::start(&world, &[]);
    terminal.press("/login\r").expect("Log in to");
    terminal.press("openrouter\r").expect("In the browser");
    terminal
        .press("browser\r")
        .expect("The address is on the clipboard.");

    let copy = format!("\x1b]52;c;{}", BASE64_STANDARD.encode(opened(&world)));
    assert!(eventually(|| terminal.raw().contains(&copy)));
}
