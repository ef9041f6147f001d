//! The source of the framework, which is this program's own four crates. `build.rs` packs it into
//! the binary.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context as _, Result};

/// A hash of the source.
pub const ID: &str = env!("PI_FRAMEWORK_ID");
const CRATES: [&str; 4] = ["pi-core", "pi-macros", "pi-extensions", "pi-cli"];
static COMPRESSED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sources"));
/// The deflated index for `pi ext doc`.
pub static API_INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/api"));

/// Where a scaffold and a generated distribution have the framework. Cargo knows a crate by its
/// path within the workspace, so with one name for it they share what is compiled.
pub const SHARED_FOLDER: &str = ".pi-framework";

/// The version without the [`ID`], which a shared copy has in its own.
pub fn version() -> &'static str {
    let version = env!("CARGO_PKG_VERSION");
    version.split('+').next().unwrap_or(version)
}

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

/// Unpacks the source as it is, for a distribution to commit.
pub fn write_plain(folder: &Path) -> Result<()> {
    for (name, text) in files() {
        write(&folder.join(name), text)?;
    }
    write(&folder.join("ID"), ID)
}

/// Unpacks the source for builds that share the cache, unless it is there already.
///
/// Cargo must take each such copy for the same, and none for another version's. So the crates have
/// the [`ID`] in their version, and the files have one fixed time and cannot be edited.
pub fn write_shared(folder: &Path) -> Result<()> {
    let id_file = folder.join("ID");
    if std::fs::read_to_string(&id_file).is_ok_and(|id| id == ID) {
        return Ok(());
    }
    if folder.exists() {
        std::fs::remove_dir_all(folder)
            .with_context(|| format!("cannot replace {}", folder.display()))?;
    }
    for (name, text) in files() {
        let text = match name {
            "Cargo.toml" => &with_id(text, "[workspace.package]"),
            _ => text,
        };
        write_fixed(&folder.join(name), text.as_bytes())?;
    }
    write_fixed(&folder.join("packed/sources"), COMPRESSED)?;
    write_fixed(&folder.join("packed/api"), API_INDEX)?;
    write(&folder.join(".gitignore"), "*\n")?;
    // The id is written last, so that a copy that was interrupted is made again.
    write(&id_file, ID)
}

/// Returns the lock file that goes with a shared copy.
pub fn shared_lock_file() -> String {
    let mut text = file("Cargo.lock").to_owned();
    for name in CRATES {
        text = with_id(&text, &format!("name = \"{name}\""));
    }
    text
}

/// Adds the [`ID`] to the version in the line after `heading`.
fn with_id(text: &str, heading: &str) -> String {
    let line = format!("{heading}\nversion = \"{}", version());
    text.replace("\r\n", "\n")
        .replace(&line, &format!("{line}+{ID}"))
}

fn write_fixed(path: &Path, bytes: &[u8]) -> Result<()> {
    const TIME: Duration = Duration::from_secs(1_000_000_000);
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file =
        File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
    file.write_all(bytes)?;
    file.set_modified(UNIX_EPOCH + TIME)?;
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(true);
    Ok(file.set_permissions(permissions)?)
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
    standard_features_in(file("pi-extensions/Cargo.toml"))
}

/// Like [`standard_features`], for any version's manifest of `pi-extensions`.
pub fn standard_features_in(manifest: &str) -> Result<Vec<String>> {
    let manifest: toml_edit::DocumentMut = manifest.parse()?;
    let features = manifest
        .get("features")
        .and_then(|features| features.get("standard")?.as_array())
        .context("pi-extensions has no feature `standard`")?;
    let names = features.iter().filter_map(|name| name.as_str());
    Ok(names.map(String::from).collect())
}
