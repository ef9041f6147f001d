//! The built-in providers, local servers, and logins.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use oauth2::url::{Url, form_urlencoded};
use oauth2::{PkceCodeChallenge, PkceCodeVerifier};
use parking_lot::Mutex;
use pi_tests::screen::Terminal;
use pi_tests::server::Request;
use pi_tests::world::finish;

use crate::prelude::*;

#[pi::test]
async fn each_built_in_provider_has_models_on_a_wire_api_that_we_have() -> Result<()> {
    let test = Test::start(pi::extensions![pi_extensions::standard]).await?;
    let ctx = test.context();
    let mut registered = Vec::new();
    for entry in ctx.registry().providers() {
        registered.extend(entry.item?);
    }
    let mut hosted = ctx.models().providers();
    hosted
        .retain(|id| !["scripted", "offline", "ollama", "lmstudio", "llama.cpp"].contains(&&**id));
    assert_eq!(hosted.len(), 39);
    for id in hosted {
        let models = ctx.models().of(&id);
        assert!(models[0].context_window >= 100_000, "{:?}", models[0]);
        for model in models {
            assert!(
                registered.contains(&format!("{} (wire API)", model.api)),
                "{model:?}"
            );
            assert!(model.base_url.is_empty() || model.base_url.starts_with("https://"));
        }
    }
    Ok(())
}

#[test]
fn models_are_listed_and_found_by_a_part_of_their_name() {
    let world = world();
    let run = |arguments: &[&str]| {
        finish(
            world
                .command(arguments)
                .env("ANTHROPIC_API_KEY", "key")
                .env("GEMINI_API_KEY", "key"),
        )
    };
    let listed = run(&["--list-models", "haiku"]).ok();
    assert!(
        listed
            .lines()
            .skip(1)
            .all(|line| line.starts_with("anthropic/claude-") && line.contains("haiku")),
        "{listed}"
    );
    assert_eq!(
        run(&["auth", "check", "--model", "sonnet", "--json"]).ok(),
        "{\"status\":\"ready\",\"provider\":\"anthropic\"}\n"
    );
    assert_eq!(
        run(&["auth", "check", "--provider", "groq"]).status,
        Some(1)
    );
}

#[test]
fn a_local_server_is_asked_for_its_models_only_when_it_is_picked() {
    let world = world();
    let local = Server::start();
    local.handle(|request| match &*request.path {
        "/v1/models" => Response::json(
            200,
            json!({ "data": [{ "id": "small:1b", "meta": { "n_ctx": 8192 } }] }),
        ),
        _ => replies::say("Local."),
    });
    pi::config::set_json(
        &world.cwd.join("../agent/models.json"),
        &["providers", "ollama", "baseUrl"],
        Some(&json!(format!("{}/v1", local.url))),
    )
    .unwrap();
    assert_lacks!(world.run(&["--list-models"]).ok(), "ollama");
    let mut terminal = Terminal::start(&world, &[]);
    terminal.press("\x0c").expect("ask Ollama for its models");
    assert!(local.requests().is_empty());
    terminal.press("ollama\r").expect("› ollama/small:1b");
    terminal.press("\r").expect("% of 8.2k");

    assert_has!(
        world.run(&["--list-models", "ollama"]).ok(),
        "ollama/small:1b       8192"
    );
    let finished = world.run(&["--model", "ollama", "-p", "hi"]);
    assert_eq!((&*finished.stdout, &*finished.stderr), ("Local.\n", ""));
    assert!(!local.last().headers.contains_key("authorization"));
}

#[test]
fn a_proxy_variable_is_honoured() {
    let world = world();
    let proxy = Server::start();
    world.file(
        "../agent/models.json",
        world
            .read("../agent/models.json")
            .replace(&world.server.url, "http://model.invalid"),
    );
    proxy.play([replies::say("Proxied.")]);
    assert_eq!(
        finish(world.command(&["-p", "hi"]).env("HTTP_PROXY", &proxy.url)).ok(),
        "Proxied.\n"
    );
    assert_eq!(
        proxy.last().path,
        "http://model.invalid/v1/chat/completions"
    );
}

