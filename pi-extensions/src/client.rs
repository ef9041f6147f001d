//! HTTP clients that honour the user's proxy and the system's certificates.

use std::collections::HashMap;

use pi::Extractor;
use pi::prelude::*;
use reqwest::{Client, Url};

/// One client for each kind of address, so that connections are kept from turn to turn.
#[derive(Default)]
struct Clients(HashMap<Route, Client>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Route {
    is_secure: bool,
    is_local: bool,
}

pub fn for_url(ctx: &Context, url: &Url) -> Result<Client> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
    let route = Route { is_secure: url.scheme() == "https", is_local };
    let clients = State::<Clients>::extract(ctx)?;
    if let Some(known) = clients.lock().0.get(&route) {
        return Ok(known.clone());
    }
    // A redirect would take the key to wherever it points.
    let mut builder = Client::builder().redirect(reqwest::redirect::Policy::none());
    let proxy = ctx.config().get::<String>("httpProxy")?;
    if route.is_local {
        builder = builder.no_proxy();
    } else if let Some(proxy) = &proxy {
        builder =
            builder.proxy(reqwest::Proxy::all(proxy).context("`httpProxy`")?.no_proxy(reqwest::NoProxy::from_env()));
    }
    let variables = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"].map(|name| std::env::var(name).ok());
    let has_secure_proxy = variables.iter().chain([&proxy]).flatten().any(|proxy| proxy.starts_with("https:"));
    if !route.is_secure && (route.is_local || !has_secure_proxy) {
        // Loading the system's roots takes longer than all the rest of a short run, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    let client = builder.build().context("cannot set up HTTP")?;
    clients.lock().0.insert(route, client.clone());
    Ok(client)
}

/// Reads a URL that the user has configured.
pub fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
