//! What a comparison has taken out of force, and how it is put back.

use std::fmt;
use std::path::{Path, PathBuf};

use pi::config::{PROJECT_DIR, trust};
use pi::prelude::*;
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::shelf::Shelf;
use crate::sandbox::AnyPath;
use crate::sandbox::git::{self, Setting};

/// How many changes a note or a question names.
const MAX_NAMED: usize = 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub undone: Vec<SetAside>,
    /// The changes that are still in force, each with the reason.
    pub failures: Vec<String>,
    /// What limits the protection, for the user alone.
    pub warnings: Vec<String>,
}

impl Findings {
    pub fn fail(&mut self, path: &Path, error: &pi::Error) {
        self.failures.push(format!("{}: {error:#}", path.display()));
    }

    pub fn add(&mut self, other: Self) {
        for change in other.undone {
            // A process may make the same setting again and again.
            if matches!(change, SetAside::GitSetting { .. }) {
                self.undone
                    .retain(|earlier| !change.is_same_setting_as(earlier));
            }
            self.undone.push(change);
        }
        for failure in other.failures {
            if !self.failures.contains(&failure) {
                self.failures.push(failure);
            }
        }
        self.warnings.extend(other.warnings);
    }

    /// What the user can be asked about.
    pub fn without_problems(&self) -> Self {
        Self {
            undone: self.undone.clone(),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.undone.is_empty() && self.failures.is_empty() && self.warnings.is_empty()
    }

    /// What the user is told in any case.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = self.warnings.clone();
        for failure in &self.failures {
            problems.push(format!(
                "the sandbox could not undo a command's change to {failure}"
            ));
        }
        problems
    }

    /// What the user is told where they are not asked.
    pub fn report(&self) -> Vec<String> {
        let mut report = self.problems();
        for name in self.names() {
            report.push(format!(
                "the sandbox has undone a command's change to {name}"
            ));
        }
        report
    }

    /// What putting all back would change.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.undone.iter().map(SetAside::path).collect()
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .undone
            .iter()
            .take(MAX_NAMED)
            .map(SetAside::to_string)
            .collect();
        if self.undone.len() > MAX_NAMED {
            names.push(format!("{} more", self.undone.len() - MAX_NAMED));
        }
        names
    }

    pub fn note_for_model(&self) -> Option<String> {
        let mut sentences = Vec::new();
        if !self.undone.is_empty() {
            sentences.push(format!(
                "The sandbox has undone changes that need the user's consent: {}.",
                self.names().join("; ")
            ));
        }
        if !self.failures.is_empty() {
            sentences.push(format!(
                "The sandbox could not undo a change to {}.",
                self.failures.join("; ")
            ));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

/// A change that is out of force.
#[derive(Clone, Serialize, Deserialize)]
pub enum SetAside {
    Path {
        #[serde(with = "As::<AnyPath>")]
        path: PathBuf,
        /// Where the command's version is, unless the command removed the path.
        #[serde(with = "As::<Option<AnyPath>>")]
        copy: Option<PathBuf>,
        shelf: Shelf,
    },
    GitSetting {
        #[serde(with = "As::<AnyPath>")]
        file: PathBuf,
        key: String,
        /// The settings as the command left them.
        settings: Vec<Setting>,
    },
    /// The `.pi` in `folder` has changed, so the folder is no longer trusted.
    Trust {
        #[serde(with = "As::<AnyPath>")]
        folder: PathBuf,
        #[serde(with = "As::<AnyPath>")]
        agent_dir: PathBuf,
    },
}

impl SetAside {
    fn path(&self) -> PathBuf {
        match self {
            Self::Path { path, .. } => path.clone(),
            Self::GitSetting { file, .. } => file.clone(),
            Self::Trust { agent_dir, .. } => agent_dir.join("trust.json"),
        }
    }

    fn is_same_setting_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::GitSetting { key, .. }, Self::GitSetting { key: other_key, .. }) => {
                key == other_key && self.path() == other.path()
            }
            _ => false,
        }
    }

    pub fn put_back(&self) -> Result<()> {
        match self {
            Self::Path {
                path,
                copy: Some(copy),
                shelf,
            } => shelf.give_back(copy, path),
            Self::Path {
                path,
                copy: None,
                shelf,
            } => shelf.take(path).map(drop),
            Self::GitSetting {
                file,
                key,
                settings,
            } => git::reset(file, key, settings),
            Self::Trust { folder, agent_dir } => trust::save(agent_dir, folder, true),
        }
    }
}

impl fmt::Display for SetAside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path {
                path, copy: None, ..
            } => write!(f, "{}, which it removed", path.display()),
            Self::Path {
                path,
                copy: Some(copy),
                ..
            } => write!(f, "{} (its version is {})", path.display(), copy.display()),
            Self::GitSetting {
                file,
                key,
                settings,
            } => {
                write!(f, "git's setting {key}")?;
                for (_, value) in settings.iter().filter(|(name, _)| name == key) {
                    write!(f, " = {value}")?;
                }
                write!(f, " in {}", file.display())
            }
            Self::Trust { folder, .. } => write!(
                f,
                "{} (the files stay, but that folder is no longer trusted)",
                folder.join(PROJECT_DIR).display()
            ),
        }
    }
}
