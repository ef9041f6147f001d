//! Which servers run. Each has a task of its own, so one that is slow or broken holds up no other.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pi::prelude::*;
use pi::serde_json::Map;
use pi::tokio::sync::watch;
use pi::{CancellationToken, Task};

use super::config::{self, Server};
use super::link::Link;
use super::offers::{Offer, Offers};

/// A server that announces a change after each list cannot keep us busy.
const MIN_LIST_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, PartialEq)]
pub enum Health {
    Connecting,
    Ready,
    Failed(String),
}

/// The health of each server that is turned on, by name.
type HealthBoard = watch::Sender<BTreeMap<String, Health>>;

/// A server's task.
struct Running {
    entry: Value,
    stop: CancellationToken,
    task: Task<()>,
}

#[derive(Default)]
pub struct Servers {
    pub health: HealthBoard,
    running: BTreeMap<String, Running>,
    pub has_waited: bool,
    /// What `mcp.json` held when it was first read. A later edit takes effect at a reload.
    configured: Option<Map<String, Value>>,
    /// Those that the user has turned on or off since.
    pub switched: BTreeMap<String, bool>,
    /// Why `mcp.json` cannot be read.
    pub problem: Option<String>,
}

impl Servers {
    /// The entries of `mcp.json`, and those that extensions have added under other names.
    pub fn entries(&mut self, ctx: &Context) -> Result<Map<String, Value>> {
        if self.configured.is_none() {
            let read = config::read_entries(ctx);
            self.problem = read.as_ref().err().map(|error| format!("{error:#}"));
            self.configured = Some(read?);
        }
        let mut entries = self.configured.clone().unwrap_or_default();
        for (name, entry) in ctx.mcp_servers() {
            entries.entry(name).or_insert(entry);
        }
        Ok(entries)
    }
}

/// Stops the servers whose entries have gone or changed, and the one to `restart`. It then starts
/// those that are missing.
pub async fn reconcile(restart: Option<&str>, ctx: &Context) -> Result<()> {
    if super::is_off(ctx).await? {
        return Ok(());
    }
    let servers = ctx.extract::<State<Servers>>().await?;
    let mut entries = servers.lock().entries(ctx)?;
    entries.retain(|name, entry| {
        servers
            .lock()
            .switched
            .get(name)
            .copied()
            .unwrap_or(config::is_enabled(entry))
    });
    let board = servers.lock().health.clone();

    let is_outdated = |name: &String, running: &mut Running| {
        entries.get(name) != Some(&running.entry) || Some(name.as_str()) == restart
    };
    let outdated: Vec<_> = servers.lock().running.extract_if(.., is_outdated).collect();
    for (name, running) in &outdated {
        running.stop.cancel();
        board.send_modify(|all| {
            all.remove(name);
        });
    }
    // Their tools must be gone before other servers add some with the same names.
    for (_, running) in outdated {
        running.task.await?;
    }

    let running = &mut servers.lock().running;
    for (name, entry) in entries {
        if running.contains_key(&name) {
            continue;
        }
        set_health(&board, &name, Health::Connecting);
        let stop = CancellationToken::new();
        let serving = run_server(
            name.clone(),
            Server::parse(&entry),
            board.clone(),
            ctx.clone(),
        );
        let serving = stop.clone().run_until_cancelled_owned(Box::pin(serving));
        let task = ctx.spawn(async { serving.await.unwrap_or(Ok(())) })?;
        running.insert(name, Running { entry, stop, task });
    }
    Ok(())
}

/// Waits until no server is connecting.
pub async fn settle(servers: &State<Servers>) {
    let mut health = servers.lock().health.subscribe();
    // It fails only if the session has ended.
    let _ = health
        .wait_for(|all| all.values().all(|one| *one != Health::Connecting))
        .await;
}

pub async fn settle_one(name: &str, servers: &State<Servers>) {
    let mut health = servers.lock().health.subscribe();
    let _ = health
        .wait_for(|all| all.get(name) != Some(&Health::Connecting))
        .await;
}

/// Withdraws a server's offer and ends its process when its task ends.
struct Presence {
    link: Arc<Link>,
    offers: State<Offers>,
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.link.disconnect();
        let mut offers = self.offers.lock();
        if offers.by_server.remove(self.link.name()).is_some() {
            offers.install(&self.link.listener.ctx);
        }
    }
}

/// Keeps the server's offer installed. That stays when the server dies, so that a call can start it
/// again.
async fn run_server(
    name: String,
    server: Result<Server>,
    board: HealthBoard,
    ctx: Context,
) -> Result<()> {
    let report = |error: pi::Error| {
        let cause = ctx.secrets().mask(&format!("{error:#}")).into_owned();
        ctx.ui()
            .warn(format!("the MCP server `{name}` is not available: {cause}"));
        set_health(&board, &name, Health::Failed(cause));
    };
    let link = match server {
        Ok(server) => Arc::new(Link::new(&name, server, &ctx)),
        Err(error) => {
            report(error);
            return Ok(());
        }
    };
    let presence = Presence {
        link: link.clone(),
        offers: ctx.extract().await?,
    };
    loop {
        match Offer::fetch(&link).await {
            Ok(offer) => {
                let mut offers = presence.offers.lock();
                offers.by_server.insert(name.clone(), offer);
                offers.install(&ctx);
                set_health(&board, &name, Health::Ready);
            }
            Err(error) => report(error),
        }
        link.listener.changed.notified().await;
        pi::tokio::time::sleep(MIN_LIST_INTERVAL).await;
    }
}

fn set_health(board: &HealthBoard, name: &str, health: Health) {
    board.send_modify(|all| {
        all.insert(name.into(), health);
    });
}
