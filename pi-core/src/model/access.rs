//! Providers' credentials.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, anyhow, bail};
use serde_json::json;

use super::{Credential, Model, Models, auth, credentials};
use crate::Context;
use crate::provider::{Provider, Stream};
use crate::secrets::Secrets;

/// What a request needs from its provider.
pub(crate) struct Access {
    pub stream: Stream,
    pub api_key: Option<String>,
    pub headers: BTreeMap<String, String>,
}

impl Models {
    /// Whether `provider` has credentials or needs none.
    pub fn has_credentials(&self, provider: &str) -> bool {
        let is_ready = |stacked: Provider| match self.credential(&stacked) {
            Some(Credential::Key { key }) => credentials::is_available(&key),
            Some(Credential::Login(_)) => true,
            None => stacked.oauth.is_none(),
        };
        self.given_keys.read().contains_key(provider)
            || self.provider(provider).is_some_and(is_ready)
    }

    /// What is saved for the provider, or else its own key. A login counts only where the provider
    /// can renew it.
    pub(super) fn credential(&self, provider: &Provider) -> Option<Credential> {
        let saved = self.saved.read().get(&provider.id).cloned();
        let usable = saved
            .filter(|saved| matches!(saved, Credential::Key { .. }) || provider.oauth.is_some());
        usable.or_else(|| {
            Some(Credential::Key {
                key: provider.api_key.clone()?,
            })
        })
    }

    /// The providers that have an entry in `auth.json`.
    pub fn with_saved_credentials(&self) -> Vec<String> {
        self.saved.read().keys().cloned().collect()
    }

    /// Whether the provider's entry is a login, even one that only upstream Pi can use.
    pub fn has_saved_login(&self, provider: &str) -> bool {
        matches!(self.saved.read().get(provider), Some(Credential::Login(_)))
    }

    /// Saves a provider's entry in `auth.json`, which only its owner can read, or with `None`
    /// removes it.
    ///
    /// It fails while a login is being renewed. [`store_credential`](Self::store_credential) waits
    /// for that instead.
    pub fn save_credential(&self, provider: &str, credential: Option<Credential>) -> Result<()> {
        let _turn = self
            .renewal
            .try_lock()
            .ok()
            .context("a login is being renewed: try again in a moment")?;
        self.write_credential(provider, credential)
    }

    /// Like [`save_credential`](Self::save_credential), after any renewal of a login that is under
    /// way.
    pub async fn store_credential(
        &self,
        provider: &str,
        credential: Option<Credential>,
    ) -> Result<()> {
        let _turn = self.renewal.lock().await;
        self.write_credential(provider, credential)
    }

    fn write_credential(&self, provider: &str, credential: Option<Credential>) -> Result<()> {
        let file = self
            .auth_file
            .as_ref()
            .context("this agent has no folder for credentials")?;
        crate::config::set_json(
            file,
            &[provider],
            credential
                .as_ref()
                .map(|credential| json!(credential))
                .as_ref(),
        )?;
        #[cfg(unix)]
        std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        self.remember(provider, credential);
        Ok(())
    }

    fn remember(&self, provider: &str, credential: Option<Credential>) {
        match credential {
            Some(credential) => self.saved.write().insert(provider.into(), credential),
            None => self.saved.write().remove(provider),
        };
        self.resolved.write().remove(provider);
    }

    /// Takes the user through the provider's OAuth login, and saves it.
    pub async fn log_in(&self, provider: &str, context: Context) -> Result<()> {
        let oauth = self
            .provider(provider)
            .and_then(|stacked| stacked.oauth)
            .with_context(|| format!("`{provider}` has no login"))?;
        let tokens = oauth.login(context).await?;
        self.store_credential(provider, Some(Credential::Login(tokens)))
            .await
    }

