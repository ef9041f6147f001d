//! Secrets stay out of requests, sessions and commands.

mod traces;

use std::fs;
use std::os::unix::fs::symlink;

use pi_tests::world::finish;

use crate::prelude::*;

const PASSWORD: &str = "made-up-password";
const MASK: &str = "[pi-secret:DB_PASSWORD]";

fn setup() -> pi::testing::Setup {
    let extensions = pi::extensions![
        pi_extensions::read,
        pi_extensions::bash,
        pi_extensions::edit,
        pi_extensions::write,
        pi_extensions::guard
    ];
    Test::setup(extensions).file(".env", format!("DB_PASSWORD={PASSWORD}\n"))
}

async fn bash(test: &Test, command: &str) -> Result<String> {
    Ok(test
        .call("bash", json!({ "command": command }))
        .await?
        .to_text())
}

#[pi::test]
async fn a_value_is_masked_in_all_that_goes_to_a_model_or_a_session() -> Result<()> {
    let setup = setup()
        .file("AGENTS.md", format!("Use {PASSWORD}."))
        .file("apps/api/.env.local", "API_KEY=made-up-2");
    let test = setup.start().await?;
    assert_eq!(
        bash(&test, "grep -rh API_KEY .").await?,
        "API_KEY=[pi-secret:API_KEY]"
    );
    assert_has!(
        bash(&test, "grep -rn PASSWORD .").await?,
        format!(".env:1:DB_PASSWORD={MASK}")
    );
    assert_eq!(
        bash(&test, ". ./.env; echo ${#DB_PASSWORD} $DB_PASSWORD").await?,
        format!("16 {MASK}")
    );
    test.agent()
        .run_shell("cat .env".into(), false, |_| {})
        .await?;
    test.chat(&format!("Is it {PASSWORD}?"), "No idea.").await?;
    test.replies([say("No idea.")])
        .context()
        .ask(PASSWORD)
        .await?;

    assert_has!(
        test.notices().join("\n"),
        "a secret in your message was masked"
    );
    let session = test.context().session()?.clone();
    let export = pi_cli::export_html(&session, test.cwd(), None)?;
    let files = [
        fs::read_to_string(session.file().unwrap())?,
        fs::read_to_string(export)?,
    ];
    for text in files.into_iter().chain([
        format!("{:?}", test.requests()),
        json!(test.events()).to_string(),
    ]) {
        assert_has!(text, MASK);
        assert_lacks!(text, "made-up");
    }
    Ok(())
}

#[pi::test]
async fn the_name_or_the_form_marks_a_secret_however_the_file_is_written() -> Result<()> {
    let file = "\u{feff}export API_KEY = \"made-up \\\"one\\\"\" # mine\r\n\r\n\
        # OLD_TOKEN=made-up-two\r\n\
        clientSecret: 'made-up#three'\r\n\
        DATABASE_URL=postgres://app:made-up-four@localhost/app\r\n\
        SIGNER=sk-made-up-five-and-long\r\n\
        PRIVATE_KEY=\"-----BEGIN KEY-----\nmade-up-six-on-its-own-line\n-----END KEY-----\"\n\
        PORT=3000\nHOST=localhost\nDB_PASS=test\nPG_PASSWORD=postgres\nNODE_ENV=development\n\
        TOKEN_URL=https://example.com/token\nKEY_FILE=./keys/server.pem\nMAX_TOKENS=10000000\nAUTH_TOKEN=${OTHER_TOKEN}\n";
    let test = setup()
        .file(".envrc", file)
        .file(".env.example", "API_KEY=your-key-here")
        .start()
        .await?;
    let shown = bash(&test, "grep -rh . .").await?;
    assert_lacks!(shown, "made-up");
    assert_has!(
        shown,
        "postgres://app:[pi-secret:DATABASE_URL]@localhost/app"
    );
    assert_has!(shown, &file[file.find("PORT=").unwrap()..].trim());
    assert_has!(shown, "your-key-here");
    Ok(())
}

