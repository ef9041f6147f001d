//! What decides a process's rights to files, and the modes of those that it makes.

use std::io;
use std::path::Path;

use rustix::fs::Mode;

pub struct Identity {
    /// The lines that name its user and groups.
    ids: Vec<String>,
    pub umask: Mode,
}

impl Identity {
    /// `process` is a folder in `/proc`.
    pub fn of(process: &Path) -> io::Result<Self> {
        // The process's name in it need not be UTF-8.
        let status = std::fs::read(process.join("status"))?;
        let mut ids = Vec::new();
        let mut umask = None;
        for line in String::from_utf8_lossy(&status).lines() {
            match line.split_once(':') {
                Some(("Uid" | "Gid" | "Groups", _)) => ids.push(line.to_owned()),
                Some(("Umask", digits)) => umask = u32::from_str_radix(digits.trim(), 8).ok(),
                _ => {}
            }
        }
        let umask = Mode::from_bits_retain(umask.ok_or(io::ErrorKind::InvalidData)?);
        Ok(Self { ids, umask })
    }

    pub fn has_rights_of(&self, other: &Self) -> bool {
        self.ids == other.ids
    }
}
