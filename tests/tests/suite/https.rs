//! The server's side of one request over TLS.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::prelude::*;

/// A server with a self-signed certificate.
pub struct Identity {
    /// What a client has to trust, as PEM.
    pub certificate: String,
    config: Arc<ServerConfig>,
}

/// A request that has been read, and awaits its response.
pub struct Received {
    pub head: Head,
    pub stream: StreamOwned<ServerConnection, TcpStream>,
}

impl Identity {
    pub fn new(host: &str) -> Result<Self> {
        let signed = rcgen::generate_simple_self_signed([host.into()])?;
        let key = PrivatePkcs8KeyDer::from(signed.signing_key.serialize_der());
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![signed.cert.der().clone()], key.into())?;
        Ok(Self {
            certificate: signed.cert.pem(),
            config: Arc::new(config),
        })
    }

    /// Reads one request, and drops its body.
    pub fn receive(&self, socket: TcpStream) -> Result<Received> {
        let connection = ServerConnection::new(self.config.clone())?;
        let mut reader = BufReader::new(StreamOwned::new(connection, socket));
        let head = Head::read(&mut reader)?;
        let length = head.header("content-length").parse()?;
        reader.read_exact(&mut vec![0; length])?;
        Ok(Received {
            head,
            stream: reader.into_inner(),
        })
    }
}

/// The request line and the headers of a request.
pub struct Head {
    lines: Vec<String>,
}

impl Head {
    pub fn read(stream: &mut impl BufRead) -> Result<Self> {
        let mut lines = Vec::new();
        for line in stream.lines() {
            let line = line?;
            if line.is_empty() {
                break;
            }
            lines.push(line);
        }
        Ok(Self { lines })
    }

    pub fn header(&self, name: &str) -> &str {
        let prefix = format!("{name}: ");
        let value = self
            .lines
            .iter()
            .find_map(|line| line.strip_prefix(&prefix));
        value.unwrap_or_default()
    }

    pub fn url(&self) -> String {
        let request_line = &self.lines[0];
        let path = request_line.split(' ').nth(1).unwrap();
        format!("https://{}{path}", self.header("host"))
    }
}
