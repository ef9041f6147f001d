//! `auth.json`: the keys and logins that the user has saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::OwnedMutexGuard;

use crate::data::config::{Lock, read_json};
use crate::data::model::Model;
use crate::plain::BoxFuture;

/// Tokens are renewed this long before they expire.
const MARGIN_MS: u64 = 60_000;
const REFRESH_TIMEOUT: Duration = Duration::from_secs(30);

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
            key: crate::data::config::values::escape(key),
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
        let expires = crate::data::message::now()
            .saturating_add(lifetime.as_millis().try_into().unwrap_or(u64::MAX));
        Self {
            access: access.into(),
            refresh: refresh.into(),
            expires,
            extra: Map::new(),
        }
    }

    pub(super) fn are_fresh(&self) -> bool {
        self.expires > crate::data::message::now() + MARGIN_MS
    }
}

/// The part of a login that needs no user. The methods are those of the public trait `OAuth`.
pub trait Renewal: Send + Sync {
    fn refresh(&self, old: Tokens) -> BoxFuture<'_, Result<Tokens>>;
    fn key(&self, tokens: &Tokens) -> String;
    fn adjust_models(&self, models: &mut Vec<Model>, tokens: &Tokens);
}

/// Entries of kinds that we do not know stay in the file, and are not used.
pub(super) fn read(path: &Path) -> Result<BTreeMap<String, Credential>> {
    let file = read_json(path)?.unwrap_or_default();
    let is_known = |entry: &Value| {
        entry["type"] == "oauth" || (entry["type"] == "api_key" && entry.get("key").is_some())
    };
    let entries = file
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, entry)| is_known(entry));
    // Serde's message would quote a value, which may be a secret.
    let read = |(id, entry): (&String, &Value)| match Credential::deserialize(entry) {
        Ok(credential) => Ok((id.clone(), credential)),
        Err(_) => bail!(
            "{}: `{id}` needs a `key` as text, or `access`, `refresh` and `expires`",
            path.display()
        ),
    };
    entries.map(read).collect()
}

/// A refresh token may be good for one use only. So the file stays locked from reading it until its
/// successor is saved, in a task that an abort does not end.
pub(super) async fn refresh(
    path: PathBuf,
    provider: String,
    renewal: Arc<dyn Renewal>,
    turn: OwnedMutexGuard<()>,
) -> Result<Tokens> {
    let task = tokio::spawn(async move {
        let _turn = turn;
        let file = path.clone();
        let lock =
            tokio::task::spawn_blocking(move || Lock::take(&file, 2 * REFRESH_TIMEOUT)).await??;
        let Some(Credential::Login(saved)) = read(&path)?.remove(&provider) else {
            bail!("the user has logged out")
        };
        if saved.are_fresh() {
            return Ok(saved);
        }
        let mut refreshing = std::pin::pin!(tokio::time::timeout(
            REFRESH_TIMEOUT,
            renewal.refresh(saved.clone())
        ));
        let new = loop {
            match tokio::time::timeout(Duration::from_secs(3), &mut refreshing).await {
                Ok(finished) => break finished.context("the server did not answer in time")??,
                Err(_) => drop(lock.renew()),
            }
        };
        let new = Tokens {
            extra: saved.extra.into_iter().chain(new.extra).collect(),
            ..new
        };
        lock.set(&[&provider], Some(&json!(Credential::Login(new.clone()))))
            .map(|()| new)
    });
    task.await?
}
