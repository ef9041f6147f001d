//! The one place that knows the values of secrets, so that they can be kept from models, sessions
//! and commands.
//!
//! There are two kinds. The agent's own **credentials** are providers' keys and headers and MCP
//! servers' tokens: they are masked, and commands do not inherit them. The **project's** secrets
//! are in files such as `.env` and `~/.aws/credentials`: they are masked, and programs may use
//! them. A private key is also masked by its form alone. A mask looks like
//! `[pi-secret:DB_PASSWORD]`, or for a part or an encoding like `[pi-secret:DB_PASSWORD.base64]`.

mod classify;
mod configured;
mod dotenv;
mod files;
mod pem;
mod project;
mod public_keys;
mod traces;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memchr::memmem;
use parking_lot::{Mutex, RwLock};
use serde_json::Value;

pub use self::files::is_credential_file;
use self::project::ProjectFiles;
use self::traces::Traces;
use crate::data::config::Config;
use crate::plain::environment::Environment;

const MASK_START: &str = "[pi-secret:";
/// The mask for a line of a key that is known only by its form. It stands for no one value.
const PEM_MASK: &str = "[pi-secret:PEM_KEY]";

/// The secrets of a session, from [`Context::secrets`](crate::Context::secrets).
pub struct Secrets {
    known: RwLock<Known>,
    project: Mutex<ProjectFiles>,
    /// The setting `maskSecrets`.
    is_masking: bool,
    /// The setting `shellPassEnv`.
    passed_variables: Vec<String>,
}

#[derive(Default)]
struct Known {
    secrets: Vec<Secret>,
    traces: Traces,
    /// The environment variables that the configuration names as holding credentials.
    variables: BTreeSet<String>,
    /// The lines of the private keys that the user has allowed the model to read.
    revealed_key_lines: BTreeSet<String>,
    /// Changes whenever masking would give another result.
    version: u64,
}

/// Whose secret it is. The module's documentation describes the two kinds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Credential,
    Project,
}

struct Secret {
    value: String,
    mask: String,
    kind: Kind,
    is_revealed: bool,
}

impl Known {
    /// Where the secrets in `text` are, in order, each with its mask.
    fn places(&self, text: &str) -> Vec<(Range<usize>, Cow<'_, str>)> {
        let mut places = Vec::new();
        for secret in self.secrets.iter().filter(|secret| !secret.is_revealed) {
            for start in memmem::find_iter(text.as_bytes(), &secret.value) {
                places.push((start..start + secret.value.len(), Cow::from(&secret.mask)));
            }
        }
        for line in pem::key_lines(text) {
            if !self.revealed_key_lines.contains(&text[line.clone()]) {
                places.push((line, PEM_MASK.into()));
            }
        }
        for (place, form) in self.traces.find(text) {
            let secret = &self.secrets[form.secret];
            if !secret.is_revealed {
                let mask = secret.mask.replace(']', &format!(".{}]", form.label));
                places.push((place, mask.into()));
            }
        }
        if !places.is_empty() {
            let keys = public_keys::find(text);
            places.retain(|(place, _)| !public_keys::contain(&keys, place));
        }
        // Of two that start together, the longer one is masked, and covers the other. The sort is
        // stable, so a whole value keeps its own mask.
        places.sort_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
        places
    }
}

impl Secrets {
    pub(crate) fn new(config: &Config) -> Self {
        let secrets = Self {
            known: RwLock::default(),
            project: Mutex::new(ProjectFiles::new(Arc::new(Environment::local(
                config.cwd(),
            )))),
            is_masking: config.core.mask_secrets != Some(false),
            passed_variables: config.core.shell_pass_env.clone(),
        };
        secrets.add_mcp_tokens(config);
        secrets
    }

    /// From now on, the project's secrets are looked for in this environment.
    pub(crate) fn set_environment(&self, environment: Arc<Environment>) {
        *self.project.lock() = ProjectFiles::new(environment);
    }

    /// Adds a credential, such as a token that an extension has fetched. From now on it is masked,
    /// and no command inherits a variable that holds it. A short or ordinary value is left alone.
    pub fn add(&self, name: &str, value: &str) {
        self.insert(name, value, Kind::Credential);
    }

    fn insert(&self, name: &str, value: &str, kind: Kind) {
        if classify::is_ordinary(value) {
            return;
        }
        let mut known = self.known.write();
        if let Some(secret) = known
            .secrets
            .iter_mut()
            .find(|secret| secret.value == value)
        {
            if kind == Kind::Credential {
                secret.kind = kind;
            }
            return;
        }
        // Two files may give one variable different values, and each mask must stand for one.
        let name = name.replace(|character| !is_name_character(character), "_");
        let mut mask = format!("{MASK_START}{name}]");
        let mut number = 1;
        while mask == PEM_MASK || known.secrets.iter().any(|secret| secret.mask == mask) {
            number += 1;
            mask = format!("{MASK_START}{name}.{number}]");
        }
        let position = known.secrets.len();
        known.traces.add(position, value);
        known.secrets.push(Secret {
            value: value.into(),
            mask,
            kind,
            is_revealed: false,
        });
        known.version += 1;
    }

    /// Stops masking the secrets that are in this file, because the user has allowed the model to
    /// read it.
    pub fn reveal_file(&self, path: &Path) {
        self.project.lock().add_file(path);
        self.read_project_files();
        let files = self.project.lock().files();
        let Ok(text) = files.read_text_for_masking(path) else {
            return;
        };
        let mut known = self.known.write();
        for secret in &mut known.secrets {
            secret.is_revealed |= text.contains(&secret.value);
        }
        for line in pem::key_lines(&text) {
            known.revealed_key_lines.insert(text[line].into());
        }
        known.version += 1;
    }

