//! Providers' credentials.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use serde_json::json;

use super::{Alternative, Catalog, Credential, Definition, Tokens, auth};
use crate::data::config::set_json;
use crate::data::config::values::{self, Variables};
use crate::data::model::Model;
use crate::data::secrets::Secrets;

/// What a request has to carry, with all variables and commands resolved.
pub(crate) struct Access {
    pub api_key: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub base_url: String,
}

/// Which of a provider's ways in is used.
enum Source {
    Key(String),
    BearerToken(String),
    Login(Tokens),
    /// The wire API finds the credentials itself.
    Variables,
    None,
}

impl Catalog {
    /// Whether `provider` has credentials or needs none.
    pub fn has_credentials(&self, provider: &str) -> bool {
        let Some(definition) = self.definition(provider) else {
            return false;
        };
        match self.source(&definition) {
            Source::Key(key) => values::is_available(&key, &self.variables(provider)),
            Source::BearerToken(_) | Source::Login(_) | Source::Variables => true,
            Source::None => definition.renewal.is_none(),
        }
    }

    /// The value of an environment variable for `provider`. Its `env` in `auth.json` comes first.
    pub fn variable(&self, provider: &str, name: &str) -> Option<String> {
        self.variables(provider).get(name)
    }

    fn variables(&self, provider: &str) -> Variables {
        let saved = self.saved_variables.read();
        saved.get(provider).cloned().unwrap_or_default()
    }

    /// What is saved for the provider, or else its own key. A login counts only where the provider
    /// can renew it.
    pub(super) fn credential(&self, provider: &Definition) -> Option<Credential> {
        match self.source(provider) {
            Source::Key(key) | Source::BearerToken(key) => Some(Credential::Key { key }),
            Source::Login(tokens) => Some(Credential::Login(tokens)),
            Source::Variables | Source::None => None,
        }
    }

    fn source(&self, provider: &Definition) -> Source {
        if let Some(key) = self.given_keys.read().get(&provider.id) {
            return Source::Key(values::escape(key));
        }
        match self.saved.read().get(&provider.id) {
            Some(Credential::Key { key }) => return Source::Key(key.clone()),
            Some(Credential::Login(tokens)) if provider.renewal.is_some() => {
                return Source::Login(tokens.clone());
            }
            _ => {}
        }
        let Some(own_key) = &provider.api_key else {
            return Source::None;
        };
        let variables = self.variables(&provider.id);
        if values::is_available(own_key, &variables) {
            return Source::Key(own_key.clone());
        }
        for alternative in &provider.alternatives {
            match alternative {
                Alternative::Key(key) if values::is_available(key, &variables) => {
                    return Source::Key(key.clone());
                }
                Alternative::BearerToken(token) if values::is_available(token, &variables) => {
                    return Source::BearerToken(token.clone());
                }
                Alternative::Variables(names)
                    if names.iter().all(|name| variables.get(name).is_some()) =>
                {
                    return Source::Variables;
                }
                _ => {}
            }
        }
        // Resolving it will name the variable that is missing.
        Source::Key(own_key.clone())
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
        let mut entry = credential.as_ref().map(|credential| json!(credential));
        // A new key is for the same account, which `env` may describe.
        if let Some(entry) = &mut entry
            && let Some(Variables(variables)) = self.saved_variables.read().get(provider)
        {
            entry["env"] = json!(variables);
        }
        set_json(file, &[provider], entry.as_ref())?;
        #[cfg(unix)]
        std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        if credential.is_none() {
            self.saved_variables.write().remove(provider);
        }
        self.remember(provider, credential);
        Ok(())
    }

    fn remember(&self, provider: &str, credential: Option<Credential>) {
        match credential {
            Some(credential) => self.saved.write().insert(provider.into(), credential),
            None => self.saved.write().remove(provider),
        };
        self.note_new_secrets();
        // A login may adjust the provider's models.
        self.resolved.write().remove(provider);
    }

