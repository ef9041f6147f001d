//! What one source says about a provider: an extension, `models.json`, or a server's own list.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Renewal;
use crate::data::model::Model;

/// Gives models when they are first needed.
pub type ModelList = Arc<dyn Fn() -> Vec<Model> + Send + Sync>;

/// What a provider takes if its own key is not set.
#[derive(Clone)]
pub enum Alternative {
    /// Another key, written as the first is.
    Key(String),
    /// A token that goes in `Authorization`, and not where the wire API puts a key.
    BearerToken(String),
    /// No key, if all of these variables are set. The wire API finds the credentials itself.
    Variables(Vec<String>),
}

/// The fields are those that the methods of `Provider` set.
#[derive(Clone, Default)]
pub struct Definition {
    pub id: String,
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api: Option<String>,
    pub api_key: Option<String>,
    pub alternatives: Vec<Alternative>,
    pub key_header: Option<String>,
    pub auth_header: bool,
    pub headers: BTreeMap<String, String>,
    pub compat: Map<String, Value>,
    pub compat_host: Option<String>,
    pub lazy_models: Vec<ModelList>,
    pub models: Vec<Model>,
    pub model_overrides: Map<String, Value>,
    /// Whether it has a stream function in place of a wire API.
    pub has_own_stream: bool,
    /// Set if it has a login.
    pub renewal: Option<Arc<dyn Renewal>>,
    /// Whether `/login` asks for a key although there is a login.
    pub prefers_key: bool,
    pub by_name_only: bool,
}

impl Definition {
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            ..Self::default()
        }
    }

    /// This definition with the changes that a `later` one makes.
    pub fn merged_with(mut self, later: Self) -> Self {
        if later.base_url.is_some() {
            // A new address is for all of the provider's models, so that none goes around a proxy.
            for model in &mut self.models {
                model.base_url.clear();
            }
            for list in &mut self.lazy_models {
                *list = without_addresses(list.clone());
            }
        }
        if later.api_key.is_some() {
            self.alternatives.clear();
        }
        if later.renewal.is_some() {
            self.prefers_key = later.prefers_key;
        }
        self.alternatives.extend(later.alternatives);
        // A user who lists models of their own means to use the provider.
        self.by_name_only = later.by_name_only || (self.by_name_only && later.models.is_empty());
        self.headers.extend(later.headers);
        self.compat.extend(later.compat);
        self.lazy_models.extend(later.lazy_models);
        self.models.extend(later.models);
        self.model_overrides.extend(later.model_overrides);
        Self {
            name: later.name.or(self.name),
            base_url: later.base_url.or(self.base_url),
            api: later.api.or(self.api),
            api_key: later.api_key.or(self.api_key),
            compat_host: later.compat_host.or(self.compat_host),
            key_header: later.key_header.or(self.key_header),
            auth_header: later.auth_header || self.auth_header,
            has_own_stream: later.has_own_stream || self.has_own_stream,
            renewal: later.renewal.or(self.renewal),
            ..self
        }
    }

    /// The host in its base URL.
    pub fn host(&self) -> Option<&str> {
        let (_, rest) = self.base_url.as_ref()?.split_once("://")?;
        let authority = rest.split('/').next()?;
        let host_and_port = authority.rsplit('@').next()?;
        host_and_port.split(':').next()
    }

    /// All of its models. Of two with one id, the later one takes the place of the earlier.
    pub fn completed_models(&self) -> Vec<Model> {
        let lazy = self.lazy_models.iter().flat_map(|list| list());
        let mut models: Vec<Model> = Vec::new();
        for model in lazy.chain(self.models.iter().cloned()) {
            let model = self.complete(model);
            match models.iter_mut().find(|earlier| earlier.id == model.id) {
                Some(earlier) => *earlier = model,
                None => models.push(model),
            }
        }
        models
    }

    /// Applies the user's overrides to `model`, and fills in what it leaves to its provider.
    pub fn complete(&self, mut model: Model) -> Model {
        if let Some(changes) = self.model_overrides.get(&model.id) {
            let mut merged = json!(model);
            // A model's headers are left out when it is serialised.
            merged["headers"] = json!(model.headers);
            crate::plain::json::merge(&mut merged, changes);
            model = serde_json::from_value(merged).unwrap_or(model);
        }
        if model.name.is_empty() {
            model.name = model.id.clone();
        }
        if model.api.is_empty() {
            if let Some(api) = &self.api {
                model.api = api.clone();
            } else if self.has_own_stream {
                model.api = self.id.clone();
            }
        }
        if model.base_url.is_empty() {
            model.base_url = self.base_url.clone().unwrap_or_default();
        }
        let mut compat = self.compat.clone();
        compat.append(&mut model.compat);
        Model {
            provider: self.id.clone(),
            compat,
            ..model
        }
    }

    /// The name and the unresolved value of each header that this definition sets, for any model.
    pub fn all_headers(&self) -> Vec<(&str, &str)> {
        let mut headers = Vec::new();
        let of_models = self.models.iter().flat_map(|model| &model.headers);
        for (name, value) in self.headers.iter().chain(of_models) {
            headers.push((name.as_str(), value.as_str()));
        }
        for changes in self.model_overrides.values() {
            for (name, value) in changes["headers"].as_object().into_iter().flatten() {
                headers.push((name, value.as_str().unwrap_or_default()));
            }
        }
        headers
    }
}

fn without_addresses(list: ModelList) -> ModelList {
    Arc::new(move || {
        let mut models = list();
        for model in &mut models {
            model.base_url.clear();
        }
        models
    })
}
