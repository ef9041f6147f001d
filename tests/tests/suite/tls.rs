//! The real binary against a server that speaks TLS.

use std::io::Write;
use std::net::TcpListener;
use std::thread::JoinHandle;

use pi_tests::world::{Finished, finish};
use rustls::NamedGroup;

use crate::https::Identity;
use crate::prelude::*;

/// Serves one reply, and returns the key exchange that was used.
fn serve(listener: &TcpListener, identity: &Identity) -> Result<NamedGroup> {
    let (socket, _) = listener.accept()?;
    let mut stream = identity.receive(socket)?.stream;

    let text = replies::delta(json!({ "content": "secure" }));
    let body = format!(
        "data: {text}\n\ndata: {}\n\ndata: [DONE]\n\n",
        replies::finish("stop")
    );

    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )?;
    stream.flush()?;
    let group = stream.conn.negotiated_key_exchange_group();
    Ok(group.context("no handshake")?.name())
}

/// Runs a prompt against a server with this identity. The binary trusts only `root`.
fn run(identity: Identity, root: &str) -> Result<(Finished, JoinHandle<Result<NamedGroup>>)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;

    let world = world();
    world.settings(json!({ "retry": { "enabled": false } }));
    let mut provider = world.server.provider("openai-completions");
    provider["baseUrl"] = json!(format!("https://{}", listener.local_addr()?));
    world.file(
        "../agent/models.json",
        json!({ "providers": { "mock": provider } }).to_string(),
    );

    let roots = world.file("../roots.pem", root);

    let server = std::thread::spawn(move || serve(&listener, &identity));
    let finished = finish(world.command(&["-p", "hi"]).env("SSL_CERT_FILE", roots));
    Ok((finished, server))
}

#[test]
fn a_trusted_server_is_reached_with_a_post_quantum_key_exchange() -> Result<()> {
    let identity = Identity::new("127.0.0.1")?;
    let root = identity.certificate.clone();
    let (finished, server) = run(identity, &root)?;
    assert_eq!(finished.ok(), "secure\n");
    assert_eq!(server.join().unwrap()?, NamedGroup::X25519MLKEM768);
    Ok(())
}

#[test]
fn a_certificate_from_another_issuer_or_for_another_name_gets_no_request() -> Result<()> {
    let other_host = Identity::new("example.com")?;
    let root = other_host.certificate.clone();
    let untrusted = Identity::new("127.0.0.1")?;
    for identity in [untrusted, other_host] {
        let (finished, server) = run(identity, &root)?;
        assert_has!(finished.failed(), "invalid peer certificate");
        assert!(server.join().unwrap().is_err());
    }
    Ok(())
}
