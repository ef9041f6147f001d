//! Instructions, skills and prompt templates from Pi's folders.

mod frontmatter;
mod search;
mod skills;
mod system_prompt;
mod templates;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::search::Search;
pub use self::skills::Skill;
pub(crate) use self::system_prompt::ToolNotes;
pub use self::templates::Template;
use crate::data::config::{Config, trust};
use crate::plain::fs::read_text;

/// What the command line, or the program that embeds an agent, says about resources.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ResourceOptions {
    /// The program's own system prompt, which `SYSTEM.md` replaces.
    pub default_system_prompt: Option<String>,
    /// A system prompt that replaces all others.
    pub system_prompt: Option<String>,
    /// Texts to add to the system prompt, in place of `APPEND_SYSTEM.md`.
    pub append_system_prompt: Vec<String>,
    /// Leaves out `AGENTS.md` and `CLAUDE.md`.
    pub no_context_files: bool,
    /// Leaves out `~/.agents/skills`.
    pub no_home_skills: bool,
    /// Where to find skills.
    pub skills: Locations,
    /// Where to find prompt templates.
    pub templates: Locations,
    /// Where to find themes.
    pub themes: Locations,
}

/// Where to find one kind of resource.
#[derive(Debug, Clone, Default)]
pub struct Locations {
    /// Files or folders to load before any others. Each must exist.
    pub paths: Vec<PathBuf>,
    /// Leaves out Pi's folders and the paths in settings.
    pub no_discovery: bool,
}

/// The resources of a session.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Resources {
    /// Each `AGENTS.md` or `CLAUDE.md` with its text, from the most general.
    pub instructions: Vec<(PathBuf, String)>,
    /// The skills. Of two with one name, the first found is kept.
    pub skills: Vec<Skill>,
    /// The prompt templates. Of two with one name, the first found is kept.
    pub templates: Vec<Template>,
    /// Theme files, which the terminal UI reads.
    pub theme_files: Vec<PathBuf>,
    custom_prompt: Option<String>,
    appended_prompt: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Resources {
    pub(crate) fn load(config: &Config, options: &ResourceOptions) -> Result<Self> {
        let mut resources = Self::default();
        let prompt_file = |name: &str| -> Result<Option<String>> {
            let folders = config
                .project_dir()
                .into_iter()
                .chain(config.agent_dir().map(Into::into));
            folders
                .filter_map(|folder| read_text(&folder.join(name)).transpose())
                .next()
                .transpose()
        };
        resources.custom_prompt = match &options.system_prompt {
            Some(given) => Some(given.clone()),
            None => prompt_file("SYSTEM.md")?.or_else(|| options.default_system_prompt.clone()),
        };
        resources.appended_prompt = match &options.append_system_prompt[..] {
            [] => prompt_file("APPEND_SYSTEM.md")?.into_iter().collect(),
            given => given.to_vec(),
        };
        if !options.no_context_files {
            resources.read_instructions(config)?;
        }

        for path in [&options.skills, &options.templates, &options.themes]
            .into_iter()
            .flat_map(|one| &one.paths)
        {
            ensure!(
                config.cwd().join(path).exists(),
                "{} does not exist",
                path.display()
            );
        }
        let mut shared_skills = config
            .project_dir()
            .map(|_| trust::shared_skill_dirs(config.cwd()))
            .unwrap_or_default();
        let home = config
            .agent_dir()
            .and(std::env::home_dir())
            .filter(|_| !options.no_home_skills);
        shared_skills.extend(home.map(|home| home.join(".agents/skills")));
        resources.add(
            &Search::new(config, "skills", &options.skills, shared_skills),
            &Search::new(config, "prompts", &options.templates, Vec::new()),
            &Search::new(config, "themes", &options.themes, Vec::new()),
        );
        Ok(resources)
    }

    fn read_instructions(&mut self, config: &Config) -> Result<()> {
        let agent_dir = config.agent_dir();
        let mut folders: Vec<_> = config
            .cwd()
            .ancestors()
            .filter(|folder| Some(*folder) != agent_dir)
            .collect();
        folders.extend(agent_dir);
        for folder in folders.into_iter().rev() {
            let Some(path) = trust::instruction_file(folder) else {
                continue;
            };
            let is_trusted = config.project_dir().is_some() || Some(folder) == agent_dir;
            if !is_trusted && let Some(target) = trust::private_target(&path) {
                self.warnings.push(format!(
                    "{} was not read: it is a link to {}, and the project is not trusted",
                    path.display(),
                    target.display()
                ));
            } else if let Some(text) = read_text(&path)? {
                self.instructions.push((path, text.replace("\r\n", "\n")));
            }
        }
        Ok(())
    }

    /// Adds the skills, templates and themes at the paths that extensions have named.
    pub(crate) fn add_discovered(
        &mut self,
        skills: &[PathBuf],
        templates: &[PathBuf],
        themes: &[PathBuf],
        cwd: &Path,
    ) {
        for path in skills.iter().chain(templates).chain(themes) {
            if !cwd.join(path).exists() {
                self.warnings.push(format!(
                    "an extension names {}, which does not exist",
                    path.display()
                ));
            }
        }
        let search =
            |paths: &[PathBuf]| Search::of(paths.iter().map(|path| cwd.join(path)).collect());
        self.add(&search(skills), &search(templates), &search(themes));
    }

    fn add(&mut self, skills: &Search, templates: &Search, themes: &Search) {
        for path in skills.files(skills::find) {
            match Skill::read(&path) {
                Ok(Some(skill)) => self
                    .warnings
                    .extend(add_new(&mut self.skills, skill, |one| {
                        (&one.name, &one.path)
                    })),
                Ok(None) => {}
                Err(error) => self.warnings.push(format!(
                    "the skill {} was not loaded: {error:#}",
                    path.display()
                )),
            }
        }
        for path in templates.files(|folder| search::children(folder, "md")) {
            match Template::read(&path) {
                Ok(template) => {
                    self.warnings
                        .extend(add_new(&mut self.templates, template, |one| {
                            (&one.name, &one.path)
                        }))
                }
                Err(error) => self.warnings.push(format!(
                    "the template {} was not loaded: {error:#}",
                    path.display()
                )),
            }
        }
        self.theme_files
            .extend(themes.files(|folder| search::children(folder, "json")));
    }

    /// What `/skill:name …` or `/template …` stands for, or `None` for any other text.
    pub(crate) fn expand(&self, text: &str) -> Result<Option<String>> {
        let Some((name, arguments)) = split_command(text) else {
            return Ok(None);
        };
        if let Some(skill) = name
            .strip_prefix("skill:")
            .and_then(|name| self.skills.iter().find(|one| one.name == name))
        {
            return skill.expand(arguments).map(Some);
        }
        Ok(self
            .templates
            .iter()
            .find(|one| one.name == name)
            .map(|template| template.expand(arguments)))
    }
}

/// The name and the argument text of `/name arguments`.
pub(crate) fn split_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    Some((name, arguments.trim()))
}

/// Adds `new` unless its name is taken, which gives a warning unless both are one file.
fn add_new<T>(
    list: &mut Vec<T>,
    new: T,
    identity: fn(&T) -> (&String, &PathBuf),
) -> Option<String> {
    let (name, path) = identity(&new);
    let Some((_, first)) = list.iter().map(identity).find(|(taken, _)| *taken == name) else {
        list.push(new);
        return None;
    };
    (first.canonicalize().ok() != path.canonicalize().ok()).then(|| {
        format!(
            "{} is left out, because {} is also called `{name}`",
            path.display(),
            first.display()
        )
    })
}
