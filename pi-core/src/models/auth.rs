//! `auth.json`: the keys and logins that the user has saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::OwnedMutexGuard;

use crate::data::config::values::{self, Variables};
use crate::data::config::{Lock, read_json};
use crate::data::message::now;
use crate::data::model::Model;
use crate::plain::BoxFuture;

/// Tokens are renewed this long before they expire.
const MARGIN_MS: u64 = 60_000;
const REFRESH_TIMEOUT: Duration = Duration::from_secs(30);
const LOCK_RENEWAL_INTERVAL: Duration = Duration::from_secs(3);

/// One provider's entry.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum Credential {
    /// A key.
    #[serde(rename = "api_key")]
    Key {
        /// Literal text, `$NAME` or `!command`.
        key: String,
    },
    /// A login.
    #[serde(rename = "oauth")]
    Login(Tokens),
}

impl Credential {
    /// A key that is used exactly as it is, even if it has a `$` in it or starts with `!`.
    pub fn literal_key(key: &str) -> Self {
        Self::Key {
            key: values::escape(key),
        }
    }
}

/// What a login gives.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// The access token.
    pub access: String,
    /// The refresh token.
    pub refresh: String,
    /// When the access token expires, in milliseconds since the Unix epoch.
    pub expires: u64,
    /// Anything else that the provider needs to keep.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Tokens {
    /// Tokens that last this long from now.
    pub fn new(access: impl Into<String>, refresh: impl Into<String>, lifetime: Duration) -> Self {
        let lifetime_ms = lifetime.as_millis().try_into().unwrap_or(u64::MAX);
        let expires = now().saturating_add(lifetime_ms);
        Self {
            access: access.into(),
            refresh: refresh.into(),
            expires,
            extra: Map::new(),
        }
    }

    pub(super) fn are_fresh(&self) -> bool {
        self.expires > now() + MARGIN_MS
    }
}

/// The part of a login that needs no user. The methods are those of the public trait `OAuth`.
pub trait Renewal: Send + Sync {
    fn refresh(&self, old: Tokens) -> BoxFuture<'_, Result<Tokens>>;
    fn key(&self, tokens: &Tokens) -> String;
    fn adjust_models(&self, models: &mut Vec<Model>, tokens: &Tokens);
}

/// What the file holds, by provider.
#[derive(Default)]
pub(super) struct Saved {
    pub credentials: BTreeMap<String, Credential>,
    /// The `env` of each entry that has one.
    pub variables: BTreeMap<String, Variables>,
}

/// Entries of kinds that we do not know stay in the file, and are not used.
pub(super) fn read(path: &Path) -> Result<Saved> {
    let mut saved = Saved::default();
    let Some(Value::Object(entries)) = read_json(path)? else {
        return Ok(saved);
    };
    // Serde's messages would quote a value, which may be a secret.
    for (id, entry) in entries {
        let is_key = entry["type"] == "api_key" && entry.get("key").is_some();
        let is_login = entry["type"] == "oauth";
        if is_key || is_login {
            let Ok(credential) = Credential::deserialize(&entry) else {
                bail!(
                    "{}: `{id}` needs a `key` as text, or `access`, `refresh` and `expires`",
                    path.display()
                );
            };
            saved.credentials.insert(id.clone(), credential);
        }
        if !entry["env"].is_null() {
            let Ok(variables) = BTreeMap::deserialize(&entry["env"]) else {
                bail!("{}: `{id}.env` needs a text for each name", path.display());
            };
            saved.variables.insert(id, Variables(variables));
        }
    }
    Ok(saved)
}

/// A refresh token may be good for one use only. So the file stays locked from reading it until its
/// successor is saved, in a task that an abort does not end.
///
/// `turn` comes back with the tokens, so that no login can replace them before the caller has taken
/// note of them.
pub(super) async fn refresh(
    path: PathBuf,
    provider: String,
    renewal: Arc<dyn Renewal>,
    turn: OwnedMutexGuard<()>,
) -> Result<(Tokens, OwnedMutexGuard<()>)> {
    let task = tokio::spawn(async move {
        let file = path.clone();
        let lock =
            tokio::task::spawn_blocking(move || Lock::take(&file, 2 * REFRESH_TIMEOUT)).await??;
        let Some(Credential::Login(saved)) = read(&path)?.credentials.remove(&provider) else {
            bail!("the user has logged out")
        };
        if saved.are_fresh() {
            return Ok((saved, turn));
        }
        let refreshing = tokio::time::timeout(REFRESH_TIMEOUT, renewal.refresh(saved.clone()));
        let finished = keeping_lock_fresh(&lock, refreshing).await;
        let mut new = finished.context("the server did not answer in time")??;
        let mut extra = saved.extra;
        extra.extend(new.extra);
        new.extra = extra;
        lock.set(&[&provider], Some(&json!(Credential::Login(new.clone()))))?;
        Ok((new, turn))
    });
    task.await?
}

/// Awaits `work`, and meanwhile renews `lock` so that other processes do not take it for stale.
async fn keeping_lock_fresh<T>(lock: &Lock, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        if let Ok(finished) = tokio::time::timeout(LOCK_RENEWAL_INTERVAL, &mut work).await {
            return finished;
        }
        // Giving up here would lose the new tokens, which is worse than a stale lock.
        let _ = lock.renew();
    }
}
