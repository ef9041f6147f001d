//! The real binary against a server that speaks TLS.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::JoinHandle;

use pi_tests::world::{Finished, finish};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{NamedGroup, ServerConfig, ServerConnection, StreamOwned};

use crate::prelude::*;

/// Serves one reply, and returns the key exchange that was used.
fn serve(listener: &TcpListener, config: ServerConfig) -> Result<NamedGroup> {
    let connection = ServerConnection::new(Arc::new(config))?;
    let mut stream = BufReader::new(StreamOwned::new(connection, listener.accept()?.0));
    let mut length = 0;
    for line in stream.by_ref().lines() {
        let line = line?;
        if let Some(number) = line.strip_prefix("content-length: ") {
            length = number.parse()?;
        }
        if line.is_empty() {
            break;
        }
    }
    stream.read_exact(&mut vec![0; length])?;

    let text = replies::delta(json!({ "content": "secure" }));
    let body = format!(
        "data: {text}\n\ndata: {}\n\ndata: [DONE]\n\n",
        replies::finish("stop")
    );
    let stream = stream.get_mut();
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )?;
    stream.flush()?;
    Ok(stream
        .conn
        .negotiated_key_exchange_group()
        .context("no handshake")?
        .name())
}

/// Runs a prompt against a server whose certificate is for `name`.
fn run(name: &str, is_trusted: bool) -> Result<(Finished, JoinHandle<Result<NamedGroup>>)> {
    let own = rcgen::generate_simple_self_signed([name.into()])?;
    let other = rcgen::generate_simple_self_signed([name.into()])?;
    let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key.into())?;
    let listener = TcpListener::bind("127.0.0.1:0")?;

    let world = world();
    world.settings(json!({ "retry": { "enabled": false } }));
    let mut provider = world.server.provider("openai-completions");
    provider["baseUrl"] = json!(format!("https://{}", listener.local_addr()?));
    world.file(
        "../agent/models.json",
        json!({ "providers": { "mock": provider } }).to_string(),
    );
    let root = if is_trusted { own.cert } else { other.cert };
    let roots = world.file("../roots.pem", root.pem());

    let server = std::thread::spawn(move || serve(&listener, config));
    let finished = finish(world.command(&["-p", "hi"]).env("SSL_CERT_FILE", roots));
    Ok((finished, server))
}

#[test]
fn a_trusted_server_is_reached_with_a_post_quantum_key_exchange() -> Result<()> {
    let (finished, server) = run("127.0.0.1", true)?;
    assert_eq!(finished.ok(), "secure\n");
    assert_eq!(server.join().unwrap()?, NamedGroup::X25519MLKEM768);
    Ok(())
}

#[test]
fn a_certificate_from_another_issuer_or_for_another_name_gets_no_request() -> Result<()> {
    for (name, is_trusted) in [("127.0.0.1", false), ("example.com", true)] {
        let (finished, server) = run(name, is_trusted)?;
        assert_has!(finished.failed(), "invalid peer certificate");
        assert!(server.join().unwrap().is_err());
    }
    Ok(())
}