#[pi::test]
async fn a_file_that_is_new_or_has_been_moved_is_known() -> Result<()> {
    let test = setup().start().await?;
    let make = "printf 'A_KEY=made-%s\\n' up-7 | tee .env.new; grep -r B_KEY node_modules";
    fs::create_dir_all(test.cwd().join("node_modules/x"))?;
    fs::write(test.cwd().join("node_modules/x/.env"), "B_KEY=made-up-8")?;
    assert_lacks!(bash(&test, make).await?, "made-up");
    let test = setup().start().await?;
    assert_eq!(
        bash(&test, "x=$(echo .e)nv; mv $x moved; cat moved").await?,
        format!("DB_PASSWORD={MASK}")
    );
    Ok(())
}

#[pi::test]
async fn a_read_that_the_user_allows_is_not_masked() -> Result<()> {
    let test = setup()
        .file(".env.production", "DB_PASSWORD=made-up-other")
        .start()
        .await?;
    assert_has!(
        test.answer("No")
            .call("read", json!({ "path": ".env" }))
            .await?
            .to_text(),
        "did not allow"
    );
    assert_lacks!(bash(&test, "grep -r PASSWORD .").await?, PASSWORD);
    test.answer("Yes, this once")
        .call("read", json!({ "path": ".env" }))
        .await?;
    assert_has!(
        test.requests().last().unwrap().texts().last().unwrap(),
        PASSWORD
    );
    assert_lacks!(bash(&test, "grep -r PASSWORD .").await?, "made-up-other");

    let unmasked = setup()
        .settings(json!({ "maskSecrets": false }))
        .start()
        .await?;
    assert_has!(bash(&unmasked, "grep -r PASSWORD .").await?, PASSWORD);
    Ok(())
}

#[pi::test]
async fn a_mask_is_never_written_in_place_of_the_value() -> Result<()> {
    let test = setup()
        .file("compose.yml", format!("password: {PASSWORD}\n"))
        .start()
        .await?;
    let seen = test
        .call("read", json!({ "path": "compose.yml" }))
        .await?
        .to_text();
    test.call(
        "write",
        json!({ "path": "compose.yml", "content": format!("{seen}port: 1\n") }),
    )
    .await?;
    let edit =
        json!({ "oldText": format!("{MASK}\nport: 1"), "newText": format!("{MASK}\nport: 2") });
    test.call("edit", json!({ "path": "compose.yml", "edits": [edit] }))
        .await?;

    let copied = test
        .call("write", json!({ "path": "public.txt", "content": seen }))
        .await?;
    assert_has!(copied.to_text(), "is a mask");
    assert_has!(
        bash(&test, &format!("echo 'password: {MASK}' >compose.yml")).await?,
        "is a mask"
    );
    assert_eq!(
        fs::read_to_string(test.cwd().join("compose.yml"))?,
        format!("password: {PASSWORD}\nport: 2\n")
    );
    assert!(!test.cwd().join("public.txt").exists());
    assert_lacks!(
        fs::read_to_string(test.context().session()?.file().unwrap())?,
        PASSWORD
    );
    Ok(())
}

#[test]
fn an_instruction_file_that_links_out_of_an_untrusted_project_is_not_read() {
    let world = world();
    world.server.handle(|_| replies::say("ok"));
    world.file("../private", "PRIVATE TEXT");
    symlink("../private", world.cwd.join("AGENTS.md")).unwrap();
    assert_has!(
        world.run(&["-p", "hi"]).stderr,
        "AGENTS.md was not read: it is a link to"
    );
    assert_lacks!(world.server.last().text, "PRIVATE TEXT");
    world.run(&["--approve", "-p", "hi"]).ok();
    assert_has!(world.server.last().text, "PRIVATE TEXT");

    fs::remove_file(world.cwd.join("AGENTS.md")).unwrap();
    symlink(
        world.file("docs/rules.md", "OWN TEXT"),
        world.cwd.join("AGENTS.md"),
    )
    .unwrap();
    assert_eq!(world.run(&["-p", "hi"]).stderr, "");
    assert_has!(world.server.last().text, "OWN TEXT");
}

