//! Parts and encodings of a secret are masked, and public text that resembles one is not.

use std::fs;

use super::{PASSWORD, bash, setup};
use crate::prelude::*;

const TOKEN: &str = "sk-acme-api03-h7Kq2ZpX9vLm4TbN8cRw5YdF3gJs6UeA";

#[pi::test]
async fn a_part_and_an_encoding_are_masked() -> Result<()> {
    let file = format!("TOKEN={TOKEN}\nDB_PASSWORD='{PASSWORD}'\nPW='a\"b/c d1'\n");
    let test = setup().file(".env", file).start().await?;
    for (command, expected) in [
        ("echo $TOKEN | head -c 30", "[pi-secret:TOKEN.part]"),
        ("echo ${TOKEN: -12}", "[pi-secret:TOKEN.part]"),
        ("echo ${DB_PASSWORD%??}", "[pi-secret:DB_PASSWORD.part]"),
        (
            "echo $TOKEN | fold -w 28",
            "[pi-secret:TOKEN.part]\n[pi-secret:TOKEN.part]",
        ),
        (
            "printf me:$DB_PASSWORD | base64",
            "bWU6[pi-secret:DB_PASSWORD.base64]A==",
        ),
        (
            "printf you:$DB_PASSWORD | base64",
            "eW91Om[pi-secret:DB_PASSWORD.base64]Q=",
        ),
        (
            "printf them:$DB_PASSWORD | base64",
            "dGhlbTp[pi-secret:DB_PASSWORD.base64]",
        ),
        (
            "printf $DB_PASSWORD | od -An -tx1 | tr -d ' '",
            "[pi-secret:DB_PASSWORD.hex]",
        ),
        ("echo 'a%22b%2Fc%20d1'", "[pi-secret:PW.escaped]"),
        (r#"echo 'a\"b/c d1'"#, "[pi-secret:PW.escaped]"),
        (
            "echo Keys begin with ${TOKEN:0:14}",
            "Keys begin with sk-acme-api03-",
        ),
    ] {
        let shown = bash(&test, &format!(". ./.env; {command}")).await?;
        assert_eq!(shown, expected, "{command}");
    }
    Ok(())
}

#[pi::test]
async fn a_part_gets_its_text_back_in_the_file_that_holds_it() -> Result<()> {
    let start = &TOKEN[..30];
    let test = setup()
        .file(".env", format!("TOKEN={TOKEN}"))
        .file("one", start)
        .file("two", format!("{start} {}", &TOKEN[20..]))
        .start()
        .await?;
    let write = |path| json!({ "path": path, "content": "# [pi-secret:TOKEN.part]" });
    test.call("write", write("one")).await?;
    assert_eq!(
        fs::read_to_string(test.cwd().join("one"))?,
        format!("# {start}")
    );
    // Here the mask stands for two different parts.
    assert_has!(
        test.call("write", write("two")).await?.to_text(),
        "is a mask"
    );
    Ok(())
}

#[pi::test]
async fn what_a_secret_shares_with_public_text_is_not_masked() -> Result<()> {
    let header = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9";
    let public_half = "AAAAC3NzaC1lZDI1NTE5AAAAIP7hQ2kZx9Lm4Tb8cRw5";
    let file = format!(
        "TOKEN={header}.eyJhIjoxfQ.h7Kq2ZpX9vLm4TbN8cRw\nSIGNING_KEY={public_half}Yd3gJs6UeA1q\n"
    );
    let public = format!(
        "{header}.eyJiIjoyfQ.other\nssh-ed25519 {public_half} me\n\
         -----BEGIN PUBLIC KEY-----\n{public_half}\n-----END PUBLIC KEY-----"
    );
    let test = setup()
        .file(".env", file)
        .file("public", public.as_str())
        .start()
        .await?;
    assert_eq!(bash(&test, "cat public").await?, public);
    assert_eq!(
        bash(&test, ". ./.env; echo $TOKEN | cut -d. -f3").await?,
        "[pi-secret:TOKEN.part]"
    );
    Ok(())
}

#[pi::test]
async fn a_jwt_without_a_signature_is_masked() -> Result<()> {
    let file = "TOKEN=eyJhbGciOiJub25lIn0.eyJhIjoxfQ.";
    let test = setup().file(".env", file).start().await?;
    let shown = bash(&test, ". ./.env; echo $TOKEN").await?;
    assert_eq!(shown, "[pi-secret:TOKEN]");
    Ok(())
}
