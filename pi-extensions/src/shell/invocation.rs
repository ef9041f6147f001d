//! One command of a script, without the programs that only start it.

use std::path::{Path, PathBuf};

/// Programs that run the rest of their line, each with its options that take a value.
const WRAPPERS: [(&str, &[&str]); 11] = [
    ("sudo", &["-u", "-g"]),
    ("doas", &["-u"]),
    ("env", &["-u"]),
    ("nice", &["-n"]),
    ("timeout", &["-s", "-k"]),
    ("xargs", &["-n", "-P", "-I", "-L", "-d"]),
    ("time", &["-f"]),
    ("nohup", &[]),
    ("command", &[]),
    ("exec", &[]),
    ("stdbuf", &[]),
];
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];

#[derive(Clone)]
pub struct Invocation {
    /// Without its folder.
    pub program: String,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    /// The first word, and the one after each wrapper, as they are written.
    pub starters: Vec<String>,
    /// Whether its input is another command's output.
    #[cfg_attr(not(feature = "guard"), expect(dead_code, reason = "only the guard asks"))]
    pub is_piped: bool,
}

impl Invocation {
    pub fn new(mut words: &[String], cwd: &Path, is_piped: bool) -> Option<Self> {
        let mut starters = Vec::new();
        loop {
            let (first, mut rest) = words.split_first()?;
            starters.push(first.clone());
            let program = first.rsplit('/').next().unwrap_or(first);
            let wrapper = WRAPPERS.iter().find(|(name, _)| *name == program);
            // `command -v rm` only looks.
            let Some((_, with_value)) =
                wrapper.filter(|_| !(program == "command" && rest.first().is_some_and(|word| word == "-v")))
            else {
                return Some(Self {
                    program: program.into(),
                    arguments: rest.to_vec(),
                    cwd: cwd.into(),
                    starters,
                    is_piped,
                });
            };
            while let [word, later @ ..] = rest
                && (word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('='))
            {
                rest = later.get(usize::from(with_value.contains(&word.as_str()))..)?;
            }
            words = rest;
        }
    }

    /// Whether it runs a file that only has a known program's name, such as `scripts/test`.
    #[cfg(feature = "plan")]
    pub fn is_by_path(&self) -> bool {
        self.starters.iter().any(|word| word.trim_start_matches("/usr").trim_start_matches("/bin/").contains('/'))
    }

    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&&*self.program)
    }

    /// The script of `sh -c` or `eval`.
    pub(super) fn inline_script(&self) -> Option<String> {
        let script = self
            .arguments
            .iter()
            .skip_while(|word| !(word.starts_with('-') && !word.starts_with("--") && word.contains('c')))
            .nth(1);
        if self.program == "eval" {
            Some(self.arguments.join(" "))
        } else {
            script.filter(|_| self.is_shell()).cloned()
        }
    }

    /// The arguments that are no options.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = &str> {
        let end = self.arguments.iter().position(|word| word == "--").unwrap_or(usize::MAX);
        self.arguments
            .iter()
            .enumerate()
            .filter(move |(at, word)| *at > end || !word.starts_with('-'))
            .map(|(_, word)| word.as_str())
    }

    /// Whether it has one of these options, which are separated by spaces. `-f` also counts within `-rf`, and
    /// `--force` when it is cut short.
    pub fn has(&self, options: &str) -> bool {
        let is = |word: &str, option: &str| match (word.strip_prefix('-'), option.strip_prefix('-')) {
            (Some(letters), Some(letter)) if letter.len() == 1 && !letters.starts_with('-') => letters.contains(letter),
            _ => word.split('=').next().is_some_and(|name| {
                name == option || (name.len() > 3 && name.starts_with("--") && option.starts_with(name))
            }),
        };
        self.arguments.iter().any(|word| options.split(' ').any(|option| is(word, option)))
    }

    pub fn path(&self, word: &str) -> PathBuf {
        self.cwd.join(word)
    }

    /// For git, its subcommand as a program of its own.
    pub fn git_subcommand(&self) -> Option<Self> {
        let mut rest = Some(&self.arguments[..]).filter(|_| self.program == "git")?;
        while let [word, later @ ..] = rest
            && word.starts_with('-')
        {
            rest = later.get(usize::from(["-C", "-c", "--git-dir", "--work-tree"].contains(&word.as_str()))..)?;
        }
        let (program, arguments) = rest.split_first()?;
        Some(Self { program: program.clone(), arguments: arguments.to_vec(), ..self.clone() })
    }
}

impl std::fmt::Display for Invocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.program)?;
        self.arguments.iter().try_for_each(|word| write!(f, " {word}"))
    }
}
