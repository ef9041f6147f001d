//! The bytes of a session, in a file or in memory.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use crate::plain::fs;

pub struct Log {
    pub path: Option<PathBuf>,
    storage: Storage,
    is_writable: bool,
}

enum Storage {
    Memory(Vec<u8>),
    File {
        file: File,
        length: u64,
        ends_mid_line: bool,
    },
}

/// What an editor, a sync tool or a clean-up has done to an open file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutsideChange {
    /// It was removed, or another file has its name. We can still read it.
    Unlinked,
    /// It was changed in place, so its lines may have moved.
    Rewritten,
}

impl Log {
    /// A log that stays in memory until `save` is called.
    pub fn new(content: Vec<u8>, path: Option<PathBuf>) -> Self {
        Self {
            path,
            storage: Storage::Memory(content),
            is_writable: true,
        }
    }

    pub fn read_only(path: &Path) -> Result<Self> {
        let mut log = Self::from_file(fs::open_regular(path)?, path)?;
        log.is_writable = false;
        Ok(log)
    }

    pub fn locked(path: &Path) -> Result<Self> {
        // This refuses a pipe or a device, which could block forever.
        fs::open_regular(path)?;
        let file = File::options().read(true).append(true).open(path)?;
        Self::from_file(lock(file)?, path)
    }

    /// Like `locked`, but a missing file is made.
    pub fn locked_or_new(path: &Path) -> Result<Self> {
        let file = open_or_create(path)?;
        Self::from_file(lock(file)?, path)
    }

    fn from_file(mut file: File, path: &Path) -> Result<Self> {
        let length = file.metadata()?.len();
        let mut last = [b'\n'];
        if length > 0 {
            file.seek(SeekFrom::Start(length - 1))?;
            file.read_exact(&mut last)?;
        }
        let storage = Storage::File {
            file,
            length,
            ends_mid_line: last != [b'\n'],
        };
        Ok(Self {
            path: Some(std::path::absolute(path)?),
            storage,
            is_writable: true,
        })
    }

    pub fn unsaved(&self) -> Option<&[u8]> {
        if let Storage::Memory(content) = &self.storage {
            Some(content)
        } else {
            None
        }
    }

    /// Moves the log from memory to its file, if it has one.
    pub fn save(&mut self) -> Result<()> {
        let Storage::Memory(content) = &self.storage else {
            return Ok(());
        };
        let Some(path) = &self.path else {
            return Ok(());
        };
        let create = || -> Result<File> {
            let mut file = lock(open_or_create(path)?)?;
            ensure!(
                file.metadata()?.len() == 0,
                "another process has made that file"
            );
            write_whole(&mut file, content, 0)?;
            Ok(file)
        };
        let file =
            create().with_context(|| format!("cannot save the session to {}", path.display()))?;
        self.storage = Storage::File {
            file,
            length: content.len() as u64,
            ends_mid_line: false,
        };
        Ok(())
    }

    /// What another program has done to the file since we last wrote to it.
    pub fn outside_change(&self) -> Option<OutsideChange> {
        let path = self.path.as_ref()?;
        let Storage::File { file, length, .. } = &self.storage else {
            return None;
        };
        let ours = file.metadata().ok()?;
        if ours.len() != *length {
            return Some(OutsideChange::Rewritten);
        }
        match path.metadata() {
            Ok(at_path) if is_same_file(&ours, &at_path) => None,
            _ => Some(OutsideChange::Unlinked),
        }
    }

    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// Another handle on the file, with which to sync it.
    pub fn file_handle(&self) -> Option<io::Result<File>> {
        match &self.storage {
            Storage::File { file, .. } if self.is_writable => Some(file.try_clone()),
            _ => None,
        }
    }

    /// Adds a line that ends in a line feed, and says where it is.
    pub fn append(&mut self, line: &[u8]) -> Result<Range<u64>> {
        ensure!(self.is_writable, "the session is closed");
        let end = match &mut self.storage {
            Storage::Memory(content) => {
                content.extend_from_slice(line);
                content.len() as u64
            }
            Storage::File {
                file,
                length,
                ends_mid_line,
            } => {
                let mut write = || -> io::Result<()> {
                    // Upstream Pi and editors take no lock, so the end may have moved.
                    *length = file.seek(SeekFrom::End(0))?;
                    if *ends_mid_line {
                        write_whole(file, b"\n", *length)?;
                        *length += 1;
                        *ends_mid_line = false;
                    }
                    write_whole(file, line, *length)
                };
                let path = self.path.as_deref().unwrap_or(Path::new(""));
                write()
                    .with_context(|| format!("cannot write to the session {}", path.display()))?;
                *length += line.len() as u64;
                *length
            }
        };
        let start = end - line.len() as u64;
        Ok(start..end)
    }

    pub fn read(&mut self, span: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (span.end - span.start) as usize];
        match &mut self.storage {
            Storage::Memory(content) => {
                bytes.copy_from_slice(&content[span.start as usize..span.end as usize])
            }
            Storage::File { file, .. } => {
                file.seek(SeekFrom::Start(span.start))?;
                file.read_exact(&mut bytes)?;
            }
        }
        Ok(bytes)
    }

    /// Reads from the start.
    pub fn reader(&mut self) -> io::Result<Box<dyn BufRead + '_>> {
        Ok(match &mut self.storage {
            Storage::Memory(content) => Box::new(&content[..]),
            Storage::File { file, length, .. } => {
                file.rewind()?;
                Box::new(BufReader::with_capacity(128 << 10, file.take(*length)))
            }
        })
    }

    pub fn close(&mut self) {
        self.is_writable = false;
        self.unlock();
    }

    pub fn unlock(&self) {
        if let Storage::File { file, .. } = &self.storage {
            // The lock ends with the process in any case.
            let _ = file.unlock();
        }
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    fs::create_private_dir(path.parent().unwrap_or(path))?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}

#[cfg(unix)]
fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    a.dev() == b.dev() && a.ino() == b.ino()
}

#[cfg(not(unix))]
fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    a.len() == b.len() && a.modified().ok() == b.modified().ok()
}

fn lock(file: File) -> Result<File> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("another process is using it; `--fork` continues in a copy")
        }
        // Some network file systems have no locks, and a session there is better than none.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

/// Leaves no half line behind when the disk is full.
fn write_whole(file: &mut File, bytes: &[u8], old_length: u64) -> io::Result<()> {
    let written = file.write_all(bytes);
    if written.is_err() {
        // The write's error is the one to report.
        let _ = file.set_len(old_length);
    }
    written
}
