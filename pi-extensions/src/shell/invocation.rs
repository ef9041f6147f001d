//! One command of a script, without the programs that only start it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use pi::environment::{Environment, Files};

use super::state::{State, Word};
use super::{CommandId, UNKNOWN, locate};

/// Programs that run the rest of their line, each with its options that take a value.
const WRAPPERS: [(&str, &[&str]); 11] = [
    ("sudo", &["-u", "-g"]),
    ("doas", &["-u"]),
    ("env", &["-u"]),
    ("nice", &["-n"]),
    ("timeout", &["-s", "-k"]),
    ("xargs", &["-n", "-P", "-I", "-L", "-d", "-a", "-s"]),
    ("time", &["-f"]),
    ("nohup", &[]),
    ("command", &[]),
    ("exec", &[]),
    ("stdbuf", &[]),
];
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];

#[derive(Clone)]
pub struct Invocation {
    /// The name of the program, without its folder.
    pub program: String,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    /// Where it would run.
    pub environment: Arc<Environment>,
    /// The first word, and the one after each wrapper, as they are written.
    pub starters: Vec<String>,
    /// The command whose output is its standard input.
    pub input: Option<CommandId>,
    /// One entry for each list of arguments that it gets only when it runs, as from `xargs`,
    /// `$(ls)` or `$files`. The entry is the command that prints the list, if that is known.
    pub argument_lists: Vec<Option<CommandId>>,
    /// Paths that are on the disk now, but not when this command is reached, as in
    /// `[ -f a ] || cp b a`.
    pub missing: Vec<PathBuf>,
    /// The text that `xargs -I` replaces.
    pub placeholder: Option<String>,
}

impl Invocation {
    pub(super) fn new(
        mut words: &[Word],
        state: &State,
        environment: &Arc<Environment>,
    ) -> Option<Self> {
        let mut starters = Vec::new();
        let mut placeholder = None;
        let program = loop {
            let (first, rest) = words.split_first()?;
            starters.push(first.text.clone());
            words = rest;
            let program = program_name(&first.text);
            let Some((_, value_options)) = WRAPPERS.iter().find(|(name, _)| *name == program)
            else {
                break program;
            };
            // `command -v rm` only looks the name up.
            if program == "command" && rest.first().is_some_and(|word| word.text == "-v") {
                break program;
            }
            words = skip_wrapper_options(rest, value_options)?;
            if program == "xargs" {
                let skipped_options = &rest[..rest.len() - words.len()];
                placeholder = xargs_placeholder(skipped_options);
            }
        };
        let mut command = Self {
            program: program.into(),
            arguments: words.iter().map(|word| word.text.clone()).collect(),
            cwd: state.cwd.clone(),
            environment: environment.clone(),
            starters,
            input: state.input,
            argument_lists: Vec::new(),
            missing: state.missing.clone(),
            placeholder,
        };
        for word in words {
            if is_whole_path(&word.text, &UNKNOWN.to_string()) {
                command.argument_lists.push(word.origin);
            }
        }
        let takes_whole_lines = match &command.placeholder {
            Some(placeholder) => words
                .iter()
                .any(|word| is_whole_path(&word.text, placeholder)),
            None => command.is_run_by_xargs(),
        };
        if takes_whole_lines {
            command.argument_lists.push(state.input);
        }
        Some(command)
    }

    /// Whether it runs a file that only has a known program's name, such as `scripts/test`.
    pub(super) fn is_by_path(&self) -> bool {
        self.starters.iter().any(|word| {
            word.trim_start_matches("/usr")
                .trim_start_matches("/bin/")
                .contains('/')
        })
    }

    pub fn is_any(&self, programs: &[&str]) -> bool {
        programs.contains(&self.program.as_str())
    }

    pub fn is_shell(&self) -> bool {
        self.is_any(&SHELLS)
    }

    pub fn is_run_by_xargs(&self) -> bool {
        self.starters
            .iter()
            .any(|word| program_name(word) == "xargs")
    }

    /// The script of `sh -c` or `eval`.
    pub(super) fn inline_script(&self) -> Option<String> {
        if self.program == "eval" {
            return Some(self.arguments.join(" "));
        }
        if !self.is_shell() {
            return None;
        }
        let option = self
            .arguments
            .iter()
            .position(|word| is_option(word, "-c"))?;
        self.arguments.get(option + 1).cloned()
    }