    /// The environment variables that commands must not inherit.
    pub fn withheld_variables(&self) -> Vec<String> {
        let known = self.known.read();
        let mut names = known.variables.clone();
        // `--api-key "$MINE"` gives the value and not the name, and one key may be in several
        // variables.
        for (name, value) in std::env::vars_os() {
            let is_in_variable =
                |secret: &Secret| secret.kind == Kind::Credential && value == secret.value.as_str();
            if known.secrets.iter().any(is_in_variable)
                && let Ok(name) = name.into_string()
            {
                names.insert(name);
            }
        }
        names
            .into_iter()
            .filter(|name| !self.passed_variables.contains(name))
            .collect()
    }

    /// `text` with a mask in place of each secret.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.is_masking {
            return Cow::Borrowed(text);
        }
        let known = self.known.read();
        let places = known.places(text);
        if places.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for (place, mask) in places {
            if place.end > copied {
                masked.push_str(&text[copied..place.start.max(copied)]);
                masked.push_str(&mask);
                copied = place.end;
            }
        }
        masked.push_str(&text[copied..]);
        Cow::Owned(masked)
    }

    /// The bytes of the secret that a cut of `text` at `cut` would split, or an empty range at the
    /// cut. A short part of a secret is not recognised later, so a tool that shortens its output
    /// cuts at one end of this range.
    pub fn span_at(&self, text: &str, cut: usize) -> Range<usize> {
        let cut = text.floor_char_boundary(cut);
        if !self.is_masking || cut == 0 || cut == text.len() {
            return cut..cut;
        }
        // The call may just have made the file that holds the secret.
        self.read_project_files();
        let from = text.floor_char_boundary(cut.saturating_sub(pem::MAX_BLOCK_BYTES));
        let to = text.ceil_char_boundary(cut + pem::MAX_BLOCK_BYTES);
        // Secrets that overlap count as one.
        let mut span = 0..0;
        for (place, _) in self.known.read().places(&text[from..to]) {
            let place = from + place.start..from + place.end;
            if place.start < span.end {
                span.end = span.end.max(place.end);
            } else if place.start < cut {
                span = place;
            }
        }
        if span.end > cut { span } else { cut..cut }
    }

    /// Masks `text` in place, and says whether that changed it.
    pub(crate) fn mask_string(&self, text: &mut String) -> bool {
        let Cow::Owned(masked) = self.mask(text) else {
            return false;
        };
        *text = masked;
        true
    }

    pub(crate) fn mask_json(&self, value: &mut Value) -> bool {
        let mut has_changed = false;
        for text in crate::plain::json::strings_mut(value) {
            has_changed |= self.mask_string(text);
        }
        has_changed
    }

    /// What `mask` stands for in `text`, if it stands for exactly one thing there.
    pub(crate) fn value_in(&self, text: &str, mask: &str) -> Option<String> {
        let known = self.known.read();
        // The user may have allowed a value to be seen since the model saw its mask.
        if let Some(secret) = known.secrets.iter().find(|secret| secret.mask == mask) {
            if !text.contains(&secret.value) {
                return None;
            }
            return Some(secret.value.clone());
        }
        let mut values = BTreeSet::new();
        for (place, its_mask) in known.places(text) {
            if its_mask == mask {
                values.insert(&text[place]);
            }
        }
        if values.len() > 1 {
            return None;
        }
        values.pop_first().map(String::from)
    }

    pub(crate) fn version(&self) -> u64 {
        self.known.read().version
    }

    /// Reads the project's credential files as they are now. Values that have gone from them stay
    /// secret.
    pub(crate) fn read_project_files(&self) {
        if !self.is_masking {
            return;
        }
        let files = self.project.lock().files();
        let paths = self.project.lock().current();
        for file in paths {
            let Ok(text) = files.read_text_for_masking(&file) else {
                continue;
            };
            // Programs that load these files also take a lone carriage return for a line's end.
            let text = if text.contains('\n') {
                text
            } else {
                text.replace('\r', "\n")
            };
            let values = files::values(&file, &text);
            let mut names = BTreeSet::new();
            for (name, value) in &values {
                names.extend(classify::names_in(name, value));
            }
            for (name, value) in values {
                for secret in classify::secret_parts(name, value) {
                    if !names.contains(secret.as_str()) {
                        self.insert(name, &secret, Kind::Project);
                    }
                }
            }
        }
    }

    /// Looks for credential files in the project's subfolders and, `with_home`, in the home folder.
    pub(crate) fn search(&self, with_home: bool) {
        if !self.is_masking {
            return;
        }
        let mut project = self.project.lock();
        if with_home {
            project.search_home();
        }
        project.search();
    }

    /// Takes note of the credential files that `text` names, wherever they are.
    pub(crate) fn note_mentioned_files(&self, text: &str) {
        self.project.lock().add_mentioned(text);
    }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// The masks in `text`, also those of secrets that are no longer known.
pub(crate) fn masks_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(MASK_START).filter_map(|(start, _)| {
        let name_start = start + MASK_START.len();
        let name_length = text[name_start..].find(|character| !is_name_character(character))?;
        let end = name_start + name_length;
        if name_length > 0 && text[end..].starts_with(']') {
            Some(&text[start..=end])
        } else {
            None
        }
    })
}
