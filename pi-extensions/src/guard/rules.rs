//! What the user has said: rules in the settings, and each "always".
//!
//! A rule is matched against a subject: a command without its quotes, `write:PATH` or `read:PATH`.

use std::path::PathBuf;

use pi::Extractor;
use pi::config::{read_json, set_json};
use pi::prelude::*;

#[pi::data]
#[serde(deny_unknown_fields)]
struct Config {
    enabled: Option<bool>,
    // The lists are read from every file, so that a project's do not replace the user's. This checks their types.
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

pub struct Rules {
    config: Settings<Config>,
    ctx: Context,
}

impl Extractor for Rules {
    type Source = Context;

    fn extract(ctx: &Context) -> Result<Self> {
        Ok(Self { config: Settings::extract(ctx)?, ctx: ctx.clone() })
    }
}

impl Rules {
    pub fn asks(&self) -> bool {
        self.config.enabled != Some(false)
    }

    pub fn ruling(&self, subject: &str) -> Ruling<'_> {
        let matching = |list| {
            self.ctx
                .config()
                .lists(list)
                .into_iter()
                .filter_map(|(_, rule)| rule.as_str())
                .find(|rule| self.matches(rule, subject))
        };
        matching("guard.deny")
            .map_or_else(|| matching("guard.allow").map_or(Ruling::None, |_| Ruling::Allow), Ruling::Deny)
    }

    fn matches(&self, rule: &str, subject: &str) -> bool {
        let Some((kind @ ("read" | "write"), path)) = rule.split_once(':') else {
            return pi::text::matches(rule, subject);
        };
        // Subjects have their links resolved, so the fixed part of a rule needs the same.
        let path = if path.starts_with('*') {
            Ok(path.into())
        } else {
            pi::fs::resolve(&self.ctx.cwd().join(pi::fs::expand_home(path)))
        };
        path.is_ok_and(|path| pi::text::matches(&format!("{kind}:{}", path.display()), subject))
    }

    /// The file of answers, and this project's key in it.
    fn memory(&self) -> Option<(PathBuf, String)> {
        Some((self.ctx.config().agent_dir()?.join("guard.json"), self.ctx.cwd().to_string_lossy().into()))
    }

    pub fn is_remembered(&self, subject: &str) -> Result<bool> {
        let Some((file, project)) = self.memory() else { return Ok(false) };
        Ok(read_json(&file)?.is_some_and(|answers| answers[project][subject] == true))
    }

    /// A subject with a part that is not known stands for more than the user saw, and is asked about again.
    pub fn remember(&self, subjects: Vec<String>) -> Result<()> {
        let (file, project) = self.memory().context("there is no agent folder to remember it in")?;
        let mut exact = subjects.iter().filter(|subject| !subject.contains(crate::shell::UNKNOWN));
        exact.try_for_each(|subject| set_json(&file, &[&project, subject], Some(&true.into())))
    }
}
