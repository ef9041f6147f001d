//! One client, on standard input and output.

use std::fs::File;
use std::io;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::sync::{Mutex, mpsc};

use super::server::Server;
use crate::frontends::jsonrpc;
use crate::output::Output;

#[derive(Clone)]
struct Stdio {
    input: Arc<Mutex<mpsc::Receiver<ClientJsonRpcMessage>>>,
    output: Arc<Output>,
}

pub async fn serve(server: Server, stdout: File) -> Result<()> {
    let output = Output::start(stdout)?;
    let convert = |message| {
        serde_json::from_value(message)
            .ok()
            .context("this is no message of MCP's")
    };
    let input = jsonrpc::read_messages(output.clone(), convert)?;
    let stdio = Stdio {
        input: Arc::new(Mutex::new(input)),
        output: output.clone(),
    };
    loop {
        match server.clone().serve(stdio.clone()).await {
            Ok(running) => {
                running.waiting().await?;
                break;
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => break,
            // The client has sent something else first, and can still begin properly.
            Err(error) => tracing::debug!(%error, "the handshake has failed"),
        }
    }
    Ok(output.finish().await?)
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        let queued =
            serde_json::to_string(&message).map(|line| output.send((line + "\n").into_bytes()));
        async move {
            if let Some(catching_up) = output.backlog() {
                catching_up.await;
            }
            Ok(queued?)
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut input = self.input.lock().await;
        tokio::select! {
            message = input.recv() => message,
            () = self.output.broken() => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
