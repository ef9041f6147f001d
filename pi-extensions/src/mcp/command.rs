//! `/mcp`, on which `pi mcp list`, `login` and `logout` also rest.

use pi::prelude::*;
use serde::Serialize;

use super::config::{self, Server};
use super::oauth::Login;
use super::offers::Offers;
use super::servers::{self, Health, Servers};

#[pi::params]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Reconnect,
    Login,
    Logout,
    Enable,
    Disable,
}

#[pi::params]
struct Request {
    action: Option<Action>,
    server: Option<String>,
    /// List them as JSON.
    json: bool,
}

#[derive(Serialize)]
struct Status {
    name: String,
    state: &'static str,
    tools: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Status {
    fn summary(&self) -> String {
        match &self.error {
            Some(error) => error.clone(),
            None if self.tools.is_empty() => self.state.into(),
            None if self.tools.len() == 1 => format!("{}, 1 tool", self.state),
            None => format!("{}, {} tools", self.state, self.tools.len()),
        }
    }
}

/// Show the MCP servers, and reconnect one, log in to it or turn it on or off
#[pi::command(builtin)]
async fn mcp(
    request: Request,
    servers: State<Servers>,
    offers: State<Offers>,
    ctx: Context,
) -> Result<()> {
    ensure!(!super::is_off(&ctx).await?, "MCP is turned off");
    if request.action == Some(Action::List) {
        servers::settle(&servers).await;
    }
    let statuses = statuses(&servers, &offers, &ctx)?;
    let (action, name) = match (request.action, request.server) {
        (None, _) if ctx.ui().has_screen() && !statuses.is_empty() => {
            match pick(&statuses, &ctx).await {
                Some(choice) => choice,
                None => return Ok(()),
            }
        }
        (None | Some(Action::List), _) => {
            return list(&statuses, request.json, request.action.is_some(), &ctx);
        }
        (Some(action), name) => (action, name.context("name the server")?),
    };
    act(action, &name, &servers, &ctx).await?;

    let statuses = self::statuses(&servers, &offers, &ctx)?;
    // A failure has been reported, but a script needs to know that its login was in vain.
    match statuses.iter().find(|status| status.name == name) {
        Some(Status {
            error: Some(error), ..
        }) if action == Action::Login => bail!("{error}"),
        Some(status) if status.error.is_none() => {
            ctx.ui().notify(format!("{name}: {}", status.summary()))
        }
        _ => {}
    }
    Ok(())
}

async fn act(action: Action, name: &str, servers: &State<Servers>, ctx: &Context) -> Result<()> {
    let entries = servers.lock().entries(ctx)?;
    let entry = entries
        .get(name)
        .with_context(|| format!("there is no server `{name}`"))?;
    if let Action::Enable | Action::Disable = action {
        config::save_enabled(name, action == Action::Enable, ctx)?;
        servers
            .lock()
            .switched
            .insert(name.into(), action == Action::Enable);
    }
    if let Action::Login | Action::Logout = action {
        let login = Login::of(name, &Server::parse(entry)?, ctx)?;
        let login = login
            .context("only a server with a `url` and no `Authorization` header has a login")?;
        if action == Action::Login {
            // The server's refusal says where to log in.
            servers::settle_one(name, servers).await;
            login.log_in().await?;
        } else {
            login.log_out()?;
        }
    }
    servers::reconcile(Some(name), ctx).await?;
    servers::settle_one(name, servers).await;
    Ok(())
}

fn statuses(
    servers: &State<Servers>,
    offers: &State<Offers>,
    ctx: &Context,
) -> Result<Vec<Status>> {
    let entries = servers.lock().entries(ctx)?;
    if let Some(problem) = &servers.lock().problem {
        bail!("{problem}");
    }
    let health = servers.lock().health.borrow().clone();
    let offers = offers.lock();
    let mut statuses = Vec::new();
    for name in entries.keys() {
        let offer = offers.by_server.get(name);
        let (state, error) = match health.get(name) {
            None => ("disabled", None),
            Some(Health::Connecting) => ("connecting", None),
            Some(Health::Failed(cause)) => ("failed", Some(cause.clone())),
            Some(Health::Ready) if offer.is_some_and(|offer| offer.link.current().is_some()) => {
                ("connected", None)
            }
            Some(Health::Ready) => ("disconnected", None),
        };
        let tools = offer
            .iter()
            .flat_map(|offer| &offer.tools)
            .map(|tool| tool.name.to_string())
            .collect();
        statuses.push(Status {
            name: name.clone(),
            state,
            tools,
            error,
        });
    }
    Ok(statuses)
}

/// With `is_check`, it also names the tools, and fails if a server has.
fn list(statuses: &[Status], as_json: bool, is_check: bool, ctx: &Context) -> Result<()> {
    let mut lines = Vec::new();
    for status in statuses {
        lines.push(format!("{}: {}", status.name, status.summary()));
        if is_check && !status.tools.is_empty() {
            lines.push(format!("  {}", status.tools.join(", ")));
        }
    }
    if as_json {
        ctx.ui().notify(json!({ "servers": statuses }).to_string());
    } else if lines.is_empty() {
        ctx.ui()
            .notify("There is no server in mcp.json. `pi mcp add` adds one.");
    } else {
        ctx.ui().notify(lines.join("\n"));
    }
    ensure!(
        !is_check || statuses.iter().all(|status| status.error.is_none()),
        "not every server is connected"
    );
    Ok(())
}

async fn pick(statuses: &[Status], ctx: &Context) -> Option<(Action, String)> {
    let rows = statuses.iter().map(|status| {
        format!(
            "{}\t{}",
            status.name,
            pi::text::excerpt(&status.summary(), 200)
        )
    });
    let status = &statuses[ctx.ui().choose("MCP servers", rows).await?];
    let actions: &[_] = if status.state == "disabled" {
        &[("Turn it on", Action::Enable)]
    } else {
        &[
            ("Reconnect", Action::Reconnect),
            ("Log in", Action::Login),
            ("Log out", Action::Logout),
            ("Turn it off", Action::Disable),
        ]
    };
    let title = format!("{}\n{}", status.name, status.summary());
    let index = ctx
        .ui()
        .choose(title, actions.iter().map(|(label, _)| *label))
        .await?;
    Some((actions[index].1, status.name.clone()))
}
