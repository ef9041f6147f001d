//! The source of our own crates, which the binary carries.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context as _, Result};

/// A hash of the source.
pub const ID: &str = env!("PI_FRAMEWORK_ID");
pub const CRATES: [&str; 4] = ["pi-core", "pi-macros", "pi-extensions", "pi-cli"];

static UNPACKED: LazyLock<String> = LazyLock::new(|| {
    let bytes = miniz_oxide::inflate::decompress_to_vec(include_bytes!(concat!(
        env!("OUT_DIR"),
        "/sources"
    )));
    bytes
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .expect("the build script packs text")
});

/// Each file's name and text.
fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut parts = UNPACKED.split('\0');
    std::iter::from_fn(move || parts.next().zip(parts.next()))
}

pub fn file(name: &str) -> &'static str {
    files()
        .find(|(known, _)| *known == name)
        .map_or("", |(_, text)| text)
}

/// All that an author needs.
pub fn guide() -> String {
    ["extensions", "events", "drawing"]
        .map(|page| file(&format!("docs/{page}.md")))
        .join("\n")
}

/// Makes `folder` this version's source, unless it is. The mark is written last, so half a copy is
/// made again.
pub fn write_to(folder: &Path) -> Result<()> {
    let mark = folder.join("ID");
    if std::fs::read_to_string(&mark).is_ok_and(|id| id == ID) {
        return Ok(());
    }
    CRATES
        .iter()
        .for_each(|name| drop(std::fs::remove_dir_all(folder.join(name))));
    files().try_for_each(|(name, text)| write(&folder.join(name), text))?;
    write(&mark, ID)
}

/// Writes a file and its folders. One that has this text already is left alone, so that cargo sees
/// no change.
pub fn write(path: &Path, text: &str) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let written = std::fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| std::fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// The end of our workspace's manifest, so that a distribution is as small and as quick as the
/// stock binary.
pub fn release_profile() -> &'static str {
    let manifest = file("Cargo.toml");
    manifest
        .find("[profile.release]")
        .map_or("", |start| &manifest[start..])
}

/// The features of `pi-extensions` that `standard` has.
pub fn standard_features() -> Result<Vec<String>> {
    let manifest: toml_edit::DocumentMut = file("pi-extensions/Cargo.toml").parse()?;
    let features = manifest["features"]["standard"]
        .as_array()
        .into_iter()
        .flatten();
    Ok(features
        .filter_map(|name| name.as_str().map(Into::into))
        .collect())
}