    /// The key that a request would carry now, or `None` if the provider needs none. It may run the
    /// key's command, or renew a login.
    pub async fn api_key(&self, id: &str) -> Result<Option<String>> {
        let provider = self
            .provider(id)
            .ok_or_else(|| anyhow!("there is no provider `{id}`"))?;
        if let Some(given) = { self.given_keys.read().get(id).cloned() } {
            return Ok(Some(given));
        }
        let key = match (self.credential(&provider), provider.oauth, &self.auth_file) {
            (Some(Credential::Key { key }), ..) => credentials::resolve(&key).await,
            (Some(Credential::Login(tokens)), Some(oauth), _) if tokens.are_fresh() => {
                Ok(oauth.key(&tokens))
            }
            (Some(Credential::Login(_)), Some(oauth), Some(file)) => {
                let renewed = auth::refresh(
                    file.clone(),
                    id.into(),
                    oauth.clone(),
                    self.renewal.clone().lock_owned().await,
                )
                .await
                .context("its login could not be renewed");
                renewed
                    .inspect(|tokens| self.remember(id, Some(Credential::Login(tokens.clone()))))
                    .map(|tokens| oauth.key(&tokens))
            }
            (_, Some(_), _) => Err(anyhow!("it needs a login")),
            (_, None, _) => return Ok(None),
        };
        key.map(Some)
            .with_context(|| format!("no API key for `{id}` (/login sets one)"))
    }

    pub(crate) async fn access(&self, model: &Model, secrets: &Secrets) -> Result<Access> {
        let id = &model.provider;
        let resolved = self
            .resolve(id)
            .ok_or_else(|| anyhow!("the provider `{id}` is no longer registered"))?;
        let provider = &resolved.provider;
        let stream = match provider
            .stream
            .as_ref()
            .or_else(|| self.apis.get(&model.api))
        {
            Some(stream) => stream.clone(),
            None if model.api.is_empty() => {
                bail!("the provider `{id}` needs an `api`, such as \"openai-completions\"")
            }
            None => bail!(
                "the model {} needs the wire API `{}`, which this binary lacks",
                model.full_id(),
                model.api
            ),
        };

        let api_key = self.api_key(id).await?;
        self.add_secrets_to(secrets);
        if let Some(key) = &api_key {
            secrets.add(&key_name(id), key);
        }
        let mut headers = BTreeMap::new();
        if let Some(key) = api_key.as_ref().filter(|_| provider.auth_header) {
            headers.insert("authorization".into(), format!("Bearer {key}"));
        }
        for (name, written) in provider.headers.iter().chain(&model.headers) {
            let value = credentials::resolve(written)
                .await
                .with_context(|| format!("no value for the header `{name}`"))?;
            if written.starts_with('!') {
                secrets.add_key(name, &credentials::escape(&value));
            }
            headers.insert(name.to_ascii_lowercase(), value);
        }
        Ok(Access {
            stream,
            api_key,
            headers,
        })
    }

    /// Tells `secrets` of every provider's key and tokens, as far as they are known without running
    /// a command.
    pub(crate) fn add_secrets_to(&self, secrets: &Secrets) {
        for layer in self.layers.read().iter() {
            let provider = &layer.provider;
            if let Some(key) = &provider.api_key {
                secrets.add_key(&key_name(&provider.id), key);
            }
            for (name, value) in provider.header_values() {
                secrets.add_header(name, value);
            }
        }
        for (id, credential) in self.saved.read().iter() {
            match credential {
                Credential::Key { key } => secrets.add_key(&key_name(id), key),
                Credential::Login(tokens) => {
                    secrets.add(&key_name(id), &tokens.access);
                    secrets.add(&key_name(id), &tokens.refresh);
                }
            }
        }
        for (id, key) in self.given_keys.read().iter() {
            secrets.add(&key_name(id), key);
        }
    }
}

/// The name in the mask of a key that is in no variable.
fn key_name(provider: &str) -> String {
    format!("{provider}-key")
}
