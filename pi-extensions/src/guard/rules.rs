//! What the user has said: rules in the settings, and each "always".
//!
//! A rule is matched against a subject: a command without its quotes, `outside:COMMAND`,
//! `write:PATH` or `read:PATH`.

use std::path::PathBuf;

use pi::Extractor;
use pi::config::{read_json, set_json};
use pi::prelude::*;
use pi::text::matches;

use crate::shell::{UNKNOWN, locate};

#[pi::data]
#[serde(deny_unknown_fields)]
pub struct Config {
    enabled: Option<bool>,
    // The lists are read from every file, so that a project's do not replace the user's. This
    // checks their types.
    #[serde(default)]
    allow: Vec<String>,
    #[serde(default)]
    deny: Vec<String>,
}

pub enum Ruling<'a> {
    Deny(&'a str),
    Allow,
    None,
}

/// Where the user's "always" answers are saved.
struct Memory {
    file: PathBuf,
    /// This project's key in the file.
    project: String,
}

pub struct Rules {
    config: Settings<Config>,
    ctx: Context,
}

impl Extractor for Rules {
    type Source = Context;

    fn extract(ctx: &Context) -> Result<Self> {
        Ok(Self {
            config: Settings::extract(ctx)?,
            ctx: ctx.clone(),
        })
    }
}

impl Rules {
    pub fn asks(&self) -> bool {
        self.config.enabled != Some(false)
    }

    /// A denial holds even where the questions are off, so that a project cannot drop the user's.
    pub fn has_effect(&self) -> bool {
        self.asks() || !self.ctx.config().lists("guard.deny").is_empty()
    }

    pub fn ruling(&self, subject: &str) -> Ruling<'_> {
        if let Some(rule) = self.first_match("guard.deny", subject) {
            return Ruling::Deny(rule);
        }
        match self.first_match("guard.allow", subject) {
            Some(_) => Ruling::Allow,
            None => Ruling::None,
        }
    }

    fn first_match(&self, list: &str, subject: &str) -> Option<&str> {
        let entries = self.ctx.config().lists(list);
        entries
            .into_iter()
            .filter_map(|(_, rule)| rule.as_str())
            .find(|rule| self.matches(rule, subject))
    }

    fn matches(&self, rule: &str, subject: &str) -> bool {
        // A rule such as `*` or `* --help`, written for the guard's questions, opens no sandbox.
        if subject.starts_with("outside:") && !rule.starts_with("outside:") {
            return false;
        }
        let Some((kind @ ("read" | "write"), pattern)) = rule.split_once(':') else {
            return matches(rule, subject);
        };
        if pattern.starts_with('*') {
            return matches(rule, subject);
        }
        // Subjects have their links resolved, so the fixed part of a rule needs the same. A tool
        // and a command differ in where `/proc/self` leads, and the rule holds for both.
        let environment = self.ctx.environment();
        let files = &*environment.files;
        let pattern = environment.expand_home(pattern);
        let for_tool = environment.cwd.join(&pattern);
        let for_command = locate(files, &environment.cwd, &pattern.to_string_lossy());
        for path in [for_tool, for_command] {
            if let Ok(path) = files.resolve(&path)
                && matches(&format!("{kind}:{}", path.display()), subject)
            {
                return true;
            }
        }
        false
    }

    fn memory(&self) -> Option<Memory> {
        let file = self.ctx.config().agent_dir()?.join("guard.json");
        let project = self.ctx.environment().cwd.to_string_lossy().into_owned();
        Some(Memory { file, project })
    }

    pub fn is_remembered(&self, subject: &str) -> Result<bool> {
        let Some(Memory { file, project }) = self.memory() else {
            return Ok(false);
        };
        let answers = read_json(&file)?.unwrap_or_default();
        Ok(answers[project][subject] == true)
    }

    /// A subject with a part that is not known stands for more than the user saw, and is asked
    /// about again.
    pub fn remember(&self, subjects: Vec<String>) -> Result<()> {
        let Memory { file, project } = self
            .memory()
            .context("there is no agent folder to remember it in")?;
        for subject in subjects {
            if !subject.contains(UNKNOWN) {
                set_json(&file, &[&project, &subject], Some(&true.into()))?;
            }
        }
        Ok(())
    }
}