/// Gives a world credentials in every place that can name one.
fn with_credentials(mut world: World) -> World {
    let mut provider = world.server.provider("openai-completions");
    provider["headers"] =
        json!({ "Authorization": "Bearer $GATEWAY", "X-Tenant": "$TENANT", "X-User": "$PLAIN" });
    world.file(
        "../agent/models.json",
        json!({ "providers": { "mock": provider } }).to_string(),
    );
    let server = json!({ "enabled": false, "env": { "TOKEN": "$FILES", "PATH": "$PATH" }, "headers": { "X-Api-Key": "$DOCS" } });
    world.file(
        "../agent/mcp.json",
        json!({ "mcpServers": { "off": server } }).to_string(),
    );
    for name in ["ANTHROPIC_API_KEY", "GATEWAY", "TENANT", "FILES", "DOCS"] {
        world
            .variables
            .push((name.into(), format!("made-up-{name}").into()));
    }
    world.variables.push(("COPY".into(), "made-up-DOCS".into()));
    world
        .variables
        .push(("PLAIN".into(), "an ordinary value".into()));
    world
}

#[test]
fn tokens_are_withheld_from_commands_and_masked_in_errors() {
    let world = with_credentials(world());
    world.server.play([
        replies::call("bash", json!({ "command": "env >seen" })),
        Response::failure(401, "bad made-up-GATEWAY"),
    ]);
    assert_has!(world.run(&["-p", "hi"]).failed(), "bad [pi-secret:GATEWAY]");
    assert_has!(world.read("seen"), "PLAIN=an ordinary value");
    assert_lacks!(
        world.read("seen") + &world.read(&world.sessions()[0]),
        "made-up"
    );
}