    /// The key that a request would carry now, or `None` if the provider needs none. It may run the
    /// key's command, or renew a login.
    pub async fn api_key(&self, id: &str) -> Result<Option<String>> {
        let provider = self
            .definition(id)
            .ok_or_else(|| anyhow!("there is no provider `{id}`"))?;

        let key = self.configured_key(&provider).await;
        key.with_context(|| format!("no API key for `{id}` (/login sets one)"))
    }

    async fn configured_key(&self, provider: &Definition) -> Result<Option<String>> {
        let login = match self.source(provider) {
            Source::Key(key) | Source::BearerToken(key) => {
                let variables = self.variables(&provider.id);
                return Ok(Some(values::resolve_with(&key, &variables).await?));
            }
            Source::Variables => return Ok(None),
            Source::Login(tokens) => Some(tokens),
            Source::None => None,
        };
        let Some(renewal) = &provider.renewal else {
            return Ok(None);
        };
        let mut tokens = login.context("it needs a login")?;
        let file = self.auth_file.as_ref().context("it needs a login")?;
        if !tokens.are_fresh() {
            let turn = self.renewal.clone().lock_owned().await;
            let renewing = auth::refresh(file.clone(), provider.id.clone(), renewal.clone(), turn);
            let (renewed, _turn) = renewing.await.context("its login could not be renewed")?;
            tokens = renewed;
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
        let variables = self.variables(id);
        let mut api_key = self.api_key(id).await?;
        self.add_secrets_to(secrets);

        let mut headers = BTreeMap::new();
        if let Some(key) = &api_key {
            secrets.add(&key_name(id), key);
            if provider.auth_header {
                headers.insert("authorization".into(), format!("Bearer {key}"));
            }
        }
        let key_header = match self.source(provider) {
            Source::BearerToken(_) => Some("authorization"),
            _ => provider.key_header.as_deref(),
        };
        if let Some(name) = key_header
            && let Some(key) = api_key.take()
        {
            headers.insert(name.to_ascii_lowercase(), format!("Bearer {key}"));
        }
        for (name, written) in provider.headers.iter().chain(&model.headers) {
            let value = values::resolve_with(written, &variables).await;
            let value = value.with_context(|| format!("no value for the header `{name}`"))?;
            if written.starts_with('!') {
                secrets.add_key(name, &values::escape(&value));
            }
            headers.insert(name.to_ascii_lowercase(), value);
        }
        let base_url = fill_in(&model.base_url, &variables);
        let base_url = base_url.with_context(|| format!("no address for `{id}`"))?;
        Ok(Access {
            api_key,
            headers,
            base_url,
        })
    }

    /// Tells `secrets` of every provider's key and tokens, as far as they are known without running
    /// a command.
    pub(crate) fn add_secrets_to(&self, secrets: &Secrets) {
        // The flag stays locked to the end of this function, so that another thread that calls it
        // does not return before all secrets are known.
        let mut has_new_secrets = self.has_new_secrets.lock();
        if !std::mem::take(&mut *has_new_secrets) {
            return;
        }
        for layer in self.layers.read().iter() {
            let provider = &layer.definition;
            if let Some(key) = &provider.api_key {
                secrets.add_key(&key_name(&provider.id), key);
            }
            for alternative in &provider.alternatives {
                if let Alternative::Key(key) | Alternative::BearerToken(key) = alternative {
                    secrets.add_key(&key_name(&provider.id), key);
                }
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
        for Variables(variables) in self.saved_variables.read().values() {
            for (name, value) in variables {
                secrets.add_if_secret(name, value);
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

/// `url` with the value of each variable that it names, as in `/accounts/{ACCOUNT_ID}/`.
fn fill_in(url: &str, variables: &Variables) -> Result<String> {
    let mut filled = String::new();
    let mut rest = url;
    while let Some((before, after)) = rest.split_once('{')
        && let Some((name, after)) = after.split_once('}')
    {
        let value = variables.require(name)?;
        // A value must not lead to another host or path.
        let is_plain =
            |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
        ensure!(
            value.chars().all(is_plain),
            "{name} may hold only letters, digits, `-` and `_`"
        );
        filled += before;
        filled += &value;
        rest = after;
    }
    Ok(filled + rest)
}
