//! The environment of this machine.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Command, DirEntry, FileKind, Files, Metadata, Processes};
use crate::plain::process::{self, Running};

pub struct Local;

impl Files for Local {
    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let metadata = fs::metadata(path)?;
        let kind = kind_of(metadata.file_type());
        Ok(Metadata {
            kind,
            size: metadata.len(),
            modified: metadata.modified()?,
            created: metadata.created().ok(),
        })
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        fs::read_link(path)
    }

    fn read_dir(&self, path: &Path) -> io::Result<Vec<DirEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            // The file may have been removed since the folder was read.
            if let Ok(file_type) = entry.file_type() {
                entries.push(DirEntry {
                    name: entry.file_name(),
                    kind: kind_of(file_type),
                });
            }
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(crate::plain::fs::open_regular(path)?))
    }

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        crate::plain::fs::write(path, content)
    }
}

fn kind_of(file_type: fs::FileType) -> FileKind {
    if file_type.is_file() {
        FileKind::File
    } else if file_type.is_dir() {
        FileKind::Folder
    } else if file_type.is_symlink() {
        FileKind::Link
    } else {
        FileKind::Other
    }
}

impl Processes for Local {
    fn spawn(&self, command: Command) -> Result<Running> {
        Running::spawn(command.into_local()?)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }
}

impl Command {
    /// The command as this machine runs it.
    pub(crate) fn into_local(mut self) -> Result<tokio::process::Command> {
        if self.program == "bash" {
            self.program = process::default_shell().into();
        }
        // A shell's script may be too long for one argument, also where a sandbox starts the shell.
        if let [.., option, script] = &mut self.arguments[..]
            && option == "-c"
        {
            *script = process::script_argument(std::mem::take(script))?;
        }

        let mut local = tokio::process::Command::new(self.program);
        local.args(self.arguments).current_dir(self.cwd);
        for (name, value) in self.variables {
            match value {
                Some(value) => local.env(name, value),
                None => local.env_remove(name),
            };
        }
        for set_up in &self.local_setup {
            (set_up.0)(&mut local);
        }
        Ok(local)
    }
}
