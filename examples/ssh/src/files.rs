//! The host's files, each reached by a short script.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use pi::environment::{DirEntry, FileKind, Files, Metadata};

use crate::connection::Connection;

/// A file is fetched whole, so there is a limit.
const READ: &str = r#"
size=$(stat -L -c %s -- "$1") || exit
if [ ! -f "$1" ]; then echo "it is not a regular file" >&2; exit 1; fi
if [ "$size" -gt 67108864 ]; then echo "it is larger than the limit of 64 MiB" >&2; exit 1; fi
cat -- "$1"
"#;

/// The file is replaced only once all `$2` bytes have arrived. The new one starts as a copy of the
/// old one's mode and owner.
const WRITE: &str = r#"
set -e
file=$(realpath -m -- "$1")
if [ -e "$file" ] && { [ ! -f "$file" ] || [ ! -w "$file" ]; }; then
    echo "it is not a regular file that may be written" >&2
    exit 1
fi
mkdir -p -- "$(dirname -- "$file")"
new="$file.$$.pi-new"
trap 'rm -f -- "$new"' EXIT
if [ -e "$file" ]; then cp --attributes-only --preserve=mode,ownership -- "$file" "$new"; fi
cat >"$new"
[ "$(stat -c %s -- "$new")" = "$2" ]
mv -- "$new" "$file"
"#;

pub struct RemoteFiles(pub Arc<Connection>);

impl RemoteFiles {
    fn query(&self, script: &str, path: &Path) -> io::Result<String> {
        let output = self.0.run(script, &[path.as_os_str()], b"")?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

impl Files for RemoteFiles {
    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let line = self.query(r#"stat -L --printf '%A %s %.9Y' -- "$1""#, path)?;
        parse_metadata(&line).ok_or_else(|| io::Error::other(format!("stat printed `{line}`")))
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.query(r#"readlink -n -- "$1""#, path)?.into())
    }

    fn read_dir(&self, path: &Path) -> io::Result<Vec<DirEntry>> {
        let script = r#"cd -- "$1" && find . -mindepth 1 -maxdepth 1 -printf '%M %f\0'"#;
        let mut entries = Vec::new();
        for line in self.query(script, path)?.split('\0') {
            if let Some((mode, name)) = line.split_once(' ') {
                entries.push(DirEntry {
                    name: name.into(),
                    kind: kind_of(mode),
                });
            }
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        let content = self.0.run(READ, &[path.as_os_str()], b"")?;
        Ok(Box::new(Cursor::new(content)))
    }

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let size = content.len().to_string();
        let values = [path.as_os_str(), size.as_ref()];
        self.0.run(WRITE, &values, content)?;
        Ok(())
    }

    // This takes one round trip, where the default takes one for each part of the path.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let resolved = self.query(r#"realpath -mz -- "$1""#, path)?;
        Ok(resolved.trim_end_matches('\0').into())
    }
}

fn parse_metadata(line: &str) -> Option<Metadata> {
    let mut fields = line.split(' ');
    let kind = kind_of(fields.next()?);
    let size = fields.next()?.parse().ok()?;
    let seconds: f64 = fields.next()?.parse().ok()?;
    let since_epoch = Duration::try_from_secs_f64(seconds).unwrap_or_default();
    Some(Metadata::new(
        kind,
        size,
        UNIX_EPOCH.checked_add(since_epoch)?,
    ))
}

/// The kind in a mode such as `drwxr-xr-x`.
fn kind_of(mode: &str) -> FileKind {
    match mode.chars().next() {
        Some('-') => FileKind::File,
        Some('d') => FileKind::Folder,
        Some('l') => FileKind::Link,
        _ => FileKind::Other,
    }
}