#[test]
fn tokens_are_withheld_from_the_builders_cargo_and_git() {
    let mut world = with_credentials(stock());
    for program in ["cargo", "git"] {
        let script = format!(
            "#!/bin/sh\nenv >{}/{program}.seen\nexit 1\n",
            world.cwd.display()
        );
        let path = world.file(format!("bin/{program}"), script);
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.variables.push((
        "PATH".into(),
        format!("{}/bin:/usr/bin:/bin", world.cwd.display()).into(),
    ));
    world.file("one.rs", "");
    world.run(&["-e", "one.rs", "-p", "hi"]).failed();
    world.run(&["install", "file:///nowhere.git"]).failed();
    for program in ["cargo", "git"] {
        assert_has!(world.read(format!("{program}.seen")), "PLAIN=");
        assert_lacks!(world.read(format!("{program}.seen")), "made-up");
    }
}

#[test]
fn a_pasted_key_is_stored_literally() {
    let world = world();
    for key in ["!touch ran", "pa$HOME$$word", "${x}"] {
        let input = fs::File::open(world.file("key", key)).unwrap();
        finish(world.command(&["auth", "login", "groq"]).stdin(input)).ok();
        assert_eq!(
            world
                .run(&["auth", "print-api-key", "--provider", "groq"])
                .ok()
                .trim(),
            key
        );
    }
    assert!(!world.cwd.join("ran").exists());
}

#[pi::test]
async fn base64_and_connection_strings_are_masked_and_plain_names_are_not() -> Result<()> {
    let secret = "A_SECRET=/hushQ7xLm2Vb+Zr5Tt9/e6IaOp3Gh8\nB_SECRET=/hushQ7XLm2VbKZr5Tt9/e6IaOp3Gh8\n\
        CONN=\"Server=x;User Id=sa;Password=hush81kdPa;\"\nODBC=\"UID=sa;PWD={a;hush82kd}\"\n\
        PG=\"host=x password=hush83kd\"\nJDBC=jdbc:sqlserver://x;password=hush84kd\n\
        STORAGE_KEY=hush8x5k2d\n";
    let plain = "DATABASE_URL=postgres://bookshop:bookshop@localhost/bookshop\n\
        POSTGRES_PASSWORD=bookshop\nSORT_KEY=created_at\nTOKEN_STORAGE_KEY=access_token\n\
        TLS_KEY=/Users/Someone/certs2/server";
    let test = setup()
        .file(".env", format!("{secret}{plain}"))
        .start()
        .await?;
    let shown = bash(&test, "grep -rh . .").await?;
    assert_lacks!(shown, "hush");
    assert_has!(shown, "User Id=sa;Password=[pi-secret:CONN];");
    assert_has!(shown, plain);
    Ok(())
}

fn private_key(word: &str) -> String {
    let line = format!("{word}Ab3+").repeat(8);
    format!("-----BEGIN RSA PRIVATE KEY-----\n{line}\n{word}Zw==\n-----END RSA PRIVATE KEY-----\n")
}

#[pi::test]
async fn a_private_key_is_masked_by_its_form() -> Result<()> {
    let code = "const BEGIN = '-----BEGIN PRIVATE KEY-----';\nparsePkcs8PrivateKey(text)\n\
        const END = '-----END PRIVATE KEY-----';";
    let test = setup()
        .file("keys/server.pem", private_key("hush"))
        .file(
            "account.json",
            json!({ "key": private_key("mute") }).to_string(),
        )
        .file("id_rsa", private_key("calm"))
        .file("parse.js", code)
        .start()
        .await?;
    let shown = bash(&test, "grep -rn . .; grep -rh calm .").await?;
    for word in ["hush", "mute", "calm"] {
        assert_lacks!(shown, word);
    }
    assert_eq!(bash(&test, "cat parse.js").await?, code);
    test.answer("Yes, this once");
    assert_eq!(bash(&test, "cat id_rsa").await?, private_key("calm").trim());
    Ok(())
}

#[test]
fn other_programs_credential_files_are_masked_and_are_no_instructions() {
    let mut world = world();
    let home = world.cwd.with_file_name("someone");
    world.variables.push(("HOME".into(), home.into()));
    for (path, text) in [
        (
            "../someone/.aws/credentials",
            "[default]\naws_secret_access_key = hush-one-1",
        ),
        (
            "../someone/.netrc",
            "machine x login me password hush-two-2",
        ),
        (
            "../someone/.git-credentials",
            "https://me:hush-three-3@example.com",
        ),
        ("../someone/.pgpass", "x:5432:db:me:hush-four-4"),
        (
            "../someone/.docker/config.json",
            "{\n  \"auth\": \"hush-five-5\"\n}",
        ),
        ("deploy/prod.env", "API_KEY=hush-six-6"),
        (".npmrc", "//example.com:8080/:_authToken=hush-seven-7"),
        ("id_rsa", &private_key("hush")),
    ] {
        world.file(path, text);
    }
    symlink("id_rsa", world.cwd.join("AGENTS.md")).unwrap();
    world.server.play([
        replies::call("bash", json!({ "command": "grep -rh . . ~" })),
        replies::say("ok"),
    ]);
    assert_has!(
        world.run(&["--no-sandbox", "-p", "hi"]).stderr,
        "AGENTS.md was not read"
    );
    assert_has!(
        world.server.last().text,
        "[pi-secret:aws_secret_access_key]"
    );
    assert_lacks!(world.server.last().text, "hush");
}

#[pi::test]
async fn output_is_never_cut_inside_a_secret() -> Result<()> {
    let limit = pi::text::MAX_OUTPUT_BYTES;
    let around = |before, after| format!("{}{PASSWORD}{}", "x".repeat(before), "y".repeat(after));
    let tools = pi::extensions![
        pi_extensions::read,
        pi_extensions::bash,
        pi_extensions::grep
    ];
    let test = Test::setup(tools)
        .tools(["read", "bash", "grep"])
        .file("app/.env", format!("DB_PASSWORD={PASSWORD}"))
        .file("tail", around(100, limit - 10))
        .file("head", around(limit - 10, 100))
        .file("line", around(490, 100))
        .start()
        .await?;
    let found = test
        .call("grep", json!({ "pattern": "x", "path": "line" }))
        .await?;
    assert!(found.to_text().ends_with("x…"));
    let page = test.call("read", json!({ "path": "head" })).await?;
    assert_has!(page.to_text(), "x\n\n[Line 1 is cut");
    assert!(bash(&test, "cat tail").await?.starts_with('y'));
    let run = test
        .agent()
        .run_shell("cat tail".into(), false, |_| {})
        .await?;
    assert!(run.output.starts_with('y'));
    Ok(())
}

#[pi::test]
async fn a_file_whose_lines_end_in_carriage_returns_is_read_too() -> Result<()> {
    let test = Test::setup(pi::extensions![probe])
        .file(".env", "# keys\rPORT=3000\rAPI_TOKEN=Lm42hhTq90ppW\r")
        .start()
        .await?;
    let result = test.call("echo", text("Lm42hhTq90ppW 3000")).await?;
    assert_eq!(result.to_text(), "[pi-secret:API_TOKEN] 3000");
    Ok(())
}
