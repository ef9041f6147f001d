//! HTTP clients that honour the user's proxy and the system's certificates.

#![cfg_attr(
    not(feature = "standard"),
    allow(dead_code, reason = "the logins need only a part of it")
)]

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use pi::Extractor;
use pi::prelude::*;
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, NoProxy, Proxy, StatusCode, Url};

const MAX_REDIRECTS: usize = 5;

#[derive(Default)]
struct Clients {
    /// One client for each kind of address, so that connections are kept from turn to turn.
    by_route: HashMap<Route, Client>,
    /// The origins that get a new connection for each request.
    closing_origins: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Route {
    is_secure: bool,
    is_local: bool,
    reuses_connections: bool,
    follows_redirects: bool,
}

pub fn for_url(ctx: &Context, url: &Url) -> Result<Client> {
    shared(ctx, url, /* follows_redirects */ false)
}

/// A client that follows a redirect if it stays within the origin and keeps the request's method.
#[cfg(feature = "mcp")]
pub fn following_redirects(ctx: &Context, url: &Url) -> Result<Client> {
    shared(ctx, url, /* follows_redirects */ true)
}

fn shared(ctx: &Context, url: &Url, follows_redirects: bool) -> Result<Client> {
    let clients = State::<Clients>::extract(ctx)?;
    let is_closing = clients.lock().closing_origins.contains(&origin(url));
    let route = Route {
        is_secure: url.scheme() == "https",
        is_local: is_local(url),
        reuses_connections: !is_closing,
        follows_redirects,
    };
    if let Some(known) = clients.lock().by_route.get(&route) {
        return Ok(known.clone());
    }
    let client = build(proxy_setting(ctx)?, route)?;
    clients.lock().by_route.insert(route, client.clone());
    Ok(client)
}

/// A client for one request outside any session.
#[cfg(feature = "logins")]
pub fn for_one_request(proxy: Option<String>, url: &Url) -> Result<Client> {
    let route = Route {
        is_secure: url.scheme() == "https",
        is_local: is_local(url),
        reuses_connections: false,
        follows_redirects: false,
    };
    build(proxy, route)
}

pub fn proxy_setting(ctx: &Context) -> Result<Option<String>> {
    ctx.config().get("httpProxy")
}

/// Gives each later request to this server a new connection.
#[cfg(feature = "wire")]
pub fn stop_reusing_connections(ctx: &Context, url: &Url) -> Result<()> {
    let clients = State::<Clients>::extract(ctx)?;
    clients.lock().closing_origins.insert(origin(url));
    Ok(())
}

/// The scheme, host and port of a URL. Unlike the rest of it, they hold no credentials.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

fn build(proxy: Option<String>, route: Route) -> Result<Client> {
    // A redirect would take the key to wherever it points.
    let mut builder = Client::builder().redirect(Policy::none());
    if route.follows_redirects {
        builder = builder.redirect(Policy::custom(follow_within_origin));
    }
    // If an extension turns on reqwest's HTTP/2 or HTTP/3, its default policy resends requests
    // without telling anyone.
    builder = builder.retry(reqwest::retry::never());
    if !route.reuses_connections {
        builder = builder.pool_max_idle_per_host(0);
    }

    if route.is_local {
        builder = builder.no_proxy();
    } else if let Some(proxy) = &proxy {
        let proxy = Proxy::all(proxy).context("`httpProxy`")?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_env()));
    }
    let tls = crate::tls::config().context("cannot set up TLS")?;
    builder = builder.tls_backend_preconfigured(tls);
    builder.build().context("cannot set up HTTP")
}

fn follow_within_origin(attempt: Attempt) -> Action {
    let keeps_method = matches!(
        attempt.status(),
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
    );
    let stays = attempt
        .previous()
        .iter()
        .all(|earlier| earlier.origin() == attempt.url().origin());
    if keeps_method && stays && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

/// Reads a URL that the user has configured.
pub fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}
