//! Instructions, skills and prompt templates from Pi's folders.

mod frontmatter;
mod packages;
mod search;
mod skills;
mod system_prompt;
mod templates;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use self::packages::{Package, PackageSource};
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
    /// The packages in the settings, installed or not.
    pub packages: Vec<Package>,
    custom_prompt: Option<String>,
    appended_prompt: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Resources {
    pub(crate) fn load(config: &Config, options: &ResourceOptions) -> Result<Self> {
        let custom_prompt = match &options.system_prompt {
            Some(given) => Some(given.clone()),
            None => read_prompt_file(config, "SYSTEM.md")?
                .or_else(|| options.default_system_prompt.clone()),
        };
        let mut resources = Self {
            custom_prompt,
            ..Self::default()
        };
        if !options.append_system_prompt.is_empty() {
            resources.appended_prompt = options.append_system_prompt.clone();
        } else if let Some(text) = read_prompt_file(config, "APPEND_SYSTEM.md")? {
            resources.appended_prompt.push(text);
        }
        if !options.no_context_files {
            resources.read_instructions(config)?;
        }

        for locations in [&options.skills, &options.templates, &options.themes] {
            for path in &locations.paths {
                let exists = config.cwd().join(path).exists();
                ensure!(exists, "{} does not exist", path.display());
            }
        }
        let shared_skills = shared_skill_dirs(config, options);
        resources.add(
            &Search::new(config, "skills", &options.skills, shared_skills),
            &Search::new(config, "prompts", &options.templates, Vec::new()),
            &Search::new(config, "themes", &options.themes, Vec::new()),
        );
        resources.add_packages(config, options);
        Ok(resources)
    }

    /// They come last, so that the user's own file wins over a package's of the same name.
    fn add_packages(&mut self, config: &Config, options: &ResourceOptions) {
        for package in Package::all(config, &mut self.warnings) {
            let search = |kind, locations: &Locations| {
                if locations.no_discovery {
                    Search::default()
                } else {
                    package.search(kind)
                }
            };
            self.add(
                &search("skills", &options.skills),
                &search("prompts", &options.templates),
                &search("themes", &options.themes),
            );
            self.packages.push(package);
        }
    }

    fn read_instructions(&mut self, config: &Config) -> Result<()> {
        let agent_dir = config.agent_dir();
        let mut folders: Vec<_> = config
            .cwd()
            .ancestors()
            .filter(|folder| Some(*folder) != agent_dir)
            .collect();
        if let Some(agent_dir) = agent_dir {
            folders.push(agent_dir);
        }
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
                // A worktree within its main checkout has the same file twice.
                let text = text.replace("\r\n", "\n");
                if !self
                    .instructions
                    .iter()
                    .any(|(_, known)| known.trim() == text.trim())
                {
                    self.instructions.push((path, text));
                }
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
            if let Err(error) = self.add_skill(&path) {
                let path = path.display();
                self.warnings
                    .push(format!("the skill {path} was not loaded: {error:#}"));
            }
        }
        for path in templates.files(|folder| search::children(folder, "md")) {
            if let Err(error) = self.add_template(&path) {
                let path = path.display();
                self.warnings
                    .push(format!("the template {path} was not loaded: {error:#}"));
            }
        }
        let theme_files = themes.files(|folder| search::children(folder, "json"));
        self.theme_files.extend(theme_files);
    }

    fn add_skill(&mut self, path: &Path) -> Result<()> {
        let Some(skill) = Skill::read(path)? else {
            return Ok(());
        };
        match self.skills.iter().find(|other| other.name == skill.name) {
            Some(first) => warn_of_clash(&mut self.warnings, &skill.name, &first.path, path),
            None => self.skills.push(skill),
        }
        Ok(())
    }

    fn add_template(&mut self, path: &Path) -> Result<()> {
        let template = Template::read(path)?;
        match self
            .templates
            .iter()
            .find(|other| other.name == template.name)
        {
            Some(first) => warn_of_clash(&mut self.warnings, &template.name, &first.path, path),
            None => self.templates.push(template),
        }
        Ok(())
    }

    /// Whether a template or a skill has this name.
    pub(crate) fn has_command(&self, name: &str) -> bool {
        self.templates.iter().any(|template| template.name == name)
            || self.skills.iter().any(|skill| skill.name == name)
    }

    /// What `/template …`, `/skill:name …` or only `/name …` stands for, or `None` for any other text.
    pub(crate) fn expand(&self, text: &str) -> Result<Option<String>> {
        let Some((name, arguments)) = split_command(text) else {
            return Ok(None);
        };
        if let Some(template) = self.templates.iter().find(|template| template.name == name) {
            return Ok(Some(template.expand(arguments)));
        }
        let name = name.strip_prefix("skill:").unwrap_or(name);
        let skill = self.skills.iter().find(|skill| skill.name == name);
        skill.map(|skill| skill.expand(arguments)).transpose()
    }
}

/// The name and the argument text of `/name arguments`.
pub(crate) fn split_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    Some((name, arguments.trim()))
}

/// Reads the project's file of this name, or failing that the user's.
fn read_prompt_file(config: &Config, name: &str) -> Result<Option<String>> {
    if let Some(project_dir) = config.project_dir()
        && let Some(text) = read_text(&project_dir.join(name))?
    {
        return Ok(Some(text));
    }
    match config.agent_dir() {
        Some(agent_dir) => read_text(&agent_dir.join(name)),
        None => Ok(None),
    }
}

/// The `.agents/skills` folders, which other agents read too: a trusted project's, then the user's.
fn shared_skill_dirs(config: &Config, options: &ResourceOptions) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if config.project_dir().is_some() {
        folders = trust::shared_skill_dirs(config.cwd());
    }
    if config.agent_dir().is_some()
        && !options.no_home_skills
        && let Some(home) = std::env::home_dir()
    {
        folders.push(home.join(".agents/skills"));
    }
    folders
}

/// Warns that two files have one name, unless they are the same file, found by two paths.
fn warn_of_clash(warnings: &mut Vec<String>, name: &str, kept: &Path, skipped: &Path) {
    if kept.canonicalize().ok() != skipped.canonicalize().ok() {
        warnings.push(format!(
            "{} is left out, because {} is also called `{name}`",
            skipped.display(),
            kept.display()
        ));
    }
}