    /// The script of `git submodule foreach`.
    pub(super) fn submodule_script(&self) -> Option<String> {
        let git = self.git_subcommand()?;
        if git.program != "submodule" {
            return None;
        }
        let foreach = git.arguments.iter().position(|word| word == "foreach")?;
        let rest = &git.arguments[foreach + 1..];
        let start = rest.iter().position(|word| !word.starts_with('-'))?;
        Some(rest[start..].join(" "))
    }

    /// The arguments that are no options.
    pub fn operands(&self) -> Vec<&str> {
        self.operands_without(&[])
    }

    /// The arguments that are neither options nor the value of one of `value_options`.
    pub fn operands_without(&self, value_options: &[&str]) -> Vec<&str> {
        let mut operands = Vec::new();
        let mut words = self.arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" {
                break;
            } else if value_options.contains(&word) {
                words.next();
            } else if !word.starts_with('-') {
                operands.push(word);
            }
        }
        operands.extend(words);
        operands
    }

    /// Whether it has one of these options. `-f` also counts within `-rf`, and `--force` when it is
    /// cut short.
    pub fn has(&self, options: &[&str]) -> bool {
        self.arguments
            .iter()
            .any(|word| options.iter().any(|option| is_option(word, option)))
    }

    /// The value of the first of these options that it has, as in `-o FILE`, `-so FILE` or
    /// `--output=FILE`.
    pub fn value_of(&self, options: &[&str]) -> Option<&str> {
        let index = self
            .arguments
            .iter()
            .position(|word| options.iter().any(|option| is_option(word, option)))?;
        match self.arguments[index].split_once('=') {
            Some((_, value)) => Some(value),
            None => self.arguments.get(index + 1).map(String::as_str),
        }
    }

    pub fn files(&self) -> &dyn Files {
        &*self.environment.files
    }

    /// The path that one of its arguments names.
    pub fn path(&self, word: &str) -> PathBuf {
        locate(self.files(), &self.cwd, word)
    }

    /// For git, its subcommand as a program of its own, in the folder that `-C` or `--work-tree`
    /// names.
    pub fn git_subcommand(&self) -> Option<Self> {
        if self.program != "git" {
            return None;
        }
        let mut git = self.clone();
        let mut words = self.arguments.iter();
        loop {
            let word = words.next()?;
            if word == "-C" || word == "--work-tree" {
                git.cwd = git.path(words.next()?);
            } else if let Some(folder) = word.strip_prefix("--work-tree=") {
                git.cwd = git.path(folder);
            } else if word == "-c" || word == "--git-dir" {
                words.next();
            } else if !word.starts_with('-') {
                git.program = word.clone();
                git.arguments = words.cloned().collect();
                return Some(git);
            }
        }
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.program)?;
        for word in &self.arguments {
            write!(f, " {word}")?;
        }
        Ok(())
    }
}

fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Skips the options of a wrapper, the duration of `timeout` and the variables of `env`.
fn skip_wrapper_options<'a>(mut words: &'a [Word], value_options: &[&str]) -> Option<&'a [Word]> {
    while let [word, rest @ ..] = words {
        let text = word.text.as_str();
        if value_options.contains(&text) {
            words = rest.get(1..)?;
        } else if text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
            || text.contains('=')
        {
            words = rest;
        } else {
            break;
        }
    }
    Some(words)
}

fn xargs_placeholder(options: &[Word]) -> Option<String> {
    let mut words = options.iter().map(|word| word.text.as_str());
    while let Some(word) = words.next() {
        match word.strip_prefix("-I") {
            Some("") => return words.next().map(String::from),
            Some(placeholder) => return Some(placeholder.into()),
            None if word == "-i" || word == "--replace" => return Some("{}".into()),
            None => {}
        }
    }
    None
}

/// Whether `word` is `name` alone, or a spelling of the same path such as `./name/`.
fn is_whole_path(word: &str, name: &str) -> bool {
    word.trim_start_matches("./").trim_end_matches('/') == name
}

fn is_option(word: &str, option: &str) -> bool {
    if let Some(letter) = option.strip_prefix('-')
        && letter.len() == 1
    {
        return word.starts_with('-') && !word.starts_with("--") && word.contains(letter);
    }
    let name = match word.split_once('=') {
        Some((name, _value)) => name,
        None => word,
    };
    // An abbreviation needs at least two letters after its dashes.
    let is_abbreviation =
        name.len() >= "--ab".len() && name.starts_with("--") && option.starts_with(name);
    name == option || is_abbreviation
}
