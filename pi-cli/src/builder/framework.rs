//! The source of the framework, which is this program's own four crates. `build.rs` packs it into
//! the binary.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context as _, Result};

/// A hash of the source.
pub const ID: &str = env!("PI_FRAMEWORK_ID");
const CRATES: [&str; 4] = ["pi-core", "pi-macros", "pi-extensions", "pi-cli"];
const COMPRESSED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sources"));

/// Each file's name and text, each followed by a NUL.
static ARCHIVE: LazyLock<String> = LazyLock::new(|| {
    let bytes = miniz_oxide::inflate::decompress_to_vec(COMPRESSED)
        .expect("the build script deflates the archive");
    String::from_utf8(bytes).expect("the build script packs text")
});

/// Whether one of the framework's crates has this name.
pub fn has_crate(name: &str) -> bool {
    CRATES.contains(&name)
}

/// Returns each file's name and text.
pub fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut parts = ARCHIVE.split('\0');
    std::iter::from_fn(move || {
        let name = parts.next()?;
        let text = parts.next()?;
        Some((name, text))
    })
}

/// Returns the text of one file, which is empty if the archive lacks it.
pub fn file(wanted: &str) -> &'static str {
    for (name, text) in files() {
        if name == wanted {
            return text;
        }
    }
    ""
}

/// Unpacks this version's source into `folder`, unless it is there already.
pub fn write_to(folder: &Path) -> Result<()> {
    let id_file = folder.join("ID");
    if std::fs::read_to_string(&id_file).is_ok_and(|id| id == ID) {
        return Ok(());
    }
    for name in CRATES {
        // Another version may have left files that this one does not have.
        let _ = std::fs::remove_dir_all(folder.join(name));
    }
    for (name, text) in files() {
        write(&folder.join(name), text)?;
    }
    // The id is written last, so that a copy that was interrupted is made again.
    write(&id_file, ID)
}

/// Writes a file and its folders. One that has this text already is left alone, so that cargo sees
/// no change.
pub fn write(path: &Path, text: &str) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let failure = || format!("cannot write {}", path.display());
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).with_context(failure)?;
    }
    std::fs::write(path, text).with_context(failure)
}

/// Returns the release profile from the end of the framework's manifest. With it, a distribution is
/// as small and as quick as the stock binary.
pub fn release_profile() -> &'static str {
    let manifest = file("Cargo.toml");
    match manifest.find("[profile.release]") {
        Some(start) => &manifest[start..],
        None => "",
    }
}

/// Returns the features of `pi-extensions` that `standard` has.
pub fn standard_features() -> Result<Vec<String>> {
    let manifest: toml_edit::DocumentMut = file("pi-extensions/Cargo.toml").parse()?;
    let features = manifest["features"]["standard"]
        .as_array()
        .context("pi-extensions has no feature `standard`")?;
    let names = features.iter().filter_map(|name| name.as_str());
    Ok(names.map(String::from).collect())
}
