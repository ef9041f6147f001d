//! Providers' credentials.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, anyhow, bail};
use serde_json::json;

use super::{Catalog, Credential, Definition, auth};
use crate::data::config::{set_json, values};
use crate::data::model::Model;
use crate::data::secrets::Secrets;

/// What a request has to carry, with all variables and commands resolved.
pub(crate) struct Access {
    pub api_key: Option<String>,
    pub headers: BTreeMap<String, String>,
}

impl Catalog {
    /// Whether `provider` has credentials or needs none.
    pub fn has_credentials(&self, provider: &str) -> bool {
        if self.given_keys.read().contains_key(provider) {
            return true;
        }
        let Some(definition) = self.definition(provider) else {
            return false;
        };
        match self.credential(&definition) {
            Some(Credential::Key { key }) => values::is_available(&key),
            Some(Credential::Login(_)) => true,
            None => definition.renewal.is_none(),
        }
    }

    /// What is saved for the provider, or else its own key. A login counts only where the provider
    /// can renew it.
    pub(super) fn credential(&self, provider: &Definition) -> Option<Credential> {
        match self.saved.read().get(&provider.id) {
            Some(key @ Credential::Key { .. }) => Some(key.clone()),
            Some(login) if provider.renewal.is_some() => Some(login.clone()),
            _ => provider.api_key.clone().map(|key| Credential::Key { key }),
        }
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
        let Ok(_turn) = self.renewal.try_lock() else {
            bail!("a login is being renewed: try again in a moment");
        };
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
        let entry = credential.as_ref().map(|credential| json!(credential));
        set_json(file, &[provider], entry.as_ref())?;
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
        // A login may adjust the provider's models.
        self.resolved.write().remove(provider);
    }

    /// The key that a request would carry now, or `None` if the provider needs none. It may run the
    /// key's command, or renew a login.
    pub async fn api_key(&self, id: &str) -> Result<Option<String>> {
        let provider = self
            .definition(id)
            .ok_or_else(|| anyhow!("there is no provider `{id}`"))?;
        let given = self.given_keys.read().get(id).cloned();
        if given.is_some() {
            return Ok(given);
        }
        let key = self.configured_key(&provider).await;
        key.with_context(|| format!("no API key for `{id}` (/login sets one)"))
    }

    async fn configured_key(&self, provider: &Definition) -> Result<Option<String>> {
        let credential = self.credential(provider);
        if let Some(Credential::Key { key }) = &credential {
            return Ok(Some(values::resolve(key).await?));
        }
        let Some(renewal) = &provider.renewal else {
            return Ok(None);
        };
        let Some(Credential::Login(mut tokens)) = credential else {
            bail!("it needs a login");
        };
        let file = self.auth_file.as_ref().context("it needs a login")?;
        if !tokens.are_fresh() {
            let turn = self.renewal.clone().lock_owned().await;
            let renewing = auth::refresh(file.clone(), provider.id.clone(), renewal.clone(), turn);
            tokens = renewing.await.context("its login could not be renewed")?;
            self.remember(&provider.id, Some(Credential::Login(tokens.clone())));
        }
        Ok(Some(renewal.key(&tokens)))
    }

    /// Resolves the key and the headers for `model`, and tells `secrets` of them.
    pub(crate) async fn access(&self, model: &Model, secrets: &Secrets) -> Result<Access> {
        let id = &model.provider;
        let resolved = self
            .resolve(id)
            .ok_or_else(|| anyhow!("the provider `{id}` is no longer registered"))?;
        let provider = &resolved.definition;
        let api_key = self.api_key(id).await?;
        self.add_secrets_to(secrets);

        let mut headers = BTreeMap::new();
        if let Some(key) = &api_key {
            secrets.add(&key_name(id), key);
            if provider.auth_header {
                headers.insert("authorization".into(), format!("Bearer {key}"));
            }
        }
        for (name, written) in provider.headers.iter().chain(&model.headers) {
            let value = values::resolve(written).await;
            let value = value.with_context(|| format!("no value for the header `{name}`"))?;
            if written.starts_with('!') {
                secrets.add_key(name, &values::escape(&value));
            }
            headers.insert(name.to_ascii_lowercase(), value);
        }
        Ok(Access { api_key, headers })
    }

    /// Tells `secrets` of every provider's key and tokens, as far as they are known without running
    /// a command.
    pub(crate) fn add_secrets_to(&self, secrets: &Secrets) {
        for layer in self.layers.read().iter() {
            let provider = &layer.definition;
            if let Some(key) = &provider.api_key {
                secrets.add_key(&key_name(&provider.id), key);
            }
            for (name, value) in provider.all_headers() {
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