#[test]
fn a_key_is_saved_privately_beside_what_is_there_and_removed_again() {
    let world = world();
    let file = world.file("../agent/auth.json", r#"{ "other": { "type": "future" } }"#);
    let typed = std::fs::File::open(world.file("typed", " my-key\r\n")).unwrap();
    finish(
        world
            .command(&["auth", "login", "groq", "--api-key"])
            .stdin(typed),
    )
    .ok();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(
        world
            .run(&["auth", "print-api-key", "--provider", "groq"])
            .ok(),
        "my-key\n"
    );
    world.run(&["auth", "logout", "groq"]).ok();
    world.run(&["auth", "logout", "groq"]).ok();
    assert_eq!(
        world.read(&file).parse::<Value>().unwrap(),
        json!({ "other": { "type": "future" } })
    );

    world.file(
        &file,
        r#"{ "groq": { "type": "oauth", "access": "a", "refresh": "r", "expires": 1 } }"#,
    );
    assert_has!(
        world.run(&["auth", "login", "groq"]).failed(),
        "would replace upstream Pi's login"
    );
}

#[test]
fn login_in_the_terminal_leaves_the_offline_model() {
    let world = world();
    for name in ["models", "settings"] {
        world.file(format!("../agent/{name}.json"), "{}");
    }
    let mut terminal = Terminal::start(&world, &[]);
    terminal.press("/login\r").expect("Log in to");
    terminal.press("deepseek\r").expect("API key for DeepSeek");
    terminal.press("hush-hush\r").expect("deepseek-v4");
    assert_lacks!(terminal.raw(), "hush");
    assert_has!(world.read("../agent/auth.json"), "hush-hush");
    terminal.press("/logout\r").expect("› deepseek");
    terminal.press("\r").expect("Removed the saved credentials");
}

/// An authorisation server that checks PKCE, and takes each refresh token once. Its first tokens
/// expire at once.
fn authorisation_server() -> Server {
    let server = Server::start();
    let challenge = Mutex::new(String::new());
    let issued = Mutex::new(0);
    server.handle(move |request: &Request| {
        let (path, query) = request
            .path
            .split_once('?')
            .unwrap_or((&request.path, &request.text));
        let form: HashMap<_, _> = form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect();
        let is_granted = match (path, form.get("code_verifier")) {
            ("/authorize", _) => {
                challenge.lock().clone_from(&form["code_challenge"]);
                let back = format!(
                    "{}?code=granted&state={}",
                    form["redirect_uri"], form["state"]
                );
                return Response::json(200, back.into());
            }
            ("/token", Some(verifier)) => {
                let hashed = PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(
                    verifier.clone(),
                ));
                form["code"] == "granted" && hashed.as_str() == *challenge.lock()
            }
            ("/token", None) => form["refresh_token"] == format!("refresh-{}", issued.lock()),
            _ => return replies::say(&request.headers["authorization"]),
        };
        if !is_granted {
            return Response::json(400, json!({ "error": "invalid_grant" }));
        }
        *issued.lock() += 1;
        let count = *issued.lock();
        // The delay gives other processes the chance to attempt a renewal at the same time.
        std::thread::sleep(std::time::Duration::from_millis(200));
        let access = format!("access-{count}");
        let refresh = format!("refresh-{count}");
        let seconds = (count - 1) * 3600;
        Response::json(
            200,
            json!({
                "token_type": "bearer",
                "access_token": access,
                "refresh_token": refresh,
                "expires_in": seconds,
                "scope": "pro",
            }),
        )
    });
    server
}

/// What a browser would get, up to the end of the first line of text in the body.
fn browse(url: &str) -> String {
    let url = Url::parse(url.trim()).unwrap();
    let mut connection = std::net::TcpStream::connect(url.authority()).unwrap();
    let mut response = String::new();
    write!(
        connection,
        "GET {}?{} HTTP/1.1\r\n\r\n",
        url.path(),
        url.query().unwrap()
    )
    .unwrap();
    connection.shutdown(std::net::Shutdown::Write).unwrap();
    let _ = connection.read_to_string(&mut response);
    response
}

#[test]
fn a_login_with_pkce_is_renewed_once_by_several_processes() {
    let world = world();
    let server = authorisation_server();
    let command = |arguments: &[&str]| {
        let mut command = world.command(arguments);
        command.env("ACME_URL", &server.url);
        command
    };
    assert_has!(
        finish(&mut command(&["--model", "acme/acme-1", "-p", "hi"])).failed(),
        "it needs a login"
    );

    let told = std::fs::File::create(world.cwd.join("told")).unwrap();
    let mut login = command(&["auth", "login", "acme"])
        .stderr(Stdio::from(told))
        .spawn()
        .unwrap();
    assert!(eventually(|| world.read("told").ends_with('\n')));
    let redirect = browse(world.read("told").strip_prefix("Log in at ").unwrap());
    let redirect = redirect.split('"').nth(1).unwrap();
    assert_has!(browse(&format!("{redirect}forged")), "400 Bad Request");
    assert_has!(browse(redirect), "200 OK");
    assert!(login.wait().unwrap().success());

    let runs = [(); 4].map(|()| {
        command(&["--model", "acme/acme-1-pro", "-p", "hi"])
            .spawn()
            .unwrap()
    });
    for output in runs.map(|run| run.wait_with_output().unwrap()) {
        assert_eq!(
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()),
            ["Bearer access-2\n", ""]
        );
    }
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|request| request.path == "/token")
            .count(),
        2
    );
}
