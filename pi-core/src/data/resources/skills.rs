//! Skills, as the Agent Skills specification has them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::frontmatter::Document;
use super::search;
use crate::plain::fs::entries;
use crate::plain::text::escape_markup;

const SKILL_FILE: &str = "SKILL.md";

/// Instructions that the model reads when a task calls for them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Skill {
    /// The name after `/skill:`.
    pub name: String,
    /// When it applies.
    pub description: String,
    /// Its Markdown file.
    pub path: PathBuf,
    /// Whether only the user can invoke it.
    pub is_hidden_from_model: bool,
}

/// Loose Markdown files at the top of `root`, and each `SKILL.md` below it.
pub fn find(root: &Path) -> Vec<PathBuf> {
    fn walk(folder: &Path, seen: &mut HashSet<PathBuf>, found: &mut Vec<PathBuf>) {
        if folder.join(SKILL_FILE).is_file() {
            found.push(folder.join(SKILL_FILE));
            return;
        }
        // Links can form a cycle, so each folder is entered only once.
        let is_new = folder.canonicalize().is_ok_and(|real| seen.insert(real));
        if !is_new {
            return;
        }
        for path in entries(folder) {
            if path.is_dir() && !path.ends_with("node_modules") {
                walk(&path, seen, found);
            }
        }
    }
    let mut found = if root.join(SKILL_FILE).is_file() {
        Vec::new()
    } else {
        search::children(root, "md")
    };
    walk(root, &mut HashSet::new(), &mut found);
    found
}

impl Skill {
    /// `None` for a loose Markdown file that has no description, such as a README.
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        let document = Document::read(path)?;
        let is_declared = path.ends_with(SKILL_FILE);
        let Some(description) = document.text("description") else {
            ensure!(!is_declared, "its front matter has no `description`");
            return Ok(None);
        };
        let own_name = if is_declared {
            path.parent().and_then(Path::file_name)
        } else {
            path.file_stem()
        };
        let name = document
            .text("name")
            .unwrap_or_else(|| own_name.unwrap_or_default().to_string_lossy().into());
        let is_hidden_from_model =
            document.fields["disable-model-invocation"].as_bool() == Some(true);
        Ok(Some(Self {
            name,
            description,
            path: path.into(),
            is_hidden_from_model,
        }))
    }

    pub(super) fn attributes(&self) -> String {
        format!(
            "name=\"{}\" location=\"{}\"",
            escape_markup(&self.name),
            escape_markup(&self.path.to_string_lossy())
        )
    }

    pub(super) fn expand(&self, request: &str) -> Result<String> {
        let body = Document::read(&self.path)?.body;
        let folder = self.path.parent().unwrap_or(&self.path).display();
        let text = format!(
            "<skill {}>\nIts paths start from {folder}.\n\n{body}\n</skill>\n\n{request}",
            self.attributes()
        );
        Ok(text.trim_end().into())
    }
}
