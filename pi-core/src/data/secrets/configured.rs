//! The credentials that configuration files name: keys, headers, and MCP servers' variables.

use serde_json::Value;

use super::{Secrets, classify};
use crate::data::config::{Config, read_json, values};

impl Secrets {
    /// Adds a key as it is written in the configuration: literal text, or text with `$NAME` in it.
    /// What a `!command` prints is added when it has run.
    pub(crate) fn add_key(&self, name: &str, written: &str) {
        for variable in values::variables(written) {
            self.add_variable(variable);
        }
        if let Some(literal) = values::literal(written) {
            self.add(name, classify::without_scheme(&literal));
        }
    }

    /// Like `add_key`, for a header. What one takes from the environment is a secret unless a name
    /// says otherwise.
    pub(crate) fn add_header(&self, name: &str, written: &str) {
        if classify::name_marks_secret(name) {
            return self.add_key(name, written);
        }
        for variable in values::variables(written) {
            let is_ordinary =
                classify::name_marks_ordinary(name) || classify::name_marks_ordinary(variable);
            if classify::name_marks_secret(variable) || !is_ordinary {
                self.add_variable(variable);
            }
        }
        if let Some(literal) = values::literal(written) {
            self.add_if_secret(name, &literal);
        }
    }

    /// Adds the value of a header or a variable as a credential, if its name or its form marks it
    /// as one.
    pub fn add_if_secret(&self, name: &str, value: &str) {
        for part in classify::secret_parts(name, value) {
            self.add(name, &part);
        }
    }

    fn add_variable(&self, name: &str) {
        if !self.known.read().variables.contains(name) {
            self.known.write().variables.insert(name.into());
        }
        if let Ok(value) = std::env::var(name) {
            self.add(name, classify::without_scheme(value.trim()));
        }
    }

    /// Servers that are turned off count too. A file that cannot be read is reported by the
    /// extension that uses it.
    pub(super) fn add_mcp_tokens(&self, config: &Config) {
        if let Some(agent_dir) = config.agent_dir()
            && let Ok(Some(Value::Object(logins))) = read_json(&agent_dir.join("mcp-auth.json"))
        {
            for login in logins.values() {
                for place in [
                    "/tokens/access_token",
                    "/tokens/refresh_token",
                    "/clientInformation/client_secret",
                ] {
                    self.add(
                        "MCP_TOKEN",
                        login
                            .pointer(place)
                            .and_then(Value::as_str)
                            .unwrap_or_default(),
                    );
                }
            }
        }
        let project_dir = config.project_dir();
        let folders = [config.agent_dir(), project_dir.as_deref()];
        for folder in folders.into_iter().flatten() {
            let Ok(Some(file)) = read_json(&folder.join("mcp.json")) else {
                continue;
            };
            let Some(servers) = file["mcpServers"].as_object() else {
                continue;
            };
            for server in servers.values() {
                self.add_mcp_entry(server);
            }
        }
    }

    /// Adds the credentials of one server, in the form that `mcp.json` has.
    pub(crate) fn add_mcp_entry(&self, server: &Value) {
        for (name, written) in text_fields(&server["headers"]) {
            self.add_header(name, written);
        }
        for (name, written) in text_fields(&server["env"]) {
            self.add_server_variable(name, written);
        }
        if let Some(written) = server["oauth"]["clientSecret"].as_str() {
            self.add_key("MCP_CLIENT_SECRET", written);
        }
        self.add_if_secret("MCP_URL", server["url"].as_str().unwrap_or_default());
    }

    /// A server is also given ordinary variables, such as `PATH`, which commands need.
    fn add_server_variable(&self, name: &str, written: &str) {
        if classify::name_marks_secret(name) {
            return self.add_key(name, written);
        }
        for variable in values::variables(written) {
            if classify::name_marks_secret(variable) {
                self.add_variable(variable);
            } else if let Ok(value) = std::env::var(variable) {
                self.add_if_secret(variable, &value);
            }
        }
        if let Some(literal) = values::literal(written) {
            self.add_if_secret(name, &literal);
        }
    }
}

/// The name and the value of each field of `object` that holds text.
fn text_fields(object: &Value) -> Vec<(&str, &str)> {
    let mut texts = Vec::new();
    if let Value::Object(fields) = object {
        for (name, value) in fields {
            if let Value::String(text) = value {
                texts.push((name.as_str(), text.as_str()));
            }
        }
    }
    texts
}
